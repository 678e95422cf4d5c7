"""From a mask in an object's own frame to a valid polygon with few vertices."""

from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from ..engine.prompt import Seeds
from ..grid.neighbours import Window
from ..image import windows
from ..image.filters import blur
from ..image.picture import Picture
from ..image.polygons import trace
from .edges import Floats, mix, steepness
from .frames import corners_of
from .geometry import areal, assembled, mapped, rectilinearity, rings_of, rotation
from .profiles import Probe
from .snap import snap
from .view import Mask, View
from .walls import Ring, Wall, join, straighten, without_kinks, without_steps

# What a wall must save in squared cells of error, summed along the outline, to be worth having.
WALL_COST, SLANTED_COST = 20.0, 100.0
# Errors count by the edge's steepness over this usual one, within limits. A crisp
# picture then keeps small details, and a corner that only the prompt rounded is squared.
USUAL_STEEPNESS, WEIGHT_LIMITS = 16.0, (0.25, 25.0)
LOWEST_STEP, LOWEST_STEP_PIXELS = 1.0, 1.5  # In cells and pixels: a lower step in a wall is noise.
BORDER_WEIGHT, BORDER_PIXELS = 10.0, 0.9  # The image's border is exact; walls this near lie on it.
BORDER_STUB = 3.0  # A wall that leaves the border by fewer cells is a step of the cut along it.
THINNEST_PIXELS = 0.8  # Anything thinner cannot have been seen.
STOUT = 20.0  # The width in cells down to which the costs of walls are in proportion.
AREA_CHANGE = 2.5  # Walls that change the area by more than this factor have lost their way.
OVERHANG = 0.025  # A corner may stick out of the box by this share of the area, and stay square.


class Fit(NamedTuple):
    polygon: shapely.Geometry
    """In the image's (x, y)."""
    turn: float
    """Radians from the grid's x axis, towards its y axis, to the walls'."""
    rectilinearity: float


def fit_polygon(picture: Picture, view: View, mask: Mask) -> Fit:
    """Outline a mask with straight walls on the picture's own edges, keeping holes and parts."""
    polygon, turn = _on_grid(picture, view, mask)
    frame = view.frame
    polygon = shapely.transform(
        polygon, lambda xy: frame.to_image(xy[:, ::-1] - 0.5)[:, ::-1] + 0.5
    )
    axes = frame.matrix[::-1, ::-1] @ rotation(turn)
    if view.prompt.seeds:
        polygon = _obeying(polygon, view.prompt.seeds, axes)
    if view.prompt.box and view.prompt.extent:
        polygon = _clipped(polygon, view.prompt.extent, OVERHANG)
    polygon = _clipped(areal(polygon), windows.whole(picture.shape), 0.0)
    return Fit(polygon, turn, rectilinearity(polygon, axes))


def _on_grid(picture: Picture, view: View, mask: Mask) -> tuple[shapely.Geometry, float]:
    """The fitted polygon in the (x, y) of cell corners, and the turn of its walls."""
    slopes, usual = steepness(mix(view.whitening, view.values), view.valid)
    traced, weight = trace(mask), _outline_weight(view, slopes / usual)
    width = 4 * traced.area / traced.length
    if view.frame.steps.min() > 1:  # A sprawling object's details span few cells, but are real.
        weight *= max(STOUT / width, 1) ** 3
    outlines, is_hole = rings_of(traced)
    rings = [_walls_of(outline, weight) for outline in outlines]
    probe = Probe(picture, view.frame, view.whitening / usual**0.5, width)
    rings, turn = snap(probe, rings)
    if not view.in_image.all():
        rings = [_onto_border(ring, view, picture.shape) for ring in rings]
    lowest = max(LOWEST_STEP, LOWEST_STEP_PIXELS / view.frame.steps.min())
    polygon = assembled([without_steps(ring, lowest) for ring in rings], is_hole)
    polygon = _without_slivers(polygon, THINNEST_PIXELS * probe.pixel)
    if not traced.area / AREA_CHANGE < polygon.area < traced.area * AREA_CHANGE:
        return traced, 0.0
    return polygon, turn


def _walls_of(outline: NDArray[np.float64], weight: Floats) -> Ring:
    # A small ring has little error to save, and would be left with no walls at all.
    for thrift in (1, 0.1, 0.001):
        if ring := straighten(outline[:-1], weight, thrift * WALL_COST, thrift * SLANTED_COST):
            break
    return ring


def _without_slivers(polygon: shapely.Geometry, width: float) -> shapely.Geometry:
    """Remove what is left where two walls were drawn onto one edge."""
    if shapely.minimum_clearance(polygon) >= width:
        return polygon
    opened = polygon.buffer(-width / 2, join_style="mitre").buffer(width / 2, join_style="mitre")
    return opened.simplify(width / 1000) if opened.area > polygon.area / 2 else polygon


def _outline_weight(view: View, slopes: Floats) -> Floats:
    weight = (slopes / USUAL_STEEPNESS).clip(*WEIGHT_LIMITS)
    if view.seeds is not None:  # A detail that the user marked is wanted.
        weight[blur(view.seeds != 0, 0.7) > 0] = WEIGHT_LIMITS[1]
    if not view.in_image.all():
        weight[blur(~view.in_image, 0.5) > 0.02] = BORDER_WEIGHT
    return weight


def _onto_border(ring: Ring, view: View, shape: tuple[int, ...]) -> Ring:
    """Put the walls that run along the image's border exactly on it."""
    reach = BORDER_PIXELS / view.frame.steps.min()
    corners = (view.frame.to_grid(corners_of(windows.whole(shape))) + 0.5) @ [1j, 1]
    for start, end in ((0, 1), (1, 3), (3, 2), (2, 0)):
        border = Wall(complex(corners[start]), complex(corners[end]), square=False)
        for k, wall in enumerate(ring):
            moved = Wall(border.foot(wall.start), border.foot(wall.end), square=False)
            near, far = sorted([abs(moved.start - wall.start), abs(moved.end - wall.end)])
            if far < reach or (far < BORDER_STUB and near < reach and moved.length > far):
                ring = [*ring[:k], moved, *ring[k + 1 :]]
    return without_kinks(join(ring), reach / 10)


def _clipped(polygon: shapely.Geometry, window: Window, overhang: float) -> shapely.Geometry:
    rows, cols = window
    limits = shapely.box(cols.start, rows.start, cols.stop, rows.stop)
    if limits.contains(polygon):
        return polygon
    inside = areal(polygon & limits)
    return polygon if overhang and inside.area > (1 - overhang) * polygon.area else inside


def _obeying(polygon: shapely.Geometry, seeds: Seeds, axes: NDArray) -> shapely.Geometry:
    """Add or remove a square-cornered patch for each cluster of seeds on the wrong side."""
    centres, inverse = seeds.points[:, ::-1] + 0.5, np.linalg.inv(axes)
    half = np.abs(inverse).sum(axis=1) * 0.7  # Over half a pixel, so that neighbours join.
    for wanted, change in ((True, shapely.union), (False, shapely.difference)):
        own = centres[(seeds.labels > 0) == wanted]
        wrong = own[shapely.contains_xy(polygon, own) != wanted] @ inverse.T
        if len(wrong):
            exact = shapely.union_all(shapely.box(*(wrong - half).T, *(wrong + half).T))
            patches = mapped(shapely.union_all(shapely.envelope(shapely.get_parts(exact))), axes)
            if patches.area > AREA_CHANGE * mapped(exact, axes).area:
                patches = mapped(exact, axes)
            polygon = change(areal(polygon), areal(patches))
    return polygon
