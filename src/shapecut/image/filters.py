"""Filters on working grids."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _resample


def blur(array: NDArray[Any], sigma: float | Sequence[float]) -> NDArray[np.float32]:
    """Smooth with a Gaussian, edges repeated. `sigma` is one number, or one for each axis."""
    sigmas = sigma if isinstance(sigma, Sequence | np.ndarray) else (sigma,) * array.ndim
    blurred = np.array(array, np.float32, order="C")
    for axis, width in zip(range(array.ndim), sigmas, strict=True):
        if width > 0 and array.shape[axis] > 1:
            lines = blurred.reshape(math.prod(array.shape[:axis]), array.shape[axis], -1)
            blurred = _resample.blur_axis(lines, _gaussian(float(width))).reshape(array.shape)
    return blurred


@functools.lru_cache(maxsize=64)
def _gaussian(sigma: float) -> NDArray[np.float32]:
    reach = math.ceil(3 * sigma)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return (taps / taps.sum()).astype(np.float32)


def fill_missing(values: NDArray[np.float32], valid: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Give each invalid pixel of (C, ...) `values` its nearest valid one's, so no edge shows."""
    from scipy import ndimage

    if not valid.any():
        return np.zeros_like(values)
    nearest = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return np.ascontiguousarray(values[(slice(None), *nearest)])
