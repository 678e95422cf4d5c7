"""Align unaligned masks, and learn from them how much they turn and whether they mirror."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .fields import Floats, Matrix, Shape, lattice, resize, smooth, soft_iou, spanning, warp
from .kernel_pca import squared_distances
from .pose import Freedom, degrees_of, flip, moments, placements
from .space import GRID, THUMBNAIL, ShapeSpace

THUMBNAIL_REACH = 2.8  # In standard deviations; only the tips of limbs lie beyond.
GRID_MARGIN = 2  # Empty cells round the shapes, so that what lies beyond reads as background.
# A mask is turned, or mirrored, only if that brings it this many times nearer to another.
TURN_RELUCTANCE, MIRROR_RELUCTANCE = 1.6, 1.6
ALIKE = 0.02  # Squared distances under this share of the area are only the grid's noise.
USUAL_SHARE = 0.85  # Turns rarer than the rest are taken for accidents of matching.
TWIN_IOU = 0.4  # Labels that mirror onto each other this well are a left and a right.


class Figure(NamedTuple):
    """One training mask, cropped and reduced."""

    fields: Floats  # (labels, *grid), with an empty border.
    step: NDArray[np.float64]  # The grid's physical spacing.


def align(
    figures: Sequence[Figure], rotation: float, mirror: bool | None
) -> tuple[ShapeSpace, Matrix]:
    """Build the shape space, and give the orthogonal turn from it to each figure."""
    ndim = len(figures[0].step)
    centres, roots = zip(*(moments(s.fields.sum(0), s.step) for s in figures), strict=True)
    turns = _match_turns(figures, centres, roots, may_mirror=mirror is not False)
    freedom, turns = _learn_freedom(turns, rotation)
    poses = [
        placements(root @ turn[None], centre, figure.step)[0]
        for figure, centre, root, turn in zip(figures, centres, roots, turns, strict=True)
    ]
    grid = (GRID[ndim],) * ndim
    reach = _reach(figures, poses, GRID[ndim])
    cells = spanning(reach[0], reach[1], grid)
    shapes = [warp(s.fields, pose @ cells, grid) for s, pose in zip(figures, poses, strict=True)]
    stretches = turns.swapaxes(1, 2) @ np.array(roots) @ turns
    space = ShapeSpace(_as_stored(np.array(shapes)), reach, stretches, freedom)
    return (_with_mirroring(space) if mirror and not freedom.mirrors else space), turns


def _as_stored(shapes: Floats) -> Floats:
    """Round to the model file's 8 bits, so that a prior gives the same answers once reloaded."""
    return np.divide(np.rint(shapes * 255), 255, dtype=np.float32)


def _mirror_axes(ndim: int) -> tuple[int, ...]:
    return (1,) if ndim == 2 else (0, 1, 2)


def _match_turns(
    figures: Sequence[Figure], centres: Sequence, roots: Sequence, may_mirror: bool
) -> Matrix:
    """Grow a spanning tree, each time turning the mask that best matches one already placed."""
    ndim, count = len(centres[0]), len(figures)
    # Volumes come in a standard orientation, and all their turns would be too many to try.
    options = Freedom(ndim, 180 if ndim == 2 else 48, _mirror_axes(ndim) * may_mirror).turns
    mirrored = np.linalg.det(options) < 0
    reluctance = np.where(mirrored, MIRROR_RELUCTANCE, 1.0)
    angles = _split(options)[1]
    reluctance *= np.where(angles > 1, TURN_RELUCTANCE, 1) * (1 + angles / 720)
    shape = (THUMBNAIL[ndim],) * ndim
    cells = spanning(np.full(ndim, -THUMBNAIL_REACH), np.full(ndim, THUMBNAIL_REACH), shape)
    views = np.array([
        _thumbnails(figure, placements(root @ options, centre, figure.step) @ cells, shape)
        for figure, centre, root in zip(figures, centres, roots, strict=True)
    ])  # fmt: skip
    lengths, noise = np.vecdot(views, views), ALIKE * views[:, 0].sum(1).mean()
    chosen, costs = np.full(count, -1), np.full(views.shape[:2], np.inf)
    index, option = int(np.median(squared_distances(views[:, 0], views[:, 0]), axis=1).argmin()), 0
    for _ in range(count):
        chosen[index] = option
        distances = lengths + lengths[index, option] - 2 * views @ views[index, option]
        costs = np.minimum(costs, (distances + noise) * reluctance)
        costs[chosen >= 0] = np.inf
        index, option = divmod(int(costs.argmin()), len(options))
    return options[chosen]


def _thumbnails(figure: Figure, matrices: Matrix, shape: Shape) -> Floats:
    cell = abs(np.linalg.det(matrices[0])) ** (1 / len(shape))
    blurred = smooth(figure.fields, max(round(0.45 * cell, 1), 0.3))
    return warp(blurred, matrices, shape).reshape(len(matrices), -1)


def _split(turns: Matrix) -> tuple[NDArray, NDArray]:
    """Write each turn as a mirror (its axis, or -1) followed by the least rotation (degrees)."""
    ndim = turns.shape[-1]
    axes = np.array([-1, *_mirror_axes(ndim)])
    rotations = turns[:, None] @ np.array([flip(ndim, axis) for axis in axes])
    angles = np.where(np.linalg.det(rotations) > 0, degrees_of(rotations), np.inf)
    return axes[angles.argmin(1)], angles.min(1)


def _learn_freedom(turns: Matrix, at_least: float) -> tuple[Freedom, Matrix]:
    """Allow the turns that the masks usually show; the rare others are left as they came."""
    ndim = turns.shape[-1]
    axes, angles = _split(turns)
    mirrors = tuple(axis for axis in _mirror_axes(ndim) if np.mean(axes == axis) > 1 - USUAL_SHARE)
    usual = float(np.quantile(angles, USUAL_SHARE, method="higher")) / USUAL_SHARE
    degrees = 180.0 if usual > 110 else max(usual, at_least)
    allowed = (angles <= degrees + 1) & np.isin(axes, (-1, *mirrors))
    return Freedom(ndim, degrees, mirrors), np.where(allowed[:, None, None], turns, np.eye(ndim))


def _reach(figures: Sequence[Figure], poses: Sequence[Matrix], cells: int) -> Matrix:
    """The box that holds the aligned masks; symmetric, so that flipping the grid mirrors them."""
    extents = []
    for figure, pose in zip(figures, poses, strict=True):
        union = figure.fields.sum(0)
        inside = lattice(union.shape)[:, union.ravel() >= union.max() / 2]
        extents.append(np.abs(np.linalg.inv(pose)[:-1] @ inside).max(1))
    half = np.clip(np.max(extents, axis=0), 2.0, 4.5) * cells / (cells - 2 * GRID_MARGIN)
    return np.array([-half, half])


def _with_mirroring(space: ShapeSpace) -> ShapeSpace:
    """Allow mirror images, such that a left label stays on the left.

    Where labels are each other's reflections, the mirror images join the shapes with those labels
    exchanged. Elsewhere mirroring is a freedom of the pose, and labels follow their parts.
    """
    shapes, stretches, mirrors = space.shapes, space.stretches, []
    mean = resize(shapes.mean(0), (THUMBNAIL[space.ndim],) * space.ndim)
    for axis in _mirror_axes(space.ndim):
        overlap = np.array([[soft_iou(a, b) for b in np.flip(mean, axis + 1)] for a in mean])
        own = np.arange(len(mean))
        best = overlap.argmax(1)
        twins = np.where((overlap.max(1) > TWIN_IOU) & (best[best] == own), best, own)
        if np.array_equal(twins, own):
            mirrors.append(axis)
            continue
        reflection = flip(space.ndim, axis)
        shapes = np.concatenate([shapes, np.flip(shapes, axis + 2)[:, twins]])
        stretches = np.concatenate([stretches, reflection @ stretches @ reflection])
    freedom = Freedom(space.ndim, space.freedom.degrees, tuple(mirrors))
    return ShapeSpace(shapes, space.reach, stretches, freedom)
