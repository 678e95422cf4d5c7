"""Appearance as smoothed histograms of grey level, colour or spectrum."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._jit import kernel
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

    def log_ratio(self, inside: NDArray[Any], outside: NDArray[Any]) -> NDArray[np.float32]:
        """Tell for each pixel how much likelier it is among those `inside` than `outside`.

        Each is a mask, or says how much each pixel counts.
        """
        first, second = self._densities(inside, outside)
        return np.log(first / second).take(self.bins)

    def overlap(self, inside: NDArray[Any], outside: NDArray[Any]) -> float:
        """Give the Bhattacharyya coefficient of the two histograms: 1 if they are the same."""
        first, second = self._densities(inside, outside)
        return float(np.sqrt(first * second).sum())

    def _densities(self, *weights: NDArray[Any]) -> NDArray[np.float32]:
        counts = np.zeros((len(weights), *self._shape), np.float32)
        for weight, row in zip(weights, counts, strict=True):
            _count(self.bins.ravel(), np.array(weight, np.float32).ravel(), row.ravel())
        densities = blur(counts, (0, *[self._smoothing] * len(self._shape))).reshape(
            len(counts), -1
        )
        _normalise(densities, self._rarity)
        return densities


@kernel(borrows=True)
def _count(
    bins: NDArray[np.intp], weight: NDArray[np.float32], counts: NDArray[np.float32]
) -> None:
    for pixel in range(bins.size):
        if weight[pixel]:
            counts[np.uint64(bins[pixel])] += weight[pixel]


@kernel(fastmath=True, borrows=True)
def _normalise(counts: NDArray[np.float32], rarity: float) -> None:
    rows, size = counts.shape
    for row in range(rows):
        total = np.float32(1e-9)
        for at in range(size):
            total += counts[row, at]
        scale, floor = np.float32((1 - rarity) / total), np.float32(rarity / size)
        for at in range(size):
            counts[row, at] = counts[row, at] * scale + floor


def _principal_axes(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    centred = samples - samples.mean(axis=1, keepdims=True, dtype=np.float64)
    _, vectors = np.linalg.eigh(centred @ centred.T)
    return vectors.T[::-1][: max(BINS)].astype(np.float32)
