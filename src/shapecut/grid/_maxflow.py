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

signed: Any = np.int64  # Numba's `int` would leave a byte unsigned.
_step = kernel(inline=True, borrows=True)


class Network(NamedTuple):
    """The edges and the flow on them."""

    residual: NDArray[Any]
    excess: NDArray[Any]
    steps: NDArray[np.int64]
    ways: tuple[int, ...]
    padding: int


class Forests(NamedTuple):
    """The search trees. Each row of `queues` is a ring from `head` to `tail`.

    `loose` lists the nodes that have lost their path to a root. `bucket` heads a linked list of
    them for each depth; node 0 is padding, and ends a list.
    """

    level: NDArray[np.int32]
    parent: NDArray[np.uint8]
    queued: NDArray[np.uint8]
    queues: NDArray[np.int32]
    head: NDArray[np.int64]
    tail: NDArray[np.int64]
    frontier: NDArray[np.int64]
    loose: NDArray[np.int32]
    bucket: NDArray[np.int32]
    next_in_bucket: NDArray[np.int32]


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
                capacity = signed(weight[plane, row, col] * scale + 0.5)
                forward[plane, row, col] = backward[plane, row, col] = capacity


@kernel(borrows=True)
def quantise_gains(
    gain: NDArray[Any], scale: float, limit: float, before: NDArray[Any], after: NDArray[Any]
) -> int:
    """Fill `after`, and count where it differs from `before`. Negative if a gain is NaN."""
    changes, usable = 0, True
    for node in range(gain.size):
        usable &= gain[node] == gain[node]
        after[node] = signed(np.rint(min(max(gain[node] * scale, -limit), limit)))
        changes += after[node] != before[node]
    return changes if usable else -1


@_step
def _arc(net: Network, node: int, way: int) -> np.uint64:
    return index(node * len(net.ways) + way)


@_step
def _outward_arc(net: Network, side: int, node: int, way: int) -> np.uint64:
    """The arc that must have room for `side`'s forest to grow from `node` along `way`."""
    if side > 0:
        return _arc(net, node, way)
    return _arc(net, node + net.steps[index(way)], way ^ 1)


@_step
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


@_step
def _row(side: int) -> int:
    return (1 - side) >> 1


@_step
def _enqueue(trees: Forests, row: int, node: int) -> None:
    tail = trees.tail[index(row)]
    trees.queues[index(row), index(tail)] = node
    trees.tail[index(row)] = tail + 1 if tail + 1 < trees.queues.shape[1] else 0


@_step
def _dequeue(trees: Forests, row: int) -> int:
    head = trees.head[index(row)]
    trees.head[index(row)] = head + 1 if head + 1 < trees.queues.shape[1] else 0
    return signed(trees.queues[index(row), index(head)])


@_step
def _join_frontier(trees: Forests, side: int, node: int, parent: int) -> None:
    row = _row(side)
    trees.level[index(node)] = side * trees.frontier[index(row)]
    trees.parent[index(node)] = parent
    if not trees.queued[index(node)] & (row + 1):
        trees.queued[index(node)] |= row + 1
        _enqueue(trees, row, node)


@_step
def _orphan(trees: Forests, node: int) -> None:
    trees.parent[index(node)] = ORPHAN
    _enqueue(trees, ORPHANS, node)


@_step
def _supply(net: Network, trees: Forests, side: int, node: int, wanted: int) -> int:
    """How much of `wanted` the root can deliver to `node`. Overdrawing it need never end."""
    while trees.parent[index(node)] != ROOT:
        way = signed(trees.parent[index(node)])
        wanted = min(wanted, net.residual[_outward_arc(net, -side, node, way)])
        node += net.steps[index(way)]
    return min(wanted, side * net.excess[index(node)])


@_step
def _drain(net: Network, trees: Forests, side: int, node: int) -> None:
    """Pass `node`'s debt (excess of the wrong sign) to its root. What sticks stays on orphans."""
    while True:
        way = signed(trees.parent[index(node)])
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


@_step
def _find_parent(net: Network, trees: Forests, side: int, node: int, below: int) -> int:
    """Point `node` at its shallowest possible parent of depth under `below`; give that depth."""
    for way in range(len(net.ways)):
        depth = side * trees.level[index(node + net.steps[index(way)])]
        if 0 < depth < below and net.residual[_outward_arc(net, -side, node, way)] > 0:
            below = depth
            trees.parent[index(node)] = way
    return below


@_step
def _shed(net: Network, trees: Forests, side: int) -> int:
    """Rehang the orphans that can keep their depth, and list the rest with their subtrees."""
    count = 0
    while trees.head[ORPHANS] != trees.tail[ORPHANS]:
        node = _dequeue(trees, ORPHANS)
        depth = side * trees.level[index(node)]
        if _find_parent(net, trees, side, node, depth) < depth:
            if net.excess[index(node)] != 0:
                _drain(net, trees, side, node)
            continue
        trees.level[index(node)] = 0
        trees.loose[index(count)] = node
        count += 1
        for way in range(len(net.ways)):
            child = node + net.steps[index(way)]
            if trees.parent[index(child)] == way ^ 1:
                _orphan(trees, child)
    return count


@_step
def _attach(trees: Forests, side: int, node: int, depth: int, parent: int) -> None:
    if depth == trees.frontier[index(_row(side))]:
        _join_frontier(trees, side, node, parent)
    else:
        trees.level[index(node)], trees.parent[index(node)] = side * depth, parent
        _enqueue(trees, ORPHANS, node)


@_step
def _regrow(net: Network, trees: Forests, side: int, count: int) -> None:
    """Grow the forest back over the loose nodes, shallowest first, so that each moves once."""
    frontier = trees.frontier[index(_row(side))]
    depth, deepest = frontier, 0
    for place in range(count):
        node = signed(trees.loose[place])
        above = _find_parent(net, trees, side, node, frontier)
        if above < frontier:
            trees.next_in_bucket[index(node)] = trees.bucket[index(above)]
            trees.bucket[index(above)] = node
            depth, deepest = min(depth, above), max(deepest, above)
    trees.head[ORPHANS] = trees.tail[ORPHANS] = 0  # The ring now holds the nodes at `depth`.
    while depth <= deepest or trees.head[ORPHANS] != trees.tail[ORPHANS]:
        end = trees.tail[ORPHANS]
        node, trees.bucket[index(depth)] = signed(trees.bucket[index(depth)]), 0
        while node:
            if trees.level[index(node)] == 0:
                _attach(trees, side, node, depth + 1, trees.parent[index(node)])
            node = signed(trees.next_in_bucket[index(node)])
        while trees.head[ORPHANS] != end:
            node = _dequeue(trees, ORPHANS)
            for way in range(len(net.ways)):
                child = node + net.steps[index(way)]
                if (
                    not trees.level[index(child)]
                    and net.residual[_outward_arc(net, side, node, way)]
                ):
                    _attach(trees, side, child, depth + 1, way ^ 1)
        depth += 1


@kernel(borrows=True)
def _settle(net: Network, trees: Forests, side: int, node: int) -> None:
    """Restore `side`'s forest after flow has crossed to the other one at `node`."""
    trees.head[ORPHANS] = trees.tail[ORPHANS] = 0
    _drain(net, trees, side, node)
    while trees.head[ORPHANS] != trees.tail[ORPHANS]:
        count = _shed(net, trees, side)
        _regrow(net, trees, side, count)
        for place in range(count):
            node = signed(trees.loose[place])
            if net.excess[index(node)] != 0 and trees.level[index(node)] != 0:
                _drain(net, trees, side, node)
            elif net.excess[index(node)] != 0:  # Cut off with its debt: a root for the other side.
                _join_frontier(trees, -side, node, ROOT)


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
def plant(net: Network, trees: Forests) -> None:
    """Make every unbalanced node a root. One amid its own kind counts as scanned already."""
    trees.frontier[:], trees.head[:], trees.tail[:], trees.queued[:] = 2, 0, 0, 0
    for node in range(net.excess.size):
        trees.level[node] = np.sign(net.excess[node])
        trees.parent[node] = ROOT if net.excess[node] != 0 else ORPHAN
    for node in range(net.padding, net.excess.size - net.padding):
        side = signed(trees.level[index(node)])
        exposed = False
        for way in range(len(net.ways)):
            exposed |= side * trees.level[index(node + net.steps[index(way)])] <= 0
        if exposed and side != 0:
            _join_frontier(trees, side, node, ROOT)


@kernel(borrows=True)
def amend(net: Network, trees: Forests, before: NDArray[Any], after: NDArray[Any]) -> None:
    """Change a few gains, one at a time, and mend the last cut's forests around each."""
    for place in range(after.size):
        if after[place] != before[place]:
            node = place + net.padding
            net.excess[node] += after[place] - before[place]
            side, sign = signed(np.sign(trees.level[node])), signed(np.sign(net.excess[node]))
            if side == 0:
                _join_frontier(trees, sign, node, ROOT)
            elif side == sign:
                trees.parent[node] = ROOT
            else:
                _settle(net, trees, side, node)


@kernel(borrows=True)
def solve(net: Network, trees: Forests) -> bool:
    """Leave `level` positive on the smallest optimal set: all that excess can still reach.

    False if the depths have outgrown `bucket`, and the forests must be planted anew.
    """
    side = 1
    while trees.head[0] != trees.tail[0]:
        if trees.frontier[_row(side)] + 1 >= trees.bucket.size:
            return False
        _grow(net, trees, side)
        side = -side
    return True
