"""Numba kernels for small working grids. A 2-D grid arrives as a volume one plane deep."""

import numpy as np
from numpy.typing import NDArray

from .._jit import kernel

Floats = NDArray[np.float32]


@kernel(inline=True)
def _bracket(position: float, size: int) -> tuple[np.uint32, np.uint32, np.float32]:
    """The two samples round a position and the share of the second. Even NaN stays in bounds."""
    inside = min(position, size - 1.0) if position > 0 else 0.0
    below = int(inside)
    return np.uint32(below), np.uint32(min(below + 1, size - 1)), np.float32(inside - below)


@kernel(inline=True)
def _bilinear(field: Floats, plane: np.uint32, row: tuple, col: tuple) -> np.float32:
    top, bottom = field[plane, row[0], col[0]], field[plane, row[1], col[0]]
    top += col[2] * (field[plane, row[0], col[1]] - top)
    bottom += col[2] * (field[plane, row[1], col[1]] - bottom)
    return top + row[2] * (bottom - top)


@kernel(fastmath=True)
def interpolate(field: Floats, points: Floats, out: Floats) -> None:
    """Read `field` linearly at `points` (2 or 3, P), repeating its edges outwards."""
    depth, height, width = field.shape
    if len(points) == 2:
        for at in range(len(out)):
            row, col = _bracket(points[0, at], height), _bracket(points[1, at], width)
            out[at] = _bilinear(field, np.uint32(0), row, col)
        return
    for at in range(len(out)):
        near, far, share = _bracket(points[0, at], depth)
        row, col = _bracket(points[1, at], height), _bracket(points[2, at], width)
        value = _bilinear(field, near, row, col)
        out[at] = value + share * (_bilinear(field, far, row, col) - value)


@kernel(fastmath=True)
def spread_along(values: Floats, passing: Floats) -> None:
    """Smooth along the middle axis in place; `passing[:, i]` of a value crosses from i to i + 1."""
    outer, length, inner = values.shape
    for block in range(outer):
        for at in range(1, length):
            for lane in range(inner):
                change = values[block, at - 1, lane] - values[block, at, lane]
                values[block, at, lane] += passing[block, at - 1, lane] * change
        for at in range(length - 2, -1, -1):
            for lane in range(inner):
                change = values[block, at + 1, lane] - values[block, at, lane]
                values[block, at, lane] += passing[block, at, lane] * change
