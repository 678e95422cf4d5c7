"""Between masks and Shapely polygons, in (x, y) at pixel corners."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from .._jit import kernel
from ..grid.neighbours import Window
from . import windows


def trace(mask: NDArray[Any], window: Window | None = None) -> shapely.Geometry:
    """Outline exactly the pixels of a mask that fills the image, or `window` of it.

    The result is valid: pixels that meet only at a corner belong to different parts.

    Examples
    --------
    >>> trace(np.ones((10, 10), bool)).area
    100.0
    """
    padded = np.pad(mask.astype(bool), 1).astype(np.int8)
    sides = np.concatenate([_runs(padded)[..., ::-1], _runs(padded.T)])
    if not len(sides):
        return shapely.Polygon()
    corner = windows.starts(window)[::-1] if window else 0
    faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(sides + corner)))
    inner = (shapely.get_coordinates(shapely.point_on_surface(faces)) - corner).astype(int)
    parts = faces[padded[inner[:, 1] + 1, inner[:, 0] + 1] > 0]
    return parts[0] if len(parts) == 1 else shapely.multipolygons(parts)


def _runs(padded: NDArray[np.int8]) -> NDArray[np.intp]:
    """The longest stretches of boundary along rows, as (n, 2 ends, row and column)."""
    facing = np.diff(padded, axis=0)
    changes = facing[:, 1:] != facing[:, :-1]
    begins, ends = changes & (facing[:, 1:] != 0), changes & (facing[:, :-1] != 0)
    return np.stack([np.argwhere(begins), np.argwhere(ends)], axis=1)


def rasterise(polygon: shapely.Geometry, window: Window) -> NDArray[np.bool_]:
    """Mark the pixels of a window whose centres lie in a polygon or multipolygon."""
    rings = shapely.get_rings(shapely.get_parts(polygon))
    points, ring = shapely.get_coordinates(rings, return_index=True)
    points = points - windows.starts(window)[::-1]
    sides = np.hstack([points[:-1], points[1:]])[ring[:-1] == ring[1:]]
    mask = np.zeros(windows.shape_of(window), bool)
    _fill(sides, mask)
    return mask


@kernel(borrows=True)
def _fill(sides: NDArray[np.float64], mask: NDArray[np.bool_]) -> None:
    """Flip at each side's crossing of a row, then carry the parity along the row."""
    height, width = mask.shape
    for side in range(len(sides)):
        x0, y0, x1, y1 = sides[side, 0], sides[side, 1], sides[side, 2], sides[side, 3]
        if y0 > y1:  # Neighbours that share a side then round it alike.
            x0, y0, x1, y1 = x1, y1, x0, y0
        for row in range(max(int(np.ceil(y0 - 0.5)), 0), min(int(np.ceil(y1 - 0.5)), height)):
            col = max(np.ceil(x0 + (row + 0.5 - y0) * (x1 - x0) / (y1 - y0) - 0.5), 0.0)
            if col < width:
                mask[row, int(col)] ^= True
    for row in range(height):
        inside = False
        for col in range(width):
            inside ^= mask[row, col]
            mask[row, col] = inside
