"""A weighted grid graph that measures perimeters, used without ever forming its matrix."""

import math

import numpy as np

from .._jit import kernel
from ..grid.contrast import squared_steps
from ..grid.neighbours import Offset, edge_ends
from ..image import windows
from .stencil import Stencil, l1_stencil, line_steps

BLOCK = 4096  # Pixels handled together, so that all their edge families meet them in cache.


class Metric:
    """A graph on a grid whose cut round a region is that region's perimeter.

    Parameters
    ----------
    shape : tuple of int
        The grid.
    stencil : dict
        The geometric weight of each edge family.
    factors : (families, *shape) ndarray of float32, optional
        What the image multiplies each edge by. Edges are stored at their first pixel.
    """

    def __init__(
        self, shape: tuple[int, ...], stencil: Stencil, factors: np.ndarray | None = None
    ) -> None:
        self.shape = shape
        weights = np.zeros((len(stencil), *shape), np.float32)
        for family, (offset, weight) in enumerate(stencil.items()):
            here, _ = edge_ends(offset, shape)
            weights[family][here] = weight if factors is None else weight * factors[family][here]
        self._weights = weights.reshape(len(stencil), -1)
        strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
        # A family that does not fit on a narrow grid has no weight, so any stride will do.
        self._strides = np.maximum(np.array(list(stencil)) @ strides, 1)

    def laplacian(self, vector: np.ndarray) -> np.ndarray:
        """The graph Laplacian times a flat float32 vector."""
        return _outflow(self._weights, self._strides, vector, np.float32(np.inf))

    def growth(self, ranks: np.ndarray) -> np.ndarray:
        """What each pixel adds to the cut, when pixels join a region by descending whole rank."""
        return _outflow(self._weights, self._strides, ranks, np.float32(1))


def perimeter(mask: np.ndarray, stencil: Stencil) -> float:
    """The weight of the cut round `mask`, as if background went on beyond the grid."""
    padded = np.pad(mask[windows.bounds(mask) or ...], np.abs(list(stencil)).max())
    crossings = crossing_edges(padded, stencil)
    return float(np.dot([np.count_nonzero(family) for family in crossings], list(stencil.values())))


def rectilinearity(mask: np.ndarray, stencil: Stencil) -> float:
    """The Euclidean perimeter of `mask` over its l1 perimeter: near 1 for an upright rectangle."""
    return min(perimeter(mask, stencil) / perimeter(mask, l1_stencil(mask.ndim)), 1.0)


def largest_steps(values: np.ndarray, valid: np.ndarray, stencil: Stencil) -> np.ndarray:
    """For each edge, the largest change between successive pixels on its line.

    `values` is (channels, *shape), and the result (families, *shape). A step to or from a
    pixel that is not `valid` counts as none.
    """
    shape = valid.shape
    units = {unit for offset in stencil for _, unit in line_steps(offset)}
    steps = {unit: _unit_steps(values, valid, unit) for unit in units}
    largest = np.zeros((len(stencil), *shape), np.float32)
    for family, offset in zip(largest, stencil, strict=True):
        here, _ = edge_ends(offset, shape)
        edges = family[here]
        for start, unit in line_steps(offset) if edges.size else ():
            moved = (slice(a.start + by, a.stop + by) for a, by in zip(here, start, strict=True))
            np.maximum(edges, steps[unit][*moved], out=edges)
    return largest


def _unit_steps(values: np.ndarray, valid: np.ndarray, unit: Offset) -> np.ndarray:
    here, there = edge_ends(unit, valid.shape)
    steps = np.sqrt(squared_steps(values, unit))
    steps[here] *= valid[here] & valid[there]
    return steps


def crossing_edges(mask: np.ndarray, stencil: Stencil) -> np.ndarray:
    """Which edges, as (families, *shape), have one end in `mask` and one outside."""
    crossing = np.zeros((len(stencil), *mask.shape), bool)
    for family, offset in zip(crossing, stencil, strict=True):
        here, there = edge_ends(offset, mask.shape)
        family[here] = mask[here] != mask[there]
    return crossing


@kernel(fastmath=True)
def _outflow(
    weights: np.ndarray, strides: np.ndarray, vector: np.ndarray, limit: np.float32
) -> np.ndarray:
    """Sum over each pixel's edges of weight times the drop in `vector`, clipped to `limit`."""
    size = vector.size
    total = np.zeros(size, np.float32)
    flow = np.empty(BLOCK, np.float32)
    for start in range(0, size, BLOCK):
        for family in range(strides.size):
            far = start + strides[family]
            count = min(BLOCK, size - far)
            weight, here, there = weights[family, start:], vector[start:], vector[far:]
            leaving, arriving = total[start:], total[far:]
            for i in range(count):
                flow[i] = weight[i] * min(max(here[i] - there[i], -limit), limit)
                leaving[i] += flow[i]
            for i in range(count):
                arriving[i] -= flow[i]
    return total
