"""Puts the facing walls of adjoining buildings on one line. Lengths are in metres."""

import cmath
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray

from ..rectilinear.frames import pixel_size
from ..rectilinear.geometry import assembled, mapped, rings_of
from ..rectilinear.walls import Wall, join
from .feature import Footprint

Pair = tuple[int, int]
WallKey = tuple[int, int]  # A building, and one of its walls.
Item = TypeVar("Item", bound=Hashable)

# Facing walls are one wall if the gap is too narrow to see or to walk through. Where the rough
# outlines all but touch, a wider gap is closed too.
NARROW_GAP, NARROW_PIXELS = 0.25, 1.0
WIDER, WIDEST_GAP = 3.5, 1.5
DEEPEST_OVERLAP = 2.5
FACING = math.radians(5)  # Walls or houses that differ by more than this do not run together.
ALONGSIDE = 0.3  # The share of the shorter wall that must lie beside the other.
LONGEST_ROW = 200  # Houses aligned as one. The limit keeps the time linear.
IN_LINE = 1e-7  # A vertex this near the line through its neighbours is no corner.
FLUSH_PIXELS = 1.0  # Fronts that step by less than this from house to house are one line.


class Building:
    """A refined footprint's walls on the ground, with the inside on their left."""

    def __init__(self, footprint: Footprint, ground: NDArray[np.float64]) -> None:
        self.footprint, self.ground, self.angle = footprint, ground, footprint.angle
        polygon = shapely.orient_polygons(mapped(footprint.geometry, ground))
        rings, self.is_hole = rings_of(polygon)
        self.centre, self.area = complex(*polygon.centroid.coords[0]), polygon.area
        corners = [(ring @ [1, 1j]).tolist() for ring in rings]
        sides = [
            [Wall(a, b, True) for a, b in itertools.pairwise(ring) if a != b] for ring in corners
        ]
        self.walls, self.counts = [wall for ring in sides for wall in ring], list(map(len, sides))

    def turn_to(self, angle: float) -> None:
        turn, centre = cmath.rect(1, _between(angle, self.angle)), self.centre
        self.walls = [
            Wall(centre + (start - centre) * turn, centre + (end - centre) * turn, square)
            for start, end, square in self.walls
        ]

    def rebuilt(self) -> Footprint:
        """The footprint with its walls where they now are, unless that takes it too far."""
        walls = iter(self.walls)
        rings = [join(list(itertools.islice(walls, count))) for count in self.counts]
        polygon = assembled(rings, self.is_hole).simplify(IN_LINE)
        geometry = mapped(polygon, np.linalg.inv(self.ground))
        whole = geometry.area > shapely.area(self.footprint.geometry) / 2
        if whole and geometry.is_valid and self.footprint.allows(geometry):
            return replace(self.footprint, geometry=geometry)
        return self.footprint


def share_walls(footprints: Sequence[Footprint], pairs: Sequence[Pair]) -> list[Footprint]:
    """Move the walls of those among `pairs` of refined footprints that adjoin."""
    gaps = {
        (a, b): gap
        for a, b in pairs
        if footprints[a].status == footprints[b].status == "refined"
        and (gap := _closable_gap(footprints[a], footprints[b]))
    }
    blocks = _groups(gaps)
    block_of = {k: block[0] for block in blocks for k in block}
    gaps_in: dict[int, dict[Pair, float]] = defaultdict(dict)
    for pair, gap in gaps.items():
        gaps_in[block_of[pair[0]]][pair] = gap
    shared = list(footprints)
    for block in blocks:
        buildings = {k: Building(footprints[k], footprints[block[0]].ground) for k in block}
        for k in _align(buildings, gaps_in[block[0]]):
            shared[k] = buildings[k].rebuilt()
    return shared


def _closable_gap(first: Footprint, second: Footprint) -> float | None:
    """The widest gap to close between two footprints, or None if they are farther apart."""
    pixel = pixel_size(first.ground)
    gap = min(max(NARROW_GAP, NARROW_PIXELS * pixel), WIDEST_GAP)
    outlines = math.isfinite(first.max_deviation) and math.isfinite(second.max_deviation)
    if outlines and shapely.dwithin(first.rough, second.rough, gap / pixel):
        gap = min(WIDER * gap, WIDEST_GAP)
    return gap if shapely.dwithin(first.geometry, second.geometry, gap / pixel) else None


def _align(buildings: dict[int, Building], gaps: dict[Pair, float]) -> set[int]:
    """Turn the houses of each row alike and merge their lines; tell which buildings moved."""
    party = [link for pair, gap in gaps.items() for link in _party_walls(buildings, pair, gap)]
    adjoining = list(dict.fromkeys((a, b) for (a, _), (b, _) in party))

    def one_row(row: list[int]) -> bool:
        turns = [_between(buildings[k].angle, buildings[row[0]].angle) for k in row]
        return max(turns) - min(turns) <= FACING

    for row in _groups(adjoining, one_row):
        mean = cmath.phase(sum(cmath.rect(buildings[k].area, 4 * buildings[k].angle) for k in row))
        for k in row:
            buildings[k].turn_to(mean / 4)
    _merge_lines(buildings, party, DEEPEST_OVERLAP)
    flush = FLUSH_PIXELS * pixel_size(next(iter(buildings.values())).ground)
    taken = {key for link in party for key in link}
    fronts = [link for link in _fronts(buildings, party, flush) if taken.isdisjoint(link)]
    _merge_lines(buildings, fronts, flush)
    return {k for pair in adjoining for k in pair}


def _party_walls(
    buildings: dict[int, Building], pair: Pair, gap: float
) -> Iterator[tuple[WallKey, WallKey]]:
    first, second = (buildings[k] for k in pair)
    deepest = min(DEEPEST_OVERLAP, math.sqrt(min(first.area, second.area)) / 2)
    others = [(other, other.direction, other.length) for other in second.walls]
    for i, wall in enumerate(first.walls):
        direction, length = wall.direction, wall.length
        for j, (other, other_direction, other_length) in enumerate(others):
            if (other_direction / direction).real > -math.cos(FACING):
                continue
            start, end = ((point - wall.start) / direction for point in (other.end, other.start))
            low, high = max(start.real, 0), min(end.real, length)
            if high - low < ALONGSIDE * min(length, other_length):
                continue
            share = ((low + high) / 2 - start.real) / (end.real - start.real)
            if -gap <= (start + share * (end - start)).imag <= deepest:
                yield (pair[0], i), (pair[1], j)


def _fronts(
    buildings: dict[int, Building], party: list[tuple[WallKey, WallKey]], flush: float
) -> Iterator[tuple[WallKey, WallKey]]:
    """Walls that carry on from one house to the next across the end of a party wall."""
    for (a, i), (b, j) in party:
        first, second = buildings[a].walls, buildings[b].walls
        for step in (1, -1):
            m, n = (i + step) % len(first), (j - step) % len(second)
            parallel = abs(first[m].direction - second[n].direction) < 1e-6
            if parallel and abs(first[m].foot(second[n].middle) - second[n].middle) < flush:
                yield (a, m), (b, n)


def _merge_lines(
    buildings: dict[int, Building], links: list[tuple[WallKey, WallKey]], reach: float
) -> None:
    """Put linked walls on common lines, as long as none has to move by more than `reach`."""

    def within_reach(keys: list[WallKey]) -> bool:
        walls = [buildings[k].walls[i] for k, i in keys]
        line = _common_line(walls)
        return all(abs(line.foot(wall.middle) - wall.middle) <= reach for wall in walls)

    for keys in _groups(links, within_reach):
        line = _common_line([buildings[k].walls[i] for k, i in keys])
        for k, i in keys:
            wall = buildings[k].walls[i]
            buildings[k].walls[i] = Wall(line.foot(wall.start), line.foot(wall.end), True)


def _common_line(walls: list[Wall]) -> Wall:
    centre = sum(wall.middle * wall.length for wall in walls) / sum(wall.length for wall in walls)
    direction = cmath.sqrt(sum(wall.direction**2 * wall.length for wall in walls))
    return Wall(centre, centre + direction, True)


def _between(angle: float, other: float) -> float:
    """The smallest turn from `other` to `angle`, quarter turns aside."""
    return math.remainder(angle - other, math.pi / 2)


def _groups(
    links: Iterable[tuple[Item, Item]], acceptable: Callable[[list[Item]], bool] | None = None
) -> list[list[Item]]:
    """Merge linked items into groups of two or more, skipping links that give a bad group."""
    group_of: dict[Item, list[Item]] = {}
    for link in links:
        small, large = sorted((group_of.setdefault(item, [item]) for item in link), key=len)
        if small is large:
            continue
        if acceptable is None or (len(large) < LONGEST_ROW and acceptable(large + small)):
            large += small
            group_of.update(dict.fromkeys(small, large))
    return [group for item, group in group_of.items() if len(group) > 1 and group[0] == item]
