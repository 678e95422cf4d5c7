"""Small operations on Shapely polygons."""

import math

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from ..grid.neighbours import Window
from ..image import windows
from .walls import Ring


def rectilinearity(polygon: shapely.Geometry, axes: NDArray[np.float64]) -> float:
    """The l2 perimeter over the l1, along the two (x, y) unit steps that are columns of `axes`."""
    if polygon.is_empty:
        return 0.0
    sides = np.concatenate([np.diff(ring, axis=0) for ring in rings_of(polygon)[0]])
    along, across = np.abs(np.linalg.inv(axes) @ sides.T)
    return min(float(np.hypot(along, across).sum() / (along + across).sum()), 1.0)


def rotation(angle: float) -> NDArray[np.float64]:
    """The matrix that turns (x, y) by `angle` radians from x towards y."""
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def displayed_degrees(angle: float) -> float:
    """Turn a wall's `angle`, as `rotation` takes it, into degrees anticlockwise in [-45, 45)."""
    return (45 - math.degrees(angle)) % 90 - 45


def mapped(geometry: shapely.Geometry, matrix: NDArray) -> shapely.Geometry:
    """Apply a matrix to every (x, y) of a geometry."""
    return shapely.transform(geometry, lambda xy: xy @ matrix.T)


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


def rings_of(polygon: shapely.Geometry) -> tuple[list[NDArray[np.float64]], list[bool]]:
    """Closed rings as (n, 2) corners, each shell before its holes, and which are holes."""
    rings, part = shapely.get_rings(shapely.get_parts(polygon), return_index=True)
    return [shapely.get_coordinates(ring) for ring in rings], (
        np.diff(part, prepend=-1) == 0
    ).tolist()


def assembled(rings: list[Ring], is_hole: list[bool]) -> shapely.Geometry:
    """Build a valid polygon from rings in the order of `rings_of`."""
    parts: list[shapely.Geometry] = []
    for ring, hole in zip(rings, is_hole, strict=True):
        shape = areal(shapely.Polygon([(wall.start.real, wall.start.imag) for wall in ring]))
        parts.append(areal(parts.pop() - shape) if hole else shape)
    return parts[0] if len(parts) == 1 else areal(shapely.union_all(parts))


def window_around(geometry: shapely.Geometry, margin: ArrayLike = 0.0) -> Window:
    """The pixels that a geometry touches, and `margin` more along (rows, columns)."""
    low, high = np.reshape(geometry.bounds, (2, 2))[:, ::-1]
    return windows.between(np.floor(low - margin), np.ceil(high + margin))
