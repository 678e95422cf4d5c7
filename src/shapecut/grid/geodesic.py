"""Shortest-path distances along the edges of a grid."""

from collections.abc import Mapping

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from .._jit import kernel
from .neighbours import Offset, edge_ends, flat_step

SCANS = 3  # Pairs of raster scans. Only a path that winds more often is overestimated.
FAR = 1e9


class Geodesics:
    """Distances on a grid whose edges have `lengths`, given by forward offset."""

    def __init__(self, lengths: Mapping[Offset, NDArray[np.floating]]) -> None:
        shape = next(iter(lengths.values())).shape
        # Sorted so that the neighbour just visited, which the next step waits for, comes last.
        offsets = sorted(lengths, reverse=True)
        self._steps = np.array([flat_step(offset, shape) for offset in offsets])
        self._lengths = np.full((len(offsets), *shape), FAR, np.float32)
        for padded, offset in zip(self._lengths, offsets, strict=True):
            inside = edge_ends(offset, shape)[0]
            padded[inside] = lengths[offset][inside]

    def distance(self, sources: NDArray[np.bool_]) -> NDArray[np.float32]:
        """Measure from the nearest source; `FAR` if there is none."""
        distance = np.where(sources, np.float32(0), np.float32(FAR))
        if sources.any():
            _scan(distance.reshape(-1), self._lengths.reshape(len(self._steps), -1), self._steps)
        return distance


@kernel(fastmath=True, borrows=True)
def _scan(
    distance: NDArray[np.float32], lengths: NDArray[np.float32], steps: NDArray[np.int64]
) -> None:
    size = distance.size
    for _ in range(SCANS):
        for node in range(size):
            best = distance[node]
            for way in range(steps.size):
                behind = node - steps[way]
                if behind >= 0:
                    best = min(best, distance[index(behind)] + lengths[way, index(behind)])
            distance[node] = best
        for node in range(size - 1, -1, -1):
            best = distance[index(node)]
            for way in range(steps.size):
                if node + steps[way] < size:
                    best = min(best, distance[index(node + steps[way])] + lengths[way, index(node)])
            distance[index(node)] = best
