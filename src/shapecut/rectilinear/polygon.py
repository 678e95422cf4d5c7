"""From a mask in an object's own frame to a valid polygon with few vertices."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture
from ..image.polygons import trace
from .snap import snap
from .view import Mask, View
from .walls import Ring, straighten, without_steps

# What a wall must save in squared cells of error, summed along the outline, to be worth having.
WALL_COST, SLANTED_COST = 3.0, 15.0
UNSEEN_WEIGHT = 0.2  # Where the cut had no edge to follow, its path says little.
LOWEST_STEP, LOWEST_STEP_PIXELS = 1.0, 1.5  # Cells, pixels: a lower step in a wall is noise.
MIN_OVERLAP = 0.6  # A polygon that covers less of its mask has lost its way.


class Fit(NamedTuple):
    polygon: shapely.Geometry
    """In the image's (x, y)."""
    turn: float
    """Radians from the grid's x axis, towards its y axis, to the walls'."""
    rectilinearity: float


def fit_polygon(picture: Picture, view: View, mask: Mask) -> Fit:
    """Outline a mask with straight walls on the picture's own edges, keeping holes and parts."""
    traced = trace(mask)
    weight = UNSEEN_WEIGHT + np.minimum(2 * blur(view.strength.sum(axis=0), 1.0), 1)
    outlines, is_hole = _rings_of(traced)
    rings = [_walls_of(outline, weight) for outline in outlines]
    rings, turn = snap(picture, view, rings)
    lowest = max(LOWEST_STEP, LOWEST_STEP_PIXELS / view.frame.steps.min())
    polygon = _assembled([without_steps(ring, lowest) for ring in rings], is_hole)
    if not _resembles(polygon, traced):
        polygon, turn = traced, 0.0
    return Fit(to_image(polygon, view.frame), turn, rectilinearity(polygon, turn))


def rectilinearity(polygon: shapely.Geometry, turn: float = 0.0) -> float:
    """The l2 perimeter over the l1 perimeter, with the l1 axes at `turn` radians from x to y."""
    sides = np.concatenate([np.diff(ring @ [1, 1j]) for ring in _rings_of(polygon)[0]])
    sides *= np.exp(-1j * turn)
    return min(float(np.abs(sides).sum() / (np.abs(sides.real) + np.abs(sides.imag)).sum()), 1.0)


def to_image(polygon: shapely.Geometry, frame: Frame) -> shapely.Geometry:
    """Carry a polygon from the (x, y) of a grid's cell corners to those of the image's pixels."""
    return shapely.transform(polygon, lambda xy: frame.to_image(xy[:, ::-1] - 0.5)[:, ::-1] + 0.5)


def areal(geometry: shapely.Geometry) -> shapely.Geometry:
    """Give the valid polygon or multipolygon that a geometry encloses, without lines or points."""
    if geometry.geom_type in ("Polygon", "MultiPolygon") and geometry.is_valid:
        return geometry
    parts = shapely.get_parts(shapely.get_parts(geometry))
    polygons = parts[shapely.get_type_id(parts) == shapely.GeometryType.POLYGON]
    whole = shapely.union_all(
        shapely.make_valid(polygons, method="structure", keep_collapsed=False)
    )
    return whole if whole.area else shapely.Polygon()


def _rings_of(polygon: shapely.Geometry) -> tuple[list[NDArray[np.float64]], list[bool]]:
    """Closed rings as (n, 2) corners, each shell before its holes, and which are holes."""
    rings, part = shapely.get_rings(shapely.get_parts(polygon), return_index=True)
    return [shapely.get_coordinates(ring) for ring in rings], (
        np.diff(part, prepend=-1) == 0
    ).tolist()


def _walls_of(outline: NDArray[np.float64], weight: NDArray[np.float32]) -> Ring:
    # A small ring has little error to save, and would be left with no walls at all.
    for thrift in (1, 0.1, 0.001):
        if ring := straighten(outline[:-1], weight, thrift * WALL_COST, thrift * SLANTED_COST):
            break
    return ring


def _assembled(rings: list[Ring], is_hole: list[bool]) -> shapely.Geometry:
    parts: list[shapely.Geometry] = []
    for ring, hole in zip(rings, is_hole, strict=True):
        shape = areal(shapely.Polygon([(wall.start.real, wall.start.imag) for wall in ring]))
        parts.append(areal(parts.pop() - shape) if hole else shape)
    return parts[0] if len(parts) == 1 else areal(shapely.union_all(parts))


def _resembles(polygon: shapely.Geometry, traced: shapely.Geometry) -> bool:
    return bool(MIN_OVERLAP * traced.area < polygon.area < traced.area / MIN_OVERLAP**2)
