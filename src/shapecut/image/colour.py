"""Appearance as smoothed histograms of grey level, colour or spectrum."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .filters import blur

BINS = {1: 64, 2: 32, 3: 20}  # Along each axis, by the number of axes.
# Colour varies much less across the first principal axis than along it. Those axes are
# stretched to use their bins, but no more than this, or noise would fill them.
MAX_STRETCH = 5.0
AXIS_SAMPLES = 4096


class Histograms:
    """Sorts the pixels of (C, ...) `values` into bins on up to three principal axes.

    `smoothing` is in bins. `rarity` is the share of each histogram that is spread evenly, which
    bounds the log-ratio of a colour that one side has never seen.
    """

    def __init__(
        self, values: NDArray[np.float32], *, smoothing: float = 1.0, rarity: float = 0.01
    ) -> None:
        self._smoothing, self._rarity = smoothing, rarity
        flat = values.reshape(len(values), -1)
        axes = _principal_axes(flat[:, :: flat.shape[1] // AXIS_SAMPLES + 1])
        self._shape = (BINS[len(axes)],) * len(axes)
        projected = axes @ flat
        low, span = projected.min(axis=1), np.ptp(projected, axis=1)
        span = np.maximum(span, max(span[0] / MAX_STRETCH, 1e-6))
        projected -= low[:, np.newaxis]
        projected *= ((self._shape[0] - 1e-3) / span)[:, np.newaxis]
        self.bins: NDArray[np.intp] = np.zeros(values.shape[1:], np.intp)
        for position in projected:
            self.bins *= self._shape[0]
            self.bins += position.astype(np.intp).reshape(self.bins.shape)

    def log_density(self, weight: NDArray[Any]) -> NDArray[np.float32]:
        """Give each bin's log-probability among pixels counted by `weight`, a mask or shares."""
        size = math.prod(self._shape)
        if weight.dtype == bool:
            counts = np.bincount(self.bins[weight], minlength=size)
        else:
            counts = np.bincount(self.bins.ravel(), weight.ravel(), minlength=size)
        density = blur(counts.reshape(self._shape), self._smoothing).ravel()
        density *= (1 - self._rarity) / max(density.sum(), 1e-9)
        return np.log(density + np.float32(self._rarity / size))

    def log_ratio(self, inside: NDArray[Any], outside: NDArray[Any]) -> NDArray[np.float32]:
        """Tell for each pixel how much likelier it is among those `inside` than `outside`."""
        return (self.log_density(inside) - self.log_density(outside))[self.bins]


def _principal_axes(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    centred = samples - samples.mean(axis=1, keepdims=True, dtype=np.float64)
    _, vectors = np.linalg.eigh(centred @ centred.T)
    return vectors.T[::-1][: max(BINS)].astype(np.float32)
