"""Exact minimum cuts on 2-D and 3-D grids."""

import math
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _maxflow
from .neighbours import Offset, Window, edge_ends, flat_step

MAX_NODES = 2**30  # The solver's queues hold 32-bit indices.
MAX_OFFSETS = 60  # A node's parent is one byte.
MAX_INTEGER_WEIGHT = 2**46  # Gains that matter then stay exact as 64-bit floats.
ENERGY_TOLERANCE = 1e-6
FEW_CHANGES = 0.02  # Up to this share of new gains, mending the forests beats planting them anew.
MANY_CHANGES = 0.3  # Fewer new gains, such as seeds, have nothing near to cancel in a sweep.


class GridGraph:
    """An undirected graph on a grid, cut exactly for any per-pixel gain.

    Parameters
    ----------
    weights : mapping of offset to array_like
        ``weights[offset][p]`` is the finite, non-negative weight that joins ``p`` and
        ``p + offset``. All arrays have the grid's shape, 2-D or 3-D. Edges that leave the grid
        are ignored.

    Raises
    ------
    ValueError
        For a NaN, infinite or negative weight, or an integer one above 2**46.

    Examples
    --------
    >>> graph = GridGraph({(0, 1): [[5, 1, 5, 0]]})
    >>> graph.cut([[3, 0, 0, -3]])
    array([[ True,  True, False, False]])
    """

    def __init__(self, weights: Mapping[Offset, ArrayLike]) -> None:
        arrays = _checked_weights(weights)
        self.shape: tuple[int, ...] = next(iter(arrays.values())).shape
        blocks = {
            offset: _as_block(_as_floats(weight)[edge_ends(offset, self.shape)[0]])
            for offset, weight in arrays.items()
        }
        degree, size = 2 * len(blocks), math.prod(self.shape)
        dtype, self._scale, self._gain_limit = _quantisation(blocks, size)
        steps = [way * flat_step(offset, self.shape) for offset in blocks for way in (1, -1)]
        padding = max(steps)
        self._nodes = slice(padding, padding + size)
        self._network = _maxflow.Network(
            residual=np.zeros((size + 2 * padding) * degree, dtype),
            excess=np.zeros(size + 2 * padding, dtype),
            steps=np.array(steps, np.int64),
            ways=(0,) * degree,
            padding=padding,
        )
        for pair, (offset, block) in enumerate(blocks.items()):
            _maxflow.load_weights(block, self._scale, *self._residuals(pair, offset))
        self._offsets = list(blocks)
        self._gains: NDArray[Any] = np.zeros(size, dtype)
        self._trees: _maxflow.Forests | None = None
        self._lock = threading.Lock()

    def cut(self, gain: ArrayLike) -> NDArray[np.bool_]:
        """Find the mask that minimises ``cut weight - gain[mask].sum()``.

        Of several optimal masks it returns the smallest, which lies inside all the others.
        Integers are solved exactly, and floats to within 1e-6 of the total capacity. Each call
        starts from the last one's flow, which changes its speed but never its answer.

        Parameters
        ----------
        gain : array_like
            The grid's shape. ``inf`` forces a pixel into the mask and ``-inf`` out of it.
        """
        gain = _numeric(gain, "gain")
        if gain.shape != self.shape:
            raise ValueError(f"gain must have the grid's shape {self.shape}, got {gain.shape}")
        with self._lock:
            before, after = self._gains, np.empty_like(self._gains)
            flat = _as_floats(gain).ravel()
            changes = _maxflow.quantise_gains(flat, self._scale, self._gain_limit, before, after)
            if changes < 0:
                raise ValueError("gain must not contain NaN")
            trees, self._trees = self._trees, None  # An interrupted cut leaves no stale forest.
            self._gains = after
            if trees and changes <= FEW_CHANGES * after.size:
                _maxflow.amend(self._network, trees, before, after)
            else:
                self._network.excess[self._nodes] += after - before
                trees = self._replant(trees, dense=changes > MANY_CHANGES * after.size)
            while not _maxflow.solve(self._network, trees):
                _maxflow.plant(self._network, trees)
            self._trees = trees
            return (trees.level[self._nodes] > 0).reshape(self.shape)

    def _replant(self, trees: _maxflow.Forests | None, *, dense: bool) -> _maxflow.Forests:
        """Cancel most of the excess by sweeps, and start the forests from what is left."""
        # Out along every direction and then back, which returns what did not cancel.
        degree = len(self._network.ways) if dense else 0
        for way in (*range(degree - 2, -1, -2), *range(degree - 1, 0, -2)):
            _maxflow.sweep(self._network, way)
        trees = trees or _empty_forests(self._network.excess.size)
        _maxflow.plant(self._network, trees)
        return trees

    def weights(self) -> dict[Offset, NDArray[np.float32]]:
        """Give the weights as quantised, with zeros for the edges that leave the grid."""
        weights = {offset: np.zeros(self.shape, np.float32) for offset in self._offsets}
        with self._lock:
            for pair, (offset, weight) in enumerate(weights.items()):
                forward, backward = self._residuals(pair, offset)
                inside = _as_block(weight[edge_ends(offset, self.shape)[0]])
                inside[...] = (forward + backward) * (0.5 / self._scale)
        return weights

    def _residuals(self, pair: int, offset: Offset) -> tuple[NDArray[Any], NDArray[Any]]:
        """Views of the forward and backward residuals of one offset's edges."""
        degree = len(self._network.ways)
        by_node = self._network.residual.reshape(-1, degree)[self._nodes]
        grid = by_node.reshape(*self.shape, degree)
        ends: tuple[Window, Window] = edge_ends(offset, self.shape)
        return _as_block(grid[ends[0]][..., 2 * pair]), _as_block(grid[ends[1]][..., 2 * pair + 1])


def _numeric(values: ArrayLike, name: str) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers of at most 64 bits, got {array.dtype}")
    return array


def _as_floats(array: NDArray[Any]) -> NDArray[Any]:
    return array if array.dtype == np.float32 else array.astype(np.float64, copy=False)


def _as_block(array: NDArray[Any]) -> NDArray[Any]:
    return array if array.ndim == 3 else array[np.newaxis]


def _checked_weights(weights: Mapping[Offset, ArrayLike]) -> dict[Offset, NDArray[Any]]:
    if not 1 <= len(weights) <= MAX_OFFSETS:
        raise ValueError(f"weights must have 1 to {MAX_OFFSETS} offsets, got {len(weights)}")
    arrays = {offset: _numeric(weight, f"weights[{offset}]") for offset, weight in weights.items()}
    shapes = {weight.shape for weight in arrays.values()}
    shape = next(iter(shapes))
    if len(shapes) > 1 or len(shape) not in (2, 3) or 0 in shape:
        raise ValueError(f"weights must share one non-empty 2-D or 3-D shape, got {sorted(shapes)}")
    if math.prod(shape) > MAX_NODES:
        raise ValueError(f"a grid of {shape} is over the limit of {MAX_NODES:,} nodes; cut tiles")
    for offset, weight in arrays.items():
        steps = np.asarray(offset)
        if steps.shape != (len(shape),) or steps.dtype.kind not in "iu" or not steps.any():
            raise ValueError(f"an offset must be {len(shape)} integers, not all 0, got {offset!r}")
        inside = weight[edge_ends(offset, shape)[0]]
        if weight.dtype.kind in "iu" and int(inside.max(initial=0)) > MAX_INTEGER_WEIGHT:
            raise ValueError(f"integer weights must be at most 2**46, got {inside.max()}")
    return arrays


def _quantisation(blocks: Mapping[Offset, NDArray[Any]], size: int) -> tuple[type, float, float]:
    """Choose the residuals' type, the factor from weights to them, and the gain that is hard.

    A gain above the sum of a node's edges acts as an infinite one, so gains are clamped there
    and the weights alone fix the scale. It is a power of two, which keeps integers exact.
    """
    largest, total = 0.0, 0.0
    for offset, block in blocks.items():
        block_largest, block_total, usable = _maxflow.survey(block)
        if not usable:
            raise ValueError(f"weights[{offset}] must be finite and not negative")
        largest, total = max(largest, block_largest), total + block_total
    degree = 2 * len(blocks)
    magnitude = math.frexp(largest)[1] if largest else -1000
    # A node's excess is at most its clamped gain plus all that its edges can bring.
    headroom = magnitude + (2 * degree).bit_length()
    narrow_scale = 2.0 ** min(31 - headroom, 1000)
    worst_error = size * (len(blocks) + 1) / narrow_scale
    if narrow_scale >= 1 and (worst_error <= ENERGY_TOLERANCE * total or not largest):
        dtype, scale = np.int32, narrow_scale
    else:
        dtype, scale = np.int64, 2.0 ** min(62 - headroom, 1000)  # type: ignore[assignment]
    return dtype, scale, math.nextafter(degree * math.ceil(largest * scale) + 1.0, math.inf)


def _empty_forests(size: int) -> _maxflow.Forests:
    return _maxflow.Forests(
        level=np.empty(size, np.int32),
        parent=np.empty(size, np.uint8),
        queued=np.empty(size, np.uint8),
        queues=np.empty((3, size + 1), np.int32),
        head=np.empty(3, np.int64),
        tail=np.empty(3, np.int64),
        frontier=np.empty(2, np.int64),
        loose=np.empty(size, np.int32),
        bucket=np.zeros(size + 4, np.int32),
        next_in_bucket=np.empty(size, np.int32),
    )
