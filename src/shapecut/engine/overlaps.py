"""Gives each pixel that several outlines claim to one of them."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..grid.contrast import contrast_weights
from ..grid.graph import GridGraph
from ..grid.neighbours import Window, edge_ends
from ..image import windows
from ..image.frame import Frame
from ..image.picture import Picture
from .outline import Outline

# The pull of the outline that a pixel lies deeper in, against an edge weight of at most 1. It
# decides where the image shows no seam.
DEPTH_GAIN = 0.5
SEAM_FLOOR = 0.05


def separate(picture: Picture, outlines: dict[int, Outline]) -> dict[int, Outline]:
    """Part overlapping outlines along the seam between them."""
    if len(outlines) < 2:
        return outlines
    parted: dict[int, Outline] = {}
    owners = np.zeros(picture.shape, np.int32)
    for k, outline in outlines.items():
        claimed = outline.labels > 0
        rivals = np.unique(owners[outline.window][claimed])
        for rival in rivals[rivals > 0].tolist():
            parted[rival], outline = _part(picture, parted[rival], outline)
        owners[outline.window][outline.labels > 0] = k
        parted[k] = outline
    return parted


def _part(picture: Picture, first: Outline, second: Outline) -> tuple[Outline, Outline]:
    window = windows.union([first.window, second.window])
    masks = [windows.move(each.labels > 0, each.window, window) for each in (first, second)]
    shared = masks[0] & masks[1]
    if first.polygon is not None and second.polygon is not None:
        # A seam would spoil straight walls, so the surer object keeps its own.
        if first.confidence >= second.confidence:
            return first, _without(second, shared, window, first)
        return _without(first, shared, window, second), second
    to_first = _seam_cut(picture, window, *masks)
    return _without(first, shared & ~to_first, window), _without(second, shared & to_first, window)


def _seam_cut(
    picture: Picture, window: Window, first: NDArray[np.bool_], second: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    near = windows.grow(windows.bounds(first & second) or window, 1, first.shape)
    depths = [_depth(mask, picture.spacing)[near] for mask in (first, second)]
    gain = DEPTH_GAIN * (depths[0] - depths[1]) / np.maximum(depths[0] + depths[1], 1e-6)
    gain[(first & ~second)[near]], gain[(second & ~first)[near]] = np.inf, -np.inf
    values = picture.sample(Frame.over(windows.shift(near, window))).values
    weights = contrast_weights(
        values, diagonals=picture.ndim == 2, spacing=picture.spacing, floor=SEAM_FLOOR
    )
    either = (first | second)[near]
    for offset, weight in weights.items():
        here, there = edge_ends(offset, either.shape)
        weight[here] *= either[here] & either[there]
    return windows.move(GridGraph(weights).cut(gain), near, windows.whole(first.shape))


def _depth(mask: NDArray[np.bool_], spacing: tuple[float, ...]) -> NDArray[np.float64]:
    inner = (slice(1, -1),) * mask.ndim
    return np.asarray(ndimage.distance_transform_edt(np.pad(mask, 1), spacing))[inner]


def _without(
    outline: Outline, lost: NDArray[np.bool_], window: Window, winner: Outline | None = None
) -> Outline:
    labels = outline.labels * ~lost[windows.within(outline.window, window)]
    if winner is None or outline.polygon is None:
        return replace(outline, labels=labels, polygon=None)
    return replace(outline, labels=labels, polygon=outline.polygon.difference(winner.polygon))
