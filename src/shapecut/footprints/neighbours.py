"""Makes footprints agree with their neighbours, from their geometry alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from ..rectilinear.frames import pixel_size
from ..rectilinear.geometry import areal
from .feature import Footprint
from .party_walls import WIDEST_GAP, Pair, share_walls

SAME_POINT = 1e-6  # Pixels.
LEFT_OVER = 0.25  # A footprint that would keep less of its area is its neighbour over again.
SLIVER = 0.05  # Parts of a trimmed footprint under this share of it are dropped.


def reconcile(footprints: Sequence[Footprint]) -> list[Footprint]:
    """Give adjoining buildings one common wall, and leave no overlaps.

    Parameters
    ----------
    footprints : sequence of Footprint
        From `refine`, all in the pixels of one raster.

    Returns
    -------
    list of Footprint
        One for each, in the same order. A feature that marks the same building as another goes
        back to its rough geometry with the status ``"duplicate"``.
    """
    pairs = _neighbours(footprints)
    settled = share_walls(footprints, pairs)
    while True:
        trimmed = _without_overlaps(settled, pairs)
        strayed = [
            k
            for k, (one, given) in enumerate(zip(trimmed, footprints, strict=True))
            if one is not given and one.status == "refined" and not one.allows(one.geometry)
        ]
        if not strayed:
            return _with_common_vertices(trimmed, pairs)
        for k in strayed:  # Each goes back once, so this ends.
            settled[k] = settled[k].passed_through("unchanged")


def _neighbours(footprints: Sequence[Footprint]) -> list[Pair]:
    """Pairs of indices, in order, of polygons that may come to touch."""
    places = [
        k
        for k, one in enumerate(footprints)
        if one.status != "unsupported" and shapely.area(one.geometry)
    ]
    if not places:
        return []
    own = [footprints[k] for k in places]
    bounds = shapely.bounds([[one.geometry, one.rough] for one in own])
    reach = np.array([[WIDEST_GAP / pixel_size(one.ground) + 1] for one in own])
    low, high = bounds[..., :2].min(axis=1) - reach, bounds[..., 2:].max(axis=1) + reach
    boxes = shapely.box(*low.T, *high.T)
    first, second = np.take(places, shapely.STRtree(boxes).query(boxes)).tolist()
    return sorted((a, b) for a, b in zip(first, second, strict=True) if a < b)


def _without_overlaps(footprints: Sequence[Footprint], pairs: Sequence[Pair]) -> list[Footprint]:
    """Give each overlap to the better claim. Shapes only shrink, so one pass is enough."""
    trimmed = list(footprints)
    for pair in pairs:
        first, second = (trimmed[k] for k in pair)
        if "duplicate" in (first.status, second.status):
            continue
        contested = shapely.intersection(first.geometry, second.geometry)
        if contested.area <= SAME_POINT:
            continue
        loser, winner = sorted(pair, key=lambda k: (*_claim(trimmed[k], contested), -k))
        for own, other in ((loser, winner), (winner, loser)):
            rest = _trimmed(trimmed[own].geometry, trimmed[other].geometry)
            if rest.area >= LEFT_OVER * shapely.area(footprints[own].geometry):
                trimmed[own] = replace(trimmed[own], geometry=rest)
                break
        else:
            trimmed[loser] = trimmed[loser].passed_through("duplicate")
    return trimmed


def _claim(footprint: Footprint, contested: shapely.Geometry) -> tuple[bool, float, float]:
    """What was passed through stays as it came; then the rough shapes decide, then confidence."""
    covered = shapely.intersection(footprint.rough, contested).area / contested.area
    return footprint.status != "refined", round(covered, 2), footprint.confidence


def _trimmed(geometry: shapely.Geometry, other: shapely.Geometry) -> shapely.Geometry:
    # Unless walls in one line share their vertices first, rounding leaves spikes along them.
    geometry, other = _snapped(geometry, other)
    parts = shapely.get_parts(areal(geometry - other))
    cut_off = (shapely.area(parts) < SLIVER * geometry.area) & shapely.dwithin(
        parts, other, SAME_POINT
    )
    return areal(shapely.union_all(parts[~cut_off]))


def _snapped(first: shapely.Geometry, second: shapely.Geometry) -> tuple[shapely.Geometry, ...]:
    second = areal(shapely.snap(second, first, SAME_POINT))
    return areal(shapely.snap(first, second, SAME_POINT)), second


def _with_common_vertices(footprints: list[Footprint], pairs: Sequence[Pair]) -> list[Footprint]:
    """Give touching walls the very same vertices, so that no change of coordinates parts them."""
    for pair in pairs:
        geometries = [footprints[k].geometry for k in pair if footprints[k].status != "duplicate"]
        if len(geometries) == 2 and shapely.dwithin(*geometries, SAME_POINT):
            for k, geometry in zip(pair, _snapped(*geometries), strict=True):
                footprints[k] = replace(footprints[k], geometry=geometry)
    return footprints
