"""What the networks see of each cell. Any change here needs a new `VERSION`."""

import numpy as np

from .fields import Floats, across, lattice, length, logit, slopes, smooth
from .space import Explanation
from .view import View

VERSION = 1

# All in cells of the view.
SCALES = (1.0, 2.0, 4.5)
WIDE = 9.0
NORMAL_TAPS = np.array([-7.0, -4.0, -2.0, 2.0, 4.0, 7.0], np.float32)
BRIDGES = (3, 7, 12)  # Half-widths of gaps in the object that the networks may close.
SPREADS = ((6.0, 4.0), (25.0, 12.0))  # Reach, and blocking by edges.
FLOOR = 0.02  # The paper's pre-image is clipped likewise before its logarithm.


def count(ndim: int, bands: int, labels: int) -> int:
    """The number of rows that `round_features` gives."""
    colour = 2 * bands if bands > 1 else 0
    return 38 + 12 * ndim + colour + 5 * labels


def picture_features(view: View) -> Floats:
    """Filter responses and position, which stay the same from round to round."""
    brightness = view.channels[:1]
    blurs = [smooth(brightness, scale) for scale in (*SCALES, WIDE)]
    gradients = [scale * slopes(blur[0]) for scale, blur in zip(SCALES, blurs, strict=False)]
    edges = np.sqrt(np.stack([length(gradient) for gradient in gradients]))
    grain = np.sqrt(np.abs(brightness - blurs[0]))
    ndim = len(view.shape)
    position = lattice(view.shape)[:-1].reshape(ndim, *view.shape)
    size = np.array(view.shape, np.float32).reshape(ndim, *(1,) * ndim)
    return np.concatenate([
        blurs[0],
        edges,
        *blurs[1:],
        view.channels,
        *([smooth(view.channels[1:], SCALES[1])] if len(view.channels) > 1 else []),
        brightness - blurs[0],
        blurs[0] - blurs[1],
        blurs[1] - blurs[2],
        *gradients,
        np.sqrt(smooth(np.abs(gradients[0]), SCALES[1])),
        smooth(grain, SCALES[0]),
        smooth(grain, SCALES[2]),
        smooth(edges[:1], SCALES[2]),
        (2 * position + 1) / size - 1,
        view.inside[None],
    ])  # fmt: skip


def round_features(
    view: View, fixed: Floats, belief: Floats, shape: Explanation, first: Floats, colours: Floats
) -> list[Floats]:
    """What the last belief, its shape and its colours say, as stacks."""
    union, prior = belief.sum(0), shape.whole.sum(0, keepdims=True)
    soft_prior = smooth(prior, SCALES[2])
    return [
        logit(belief, FLOOR),
        logit(smooth(belief, SCALES[1]), FLOOR),
        logit(smooth(union[None], SCALES[2]), FLOOR),
        logit(shape.whole, FLOOR),
        logit(shape.patchwise, FLOOR),
        logit(smooth(shape.whole, SCALES[1]), FLOOR),
        logit(soft_prior, FLOOR),
        colours,
        smooth(colours, SCALES[1]),
        *(logit(view.spread(union, *spread), FLOOR)[None] for spread in SPREADS),
        view.spread(colours[1], *SPREADS[0])[None],
        logit(first.sum(0, keepdims=True), FLOOR),
        _bridges(union),
        _sections(np.stack([np.tanh(colours[0] / 2), union, fixed[1]]), soft_prior[0] ** 2),
        _across_outline(fixed[:2], soft_prior[0]),
        _shape_coordinates(view, shape),
    ]


def _bridges(union: Floats) -> Floats:
    """Whether the object lies on both sides of a cell, along each axis: a sign of occlusion."""
    out = np.zeros((union.ndim, len(BRIDGES), *union.shape), np.float32)
    for axis in range(union.ndim):
        along = union.swapaxes(0, axis)
        for gap, both in zip(BRIDGES, out[axis], strict=True):
            np.minimum(along[2 * gap :], along[: -2 * gap], out=both.swapaxes(0, axis)[gap:-gap])
    return out.reshape(-1, *union.shape)


def _sections(fields: Floats, weight: Floats) -> Floats:
    """Each field's mean over the object's cross-section at a cell, against its mean overall.

    Something that lies across the object sets whole sections apart.
    """
    weighted = np.concatenate([fields * weight, weight[None]])
    out = np.empty((weight.ndim, *fields.shape), np.float32)
    for axis, rows in enumerate(out, 1):
        sums = weighted.sum(tuple(a for a in range(1, weighted.ndim) if a != axis), keepdims=True)
        means = sums[:-1].sum(axis, keepdims=True) / (sums[-1].sum() + np.float32(1e-6))
        rows[:] = (sums[:-1] - means * sums[-1]) / (
            sums[-1] + 0.05 * sums[-1].max() + np.float32(1e-6)
        )
    return out.reshape(-1, *weight.shape)


def _across_outline(fields: Floats, soft_prior: Floats) -> Floats:
    """Profiles of `fields` along the shape's normal, which read the same at any rotation."""
    normals = slopes(soft_prior)
    return across(fields, normals / (length(normals) + np.float32(2e-3)), NORMAL_TAPS)


def _shape_coordinates(view: View, shape: Explanation) -> Floats:
    points = np.linalg.inv(shape.pose)[:-1].astype(np.float32) @ lattice(view.shape)
    return np.clip(np.concatenate([points, length(points)[None]]), -4, 4).reshape(-1, *view.shape)
