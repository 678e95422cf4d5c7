"""Moves walls onto the picture's edges, square wherever it allows. Lengths are in cells."""

import cmath

import numpy as np

from .profiles import DEPTH, Edge, Probe
from .walls import Ring, Wall, join, straight_runs, without_kinks

REACH = 1.5  # How far off the cut may have left a wall.
FINEST_PIXELS = 0.5  # The step between samples in the last pass.
MAX_PASSES = 7
# A wall leaves the square, or bends, only where its edge is clean and departs by more than both
# so many pixels and such a share of its length.
SLANT_PIXELS, SLANT_SHARE = 3.0, 0.015
BOW_PIXELS, BOW_SHARE = 1.0, 0.01
KINK = 0.7  # A bend that shrinks to this share of the least that is made is straightened again.
STAIR_REACH = 2.0  # The l1 cut follows a slight slant in steps that stray this far from it.
# A slant that only the cut vouches for must rise this much; on a faint edge, by this angle too.
LEAST_RISE, FAINT_SLANT = 2.0, 0.15
NEARLY_SQUARE = 0.06  # Radians. Walls this near an axis have a say in where the axes lie.
STIFFNESS = 0.1  # Against turning the axes on the word of a few faint pieces.


def snap(probe: Probe, rings: list[Ring]) -> tuple[list[Ring], float]:
    """Fit rings of walls to the edges. Also give the angle by which their axes left the grid's."""
    pixel, finest = probe.pixel, FINEST_PIXELS * probe.pixel
    step, turn = max(REACH / DEPTH, finest), 0.0
    rings = [_without_stairs(probe, ring, step) for ring in rings]
    for _ in range(MAX_PASSES):
        walls = [wall for ring in rings for wall in ring]
        if not walls:
            break
        edges = probe.edges(walls, step)
        turn += _common_tilt(walls, edges, turn, pixel)
        pairs = zip(walls, edges, strict=True)
        moved = [[_moved(*next(pairs), turn, pixel, step) for _ in ring] for ring in rings]
        joined = [join([wall for parts in ring for wall in parts]) for ring in moved]
        rings = [without_kinks(ring, KINK * max(BOW_PIXELS * pixel, 2 * step)) for ring in joined]
        bent = any(len(parts) > 1 for ring in moved for parts in ring)
        if step < 1.5 * finest and not bent and rings == joined:
            break
        step = max(step / 3, finest)
    return rings, turn


def _without_stairs(probe: Probe, ring: Ring, step: float) -> Ring:
    """Replace each staircase by one slanted wall, if the picture shows one straight edge there."""
    stairs = [run for run in straight_runs(ring, STAIR_REACH) if run[1].length > STAIR_REACH]
    if not stairs:
        return ring
    edges = probe.edges([slant for _, slant in stairs], step)
    walls = dict(enumerate(ring))
    for (run, slant), edge in zip(stairs, edges, strict=True):
        if edge.clean and not _is_bent(edge, slant, probe.pixel, step):
            walls[run[0]] = slant
            for k in run[1:]:
                del walls[k]
    return ring if len(walls) == len(ring) else join(list(walls.values())) or ring


def _is_slant(tilt: float, wall: Wall, pixel: float) -> bool:
    return abs(tilt) > max(SLANT_PIXELS * pixel / wall.length, SLANT_SHARE)


def _is_bent(edge: Edge, wall: Wall, pixel: float, step: float) -> bool:
    least = max(BOW_PIXELS * pixel, BOW_SHARE * wall.length, 2 * step)
    return abs(edge.bow) * (wall.length / 2) ** 2 > least


def _to_axis(wall: Wall, turn: float) -> float:
    """The smallest turn that lays a wall along one of the axes."""
    return cmath.phase((cmath.rect(1, turn) / wall.direction) ** 4) / 4


def _common_tilt(walls: list[Wall], edges: list[Edge], turn: float, pixel: float) -> float:
    """The mean tilt from the axes of the edges that agree with their weighted median."""
    votes = [
        (edge.tilt - _to_axis(wall, turn), edge.weight, wall)
        for wall, edge in zip(walls, edges, strict=True)
        if abs(_to_axis(wall, turn)) < NEARLY_SQUARE
    ]
    if not votes:
        return 0.0
    votes.sort(key=lambda vote: vote[0])
    running = np.cumsum([weight for _, weight, _ in votes])
    median = votes[int(np.searchsorted(running, running[-1] / 2))][0]
    agreeing = [(t, weight) for t, weight, wall in votes if not _is_slant(t - median, wall, pixel)]
    doubt = STIFFNESS * sum((wall.length / 2) ** 3 for wall in walls) / len(walls)
    return sum(t * weight for t, weight in agreeing) / (sum(w for _, w in agreeing) + doubt)


def _moved(wall: Wall, edge: Edge, turn: float, pixel: float, step: float) -> list[Wall]:
    """The wall on its edge: square if it can be, else slanted, and in two if the edge bends."""
    half, direction = wall.length / 2, wall.direction
    bend = edge.bow * half**2

    def point(along: float, across: float) -> complex:
        return wall.middle + direction * complex(along, across)

    if edge.clean and _is_bent(edge, wall, pixel, step):
        start, end = (point(t, edge.middle + edge.tilt * t + bend) for t in (-half, half))
        return [Wall(start, point(0, edge.middle), False), Wall(point(0, edge.middle), end, False)]
    to_axis = _to_axis(wall, turn)
    least = max(LEAST_RISE, SLANT_PIXELS * pixel, edge.faint * FAINT_SLANT * wall.length)
    if edge.clean and _is_slant(edge.tilt - to_axis, wall, pixel):
        centre, tilt, square = point(0, edge.middle + bend / 3), edge.tilt, False
    elif wall.square or edge.clean or abs(to_axis) * wall.length < least:
        centre, tilt, square = point(0, edge.offset), to_axis, True
    else:
        centre, tilt, square = point(0, edge.offset), 0.0, False
    reach = direction * cmath.rect(half, tilt)
    return [Wall(centre - reach, centre + reach, square)]
