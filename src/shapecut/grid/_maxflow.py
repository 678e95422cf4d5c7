"""Excess-IBFS (Goldberg et al., 2015) on an implicit grid.

Nodes are one flat array, padded at both ends so that `node + step` is always in range. A node's
residuals lie side by side; direction `d ^ 1` is the reverse of `d`. Edges that leave the grid
have no capacity, so rows need no padding between them.

Two forests grow breadth first: side +1 from the nodes with excess, side -1 from those with a
deficit. `level` holds side times depth, and 0 for a node in neither. Where the forests meet, one
sends what its root can supply, and that drains towards the other's root as far as it can.

`ways` is a tuple whose length is the neighbour count, which makes that a compile-time constant.
Indices are cast to unsigned, which spares Numba's test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from .._jit import kernel

ROOT = 127
ORPHAN = 126
ORPHANS = 2  # The row of `queues` after those of the two sides.


class Network(NamedTuple):
    """What lasts from one cut to the next."""

    residual: NDArray[Any]
    excess: NDArray[Any]
    steps: NDArray[np.int64]
    ways: tuple[int, ...]
    padding: int


class Forests(NamedTuple):
    """Scratch space of one cut. Each row of `queues` is a ring from `head` to `tail`."""

    level: NDArray[np.int32]
    parent: NDArray[np.uint8]
    queued: NDArray[np.uint8]
    queues: NDArray[np.int32]
    head: NDArray[np.int64]
    tail: NDArray[np.int64]
    frontier: NDArray[np.int64]


@kernel(fastmath=True)
def survey(weight: NDArray[Any]) -> tuple[float, float, bool]:
    """Give the largest and the sum of a 3-D block of weights, and whether all are usable."""
    largest, total, usable = 0.0, 0.0, True
    for plane in range(weight.shape[0]):
        for row in range(weight.shape[1]):
            for col in range(weight.shape[2]):
                value = weight[plane, row, col]
                usable &= (value >= 0) & (value < np.inf)
                largest = value if value > largest else largest
                total += value
    return largest, total, usable


@kernel(borrows=True)
def load_weights(
    weight: NDArray[Any], scale: float, forward: NDArray[Any], backward: NDArray[Any]
) -> None:
    """Quantise a 3-D block of weights into the residuals at both ends of its edges."""
    for plane in range(weight.shape[0]):
        for row in range(weight.shape[1]):
            for col in range(weight.shape[2]):
                capacity = np.int64(weight[plane, row, col] * scale + 0.5)
                forward[plane, row, col] = backward[plane, row, col] = capacity


@kernel(borrows=True)
def load_gains(
    gain: NDArray[Any], scale: float, limit: float, loaded: NDArray[Any], excess: NDArray[Any]
) -> bool:
    """Move `excess` by the change from the `loaded` gains. False if a gain is NaN."""
    usable = True
    for node in range(gain.size):
        usable &= gain[node] == gain[node]
    if usable:
        for node in range(gain.size):
            quantised = np.int64(np.rint(min(max(gain[node] * scale, -limit), limit)))
            excess[node] += quantised - loaded[node]
            loaded[node] = quantised
    return usable


@kernel(inline=True, borrows=True)
def _arc(net: Network, node: int, way: int) -> np.uint64:
    return index(node * len(net.ways) + way)


@kernel(inline=True, borrows=True)
def _outward_arc(net: Network, side: int, node: int, way: int) -> np.uint64:
    """The arc that must have room for `side`'s forest to grow from `node` along `way`."""
    if side > 0:
        return _arc(net, node, way)
    return _arc(net, node + net.steps[index(way)], way ^ 1)


@kernel(inline=True, borrows=True)
def _push(net: Network, node: int, way: int, amount: int) -> None:
    neighbour = node + net.steps[index(way)]
    net.residual[_arc(net, node, way)] -= amount
    net.residual[_arc(net, neighbour, way ^ 1)] += amount
    net.excess[index(node)] -= amount
    net.excess[index(neighbour)] += amount


@kernel(borrows=True)
def sweep(net: Network, way: int) -> None:
    """Push every node's signed excess on along one direction, as far as the edges allow.

    Most excess cancels within a few pixels, and this costs far less than finding it by trees.
    """
    step = net.steps[way]
    first, last = net.padding, net.excess.size - net.padding - 1
    node, advance = (first, 1) if step > 0 else (last, -1)
    for _ in range(last - first + 1):
        room = net.residual[_arc(net, node, way)]
        room_back = net.residual[_arc(net, node + step, way ^ 1)]
        _push(net, node, way, max(min(net.excess[index(node)], room), -room_back))
        node += advance


@kernel(inline=True, borrows=True)
def _row(side: int) -> int:
    return (1 - side) >> 1


@kernel(inline=True, borrows=True)
def _enqueue(trees: Forests, row: int, node: int) -> None:
    tail = trees.tail[index(row)]
    trees.queues[index(row), index(tail)] = node
    trees.tail[index(row)] = tail + 1 if tail + 1 < trees.queues.shape[1] else 0


@kernel(inline=True, borrows=True)
def _dequeue(trees: Forests, row: int) -> int:
    head = trees.head[index(row)]
    trees.head[index(row)] = head + 1 if head + 1 < trees.queues.shape[1] else 0
    return np.int64(trees.queues[index(row), index(head)])  # type: ignore[return-value]


@kernel(borrows=True)
def _join_frontier(trees: Forests, side: int, node: int, parent: int) -> None:
    row = _row(side)
    trees.level[index(node)] = side * trees.frontier[index(row)]
    trees.parent[index(node)] = parent
    if not trees.queued[index(node)] & (row + 1):
        trees.queued[index(node)] |= row + 1
        _enqueue(trees, row, node)


@kernel(inline=True, borrows=True)
def _orphan(trees: Forests, node: int) -> None:
    trees.parent[index(node)] = ORPHAN
    _enqueue(trees, ORPHANS, node)


@kernel(borrows=True)
def _supply(net: Network, trees: Forests, side: int, node: int, wanted: int) -> int:
    """How much of `wanted` the root can deliver to `node`. Overdrawing it need never end."""
    while trees.parent[index(node)] != ROOT:
        way = np.int64(trees.parent[index(node)])
        wanted = min(wanted, net.residual[_outward_arc(net, -side, node, way)])
        node += net.steps[index(way)]
    return min(wanted, side * net.excess[index(node)])


@kernel(borrows=True)
def _drain(net: Network, trees: Forests, side: int, node: int) -> None:
    """Pass `node`'s debt (excess of the wrong sign) to its root. What sticks stays on orphans."""
    while True:
        way = np.int64(trees.parent[index(node)])
        debt = -side * net.excess[index(node)]
        if way == ORPHAN or debt < 0:
            return
        if way == ROOT:
            _orphan(trees, node)
            return
        if debt == 0:
            return
        room = net.residual[_outward_arc(net, -side, node, way)]
        if room <= debt:
            _orphan(trees, node)
        _push(net, node, way, -side * min(room, debt))
        node += net.steps[index(way)]


@kernel(borrows=True)
def _adopt(net: Network, trees: Forests, side: int, node: int) -> None:
    """Hang an orphan on its shallowest scanned neighbour, or else take it out of the forest."""
    depth = side * trees.level[index(node)]
    frontier = trees.frontier[index(_row(side))]
    best_depth, best_way = frontier, -1
    for way in range(len(net.ways)):
        other = side * trees.level[index(node + net.steps[index(way)])]
        if 0 < other < best_depth and net.residual[_outward_arc(net, -side, node, way)] > 0:
            best_depth, best_way = other, way
            if other < depth:
                break
    if best_depth >= depth:
        for way in range(len(net.ways)):
            child = node + net.steps[index(way)]
            if trees.parent[index(child)] == way ^ 1:
                _orphan(trees, child)
    if best_way < 0:
        trees.level[index(node)] = 0
        if net.excess[index(node)] != 0:
            _join_frontier(trees, -side, node, ROOT)
        return
    trees.level[index(node)] = side * (best_depth + 1)
    trees.parent[index(node)] = best_way
    if best_depth + 1 == frontier:
        _join_frontier(trees, side, node, best_way)
    if net.excess[index(node)] != 0:
        _drain(net, trees, side, node)


@kernel(borrows=True)
def _settle(net: Network, trees: Forests, side: int, node: int) -> None:
    """Restore `side`'s forest after flow has crossed to the other one at `node`."""
    trees.head[ORPHANS] = trees.tail[ORPHANS] = 0
    _drain(net, trees, side, node)
    while trees.head[ORPHANS] != trees.tail[ORPHANS]:
        _adopt(net, trees, side, _dequeue(trees, ORPHANS))


@kernel(borrows=True)
def _grow(net: Network, trees: Forests, side: int) -> None:
    """Scan one level of a forest."""
    row = _row(side)
    scanned = side * trees.frontier[row]
    trees.frontier[row] += 1
    end = trees.tail[row]
    while trees.head[row] != end:
        node = _dequeue(trees, row)
        if trees.level[index(node)] == scanned + side:
            _enqueue(trees, row, node)
            continue
        trees.queued[index(node)] ^= row + 1
        way = 0
        while way < len(net.ways) and trees.level[index(node)] == scanned:
            neighbour = node + net.steps[index(way)]
            other = side * trees.level[index(neighbour)]
            room = net.residual[_outward_arc(net, side, node, way)] if other <= 0 else 0
            if room > 0 and other < 0:
                _push(net, node, way, side * _supply(net, trees, side, node, room))
                _settle(net, trees, -side, neighbour)
                _settle(net, trees, side, node)
                continue
            if room > 0:
                _join_frontier(trees, side, neighbour, way ^ 1)
            way += 1


@kernel(borrows=True)
def _plant(net: Network, trees: Forests) -> None:
    """Make every unbalanced node a root. One amid its own kind counts as scanned already."""
    for node in range(net.excess.size):
        trees.level[node] = np.sign(net.excess[node])
        trees.parent[node] = ROOT if net.excess[node] != 0 else ORPHAN
    for node in range(net.padding, net.excess.size - net.padding):
        side = np.int64(trees.level[index(node)])
        exposed = False
        for way in range(len(net.ways)):
            exposed |= side * trees.level[index(node + net.steps[index(way)])] <= 0
        if exposed and side != 0:
            _join_frontier(trees, side, node, ROOT)


@kernel(borrows=True)
def solve(net: Network, trees: Forests) -> None:
    """Leave `level` positive on the smallest optimal set: all that excess can still reach."""
    trees.frontier[:] = 2
    _plant(net, trees)
    while trees.head[0] != trees.tail[0]:
        for side in (1, -1):
            _grow(net, trees, side)
