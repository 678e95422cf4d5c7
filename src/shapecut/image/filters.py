"""Filters on working grids."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from .._jit import kernel

Floats = NDArray[np.float32]

BATCH = 2048  # Short lines are convolved end to end, this many values at a time, to vectorise.


def blur(array: NDArray[Any], sigma: float | Sequence[float]) -> Floats:
    """Smooth with a Gaussian, edges repeated. `sigma` is one number, or one for each axis."""
    blurred = np.array(array, np.float32, order="C")
    _blur(blurred.reshape(-1), np.array(array.shape), np.full(array.ndim, sigma, np.float64))
    return blurred


@kernel(fastmath=True)
def _blur(flat: Floats, shape: NDArray[np.int64], sigmas: NDArray[np.float64]) -> None:
    inner = flat.size
    for axis in range(shape.size if flat.size else 0):
        inner //= shape[axis]
        if sigmas[axis] > 0 and shape[axis] > 1:
            reach = math.ceil(3 * sigmas[axis])
            taps, total = np.empty(2 * reach + 1, np.float32), 0.0
            for tap in range(taps.size):
                taps[tap] = math.exp(-0.5 * ((tap - reach) / sigmas[axis]) ** 2)
                total += taps[tap]
            for tap in range(taps.size):
                taps[tap] /= total
            _convolve(flat, shape[axis] * inner, inner, taps)


@kernel(fastmath=True)
def _convolve(flat: Floats, line: int, step: int, taps: Floats) -> None:
    """Convolve in place each run of `line` values, in which neighbours are `step` apart."""
    margin = taps.size // 2 * step
    padded_line = line + 2 * margin
    batch = max(BATCH // padded_line, 1)
    padded = np.empty(batch * padded_line, np.float32)
    sums = np.empty(batch * padded_line, np.float32)
    for first in range(0, flat.size, batch * line):
        count = min(batch, (flat.size - first) // line)
        for place in range(count):
            start, middle = first + place * line, place * padded_line + margin
            _copy(flat, start, padded, middle, line)
            for pad in range(0, margin, step):
                _copy(flat, start, padded, middle - margin + pad, step)
                _copy(flat, start + line - step, padded, middle + line + pad, step)
        size = count * padded_line - 2 * margin
        for at in range(size):
            sums[at] = 0
        for tap in range(taps.size):
            share = taps[tap]
            for at in range(size):
                sums[at] += share * padded[index(at + tap * step)]
        for place in range(count):
            _copy(sums, place * padded_line, flat, first + place * line, line)


@kernel(inline=True, borrows=True)
def _copy(source: Floats, start: int, target: Floats, place: int, count: int) -> None:
    for at in range(count):
        target[index(place + at)] = source[index(start + at)]


def fill_missing(values: Floats, valid: NDArray[np.bool_]) -> Floats:
    """Give each invalid pixel of (C, ...) `values` its nearest valid one's, so no edge shows."""
    from scipy import ndimage

    if not valid.any():
        return np.zeros_like(values)
    nearest = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return np.ascontiguousarray(values[(slice(None), *nearest)])
