"""Prompts and outlines as the vertices that napari's layers take."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

import shapecut

Vertices = NDArray[np.float64]

# Of a traced outline's length. Stairs this small cannot be seen with the object in view, and
# napari's time to draw a shape follows its vertices. Saved polygons are exact.
STAIRS = 2e-4
MAX_DABS = 2000


def rings(found: shapecut.Segment) -> list[Vertices]:
    """An object's outlines as (row, col), with whole numbers at pixel centres.

    A hole is a ring of its own: napari fails to triangulate one that touches the outside.
    """
    polygon: Any = found.polygon
    if found.fitted is None:
        polygon = polygon.simplify(STAIRS * polygon.length)
    closed = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(polygon)))
    return [ring[:-1, ::-1] - 0.5 for ring in closed]


def box_edges(box: Sequence[int], plane: Sequence[int]) -> Vertices:
    """A box's sides as (n, 2, ndim) vectors, on each slice that it spans."""
    low, high = np.reshape(box, (2, -1)) - 0.5
    corners = np.tile(low, (5, 1))
    corners[1:3, plane[0]], corners[2:4, plane[1]] = high[plane[0]], high[plane[1]]
    edges = np.stack([corners[:-1], np.diff(corners, axis=0)], axis=1)
    for axis in set(range(len(low))) - set(plane):
        slices = np.arange(low[axis] + 0.5, high[axis])
        edges = np.tile(edges, (len(slices), 1, 1))
        edges[:, 0, axis] = slices.repeat(4)
    return edges


def dabs(path: Any, radius: Any) -> Vertices:
    """Points along a stroke, close enough to look like a line."""
    points = np.asarray(path, float)
    travelled = np.r_[0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()]
    count = min(int(travelled[-1] / max(np.max(radius) / 2, 0.5)) + 1, MAX_DABS)
    stops = np.linspace(0, travelled[-1], count)
    return np.stack([np.interp(stops, travelled, along) for along in points.T], axis=1)
