"""Scores of a segmentation against the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .image import windows

__all__ = ["boundary_iou", "dice", "hd95", "iou", "polis", "score"]

BOUNDARY_WIDTH = 0.02  # Of the image's diagonal, as in Cheng et al. (2021).

Mask = NDArray[np.bool_]


def iou(mask: ArrayLike, truth: ArrayLike) -> float:
    """Intersection over union of the non-zero pixels; 1 if both are empty.

    Examples
    --------
    >>> iou([[1, 1, 0]], [[0, 1, 1]])
    0.3333333333333333
    """
    first, second = _masks(mask, truth)
    union = np.count_nonzero(first | second)
    return float(np.count_nonzero(first & second) / union) if union else 1.0


def dice(mask: ArrayLike, truth: ArrayLike) -> float:
    """Twice the intersection over the summed sizes; 1 if both are empty."""
    overlap = iou(mask, truth)
    return 2 * overlap / (1 + overlap)


def boundary_iou(
    mask: ArrayLike, truth: ArrayLike, spacing: Sequence[float] | None = None
) -> float:
    """IoU of the rims: what lies inside and within 2% of the image's diagonal of the outline."""
    masks = _masks(mask, truth)
    pixel = np.ones(masks[0].ndim) if spacing is None else np.asarray(spacing)
    width = max(BOUNDARY_WIDTH * np.linalg.norm(pixel * masks[0].shape), pixel.min())
    return iou(*(m & (ndimage.distance_transform_edt(m, pixel) <= width) for m in _cropped(masks)))


def hd95(mask: ArrayLike, truth: ArrayLike, spacing: Sequence[float] | None = None) -> float:
    """The larger of the two 95th percentiles of distance from one surface to the other.

    In units of `spacing`; 0 if both are empty, and infinite if only one is.
    """
    masks = _cropped(_masks(mask, truth))
    if not all(m.any() for m in masks):
        return np.inf if any(m.any() for m in masks) else 0.0
    surfaces = [m & ~ndimage.binary_erosion(m) for m in masks]
    return max(
        float(np.percentile(ndimage.distance_transform_edt(~target, spacing)[source], 95))
        for source, target in (surfaces, surfaces[::-1])
    )


def polis(polygon: shapely.Geometry, truth: shapely.Geometry) -> float:
    """The mean distance from each polygon's vertices to the other's outline (Avbelj et al., 2015).

    0 if both are empty, and infinite if only one is.
    """
    if polygon.is_empty or truth.is_empty:
        return 0.0 if polygon.is_empty and truth.is_empty else np.inf
    total = 0.0
    for source, target in ((polygon, truth), (truth, polygon)):
        rings = shapely.get_rings(shapely.get_parts(source))
        vertices = np.concatenate([shapely.get_coordinates(ring)[:-1] for ring in rings])
        total += shapely.distance(shapely.points(vertices), target.boundary).mean()
    return float(total / 2)


def score(
    labels: ArrayLike, truth: ArrayLike, spacing: Sequence[float] | None = None
) -> dict[str, float]:
    """Give `iou`, `dice`, `boundary_iou`, `hd95` and, in 2-D, `polis` of the whole foreground.

    If both hold several labels, `dice_<label>` is added for each of the truth's. PoLiS is taken
    on traced outlines, simplified by one pixel.
    """
    masks = _masks(labels, truth)
    scores = {
        "iou": iou(*masks),
        "dice": dice(*masks),
        "boundary_iou": boundary_iou(*masks, spacing),
        "hd95": hd95(*masks, spacing),
    }
    if masks[0].ndim == 2:
        scores["polis"] = polis(*(_outline(mask, spacing) for mask in _cropped(masks)))
    found, true = np.asarray(labels), np.asarray(truth)
    values = np.unique(true[masks[1]])
    if len(values) > 1 and found.dtype != bool:
        scores |= {f"dice_{value:g}": dice(found == value, true == value) for value in values}
    return scores


def _outline(mask: Mask, spacing: Sequence[float] | None) -> shapely.Geometry:
    from .image.polygons import trace

    pixel = 1 if spacing is None else np.asarray(spacing)[::-1]
    return shapely.transform(trace(mask).simplify(1), lambda points: points * pixel)


def _masks(mask: ArrayLike, truth: ArrayLike) -> tuple[Mask, Mask]:
    first, second = np.asarray(mask, bool), np.asarray(truth, bool)
    if first.shape != second.shape:
        raise ValueError(
            f"mask and truth must have one shape, got {first.shape} and {second.shape}"
        )
    return first, second


def _cropped(masks: tuple[Mask, Mask]) -> list[NDArray[Any]]:
    """Both masks without the emptiness around them, but for a border of one pixel."""
    window = windows.bounds(masks[0] | masks[1]) or (slice(0, 1),) * masks[0].ndim
    return [np.pad(mask[window], 1) for mask in masks]
