"""Rings of straight walls, and the corners where they meet. Points are complex: x + iy."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._partition import ALONG_X, SLANTED, partition, running_moments

# Lines that cross at less than this sine meet too far off for their crossing to be a corner.
_SHALLOW = 0.35
_SAME_POINT = 1e-6
_LONGEST_RUN = 15  # Walls. A slant of more steps than this is steep enough to have been found.
_STUB = 2.0  # Cells. The grid blunts every sharp corner by about this much.


class Wall(NamedTuple):
    """A straight stretch of outline. A square wall runs along one of the object's two axes."""

    start: complex
    end: complex
    square: bool

    @property
    def length(self) -> float:
        return abs(self.end - self.start)

    @property
    def direction(self) -> complex:
        span = self.end - self.start
        return span / abs(span)

    @property
    def middle(self) -> complex:
        return (self.start + self.end) / 2

    def foot(self, point: complex) -> complex:
        """The nearest point to `point` on the wall's line."""
        span = self.end - self.start
        return self.start + span * ((point - self.start) / span).real


Ring = list[Wall]


def straighten(
    corners: NDArray[np.float64], weight: NDArray[np.float32], cost: float, slanted_cost: float
) -> Ring:
    """Replace a traced ring by few walls, each of which must save its cost in squared error.

    `weight` says how much the outline's position is to be believed in each cell.
    """
    sums = running_moments(corners, weight)
    # A ring has no natural start, but a break far from an arbitrary one is a true corner.
    trial = partition(sums, 0, cost, slanted_cost)
    origin = int(trial[len(trial) // 2, 0]) % len(corners)
    points = (corners[:, 0] + 1j * corners[:, 1]).tolist() * 2 + [complex(*corners[0])]
    ring = []
    for first, last, kind in partition(sums, origin, cost, slanted_cost).tolist():
        total, x, y, xx, yy, xy, *_ = (sums[last] - sums[first]).tolist()
        centre = complex(x, y) / total
        if kind == SLANTED:
            direction = (complex(xx - yy, 2 * xy) - total * centre**2) ** 0.5
        else:
            direction = 1 if kind == ALONG_X else 1j
        if direction:
            line = Wall(centre, centre + direction, kind != SLANTED)
            ring.append(Wall(line.foot(points[first]), line.foot(points[last]), line.square))
    return join(ring)


def join(ring: Ring) -> Ring:
    """Extend or trim walls until each ends where the next starts.

    Parallel neighbours get a step between them, and a wall that its neighbours overrun is
    dropped. The ring comes back empty if too little is left to enclose anything.
    """
    ring = [wall for wall in ring if wall.length > _SAME_POINT]
    while len(ring) >= 3:
        joints = [_joint(ring[k - 1], wall) for k, wall in enumerate(ring)]
        ends = [end for end, _ in joints[1:] + joints[:1]]
        starts = [start for _, start in joints]
        spans = [((b - a) / w.direction).real for a, b, w in zip(starts, ends, ring, strict=True)]
        if min(spans) <= _SAME_POINT:
            del ring[spans.index(min(spans))]
            continue
        joined = []
        for (before, start), end, wall in zip(joints, ends, ring, strict=True):
            if abs(start - before) > _SAME_POINT:
                joined.append(Wall(before, start, True))
            joined.append(Wall(start, end, wall.square))
        return joined
    return []


def _joint(first: Wall, second: Wall) -> tuple[complex, complex]:
    """Where `first` ends and `second` starts: one point, unless a step must join them."""
    sine = (second.direction / first.direction).imag
    if abs(sine) >= _SHALLOW:
        height = ((second.start - first.start) / first.direction).imag
        corner = second.start - second.direction * height / sine
        return corner, corner
    between = (first.end + second.start) / 2
    if first.square and second.square:
        return first.foot(between), second.foot(between)
    if first.square or second.square:
        between = (first if first.square else second).foot(between)
    return between, between


def without_steps(ring: Ring, height: float) -> Ring:
    """Merge square walls that run the same way and are joined by a step lower than `height`."""
    while len(ring) > 4:
        steps = [
            (ring[k - 1].length, k)
            for k, after in enumerate(ring)
            if ring[k - 2].square
            and after.square
            and (after.direction / ring[k - 2].direction).real > 0.5
            and ring[k - 1].length < height
        ]
        if not steps:
            break
        at = min(steps)[1]
        before, _, after, *rest = [ring[(at - 2 + k) % len(ring)] for k in range(len(ring))]
        share = after.length / (before.length + after.length)
        shift = (after.start - before.foot(after.start)) * share
        ring = join([Wall(before.start + shift, before.foot(after.end) + shift, True), *rest])
    return ring


def without_kinks(ring: Ring, tolerance: float) -> Ring:
    """Beside slanted walls, drop stubs and the vertices within `tolerance` of a straight line."""
    stub = max(2 * tolerance, _STUB)
    while len(ring) > 3:
        for k in range(len(ring)):
            first, second, third = ring[k - 2], ring[k - 1], ring[k]
            if first.square and second.square and third.square:
                continue
            rest = [ring[(k + 1 + step) % len(ring)] for step in range(len(ring) - 3)]
            chord = Wall(first.start, second.end, False)
            if second.length < stub:
                simpler = join([first, third, *rest])
            elif (
                not (first.square and second.square)
                and min(first.length, chord.length) >= stub
                and abs(chord.foot(first.end) - first.end) < tolerance
            ):
                simpler = join([chord, third, *rest])
            else:
                continue
            if 3 <= len(simpler) < len(ring):
                ring = simpler
                break
        else:
            break
    return ring


def straight_runs(ring: Ring, tolerance: float) -> Iterator[tuple[list[int], Wall]]:
    """Find the longest runs of walls that stay near one line, each with that line as a wall."""
    taken: set[int] = set()
    # Starting after the sharpest turn between long walls, no run is met halfway.
    origin = max(range(len(ring)), key=lambda k: _corner_size(ring[k - 1], ring[k]), default=0)
    order = [(origin + k) % len(ring) for k in range(len(ring))]
    for at, first in enumerate(order):
        for end in range(min(len(order), at + _LONGEST_RUN), at + 1, -1):
            last = order[end - 1]
            if first in taken or abs(ring[last].direction - ring[first].direction) > _SHALLOW:
                continue
            walls = [ring[k] for k in order[at:end]]
            if abs(walls[-1].middle - walls[0].middle) < tolerance:
                continue
            line = Wall(walls[0].middle, walls[-1].middle, False)
            if all(
                abs(line.foot(p) - p) < tolerance for wall in walls for p in (wall.start, wall.end)
            ):
                taken.update(order[at:end])
                yield (
                    order[at:end],
                    Wall(line.foot(walls[0].start), line.foot(walls[-1].end), False),
                )


def _corner_size(first: Wall, second: Wall) -> float:
    return min(first.length, second.length) * abs(second.direction - first.direction)
