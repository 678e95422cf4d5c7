"""The rectilinear cut of a candidate, which finds the notches and holes that four lines miss."""

import numpy as np
import shapely
from scipy import ndimage

from ..engine.loop import iterate
from ..grid.contrast import contrast_weights
from ..grid.graph import GridGraph
from ..image import windows
from ..image.colour import Histograms
from ..image.frame import Frame
from ..image.picture import Picture
from ..image.polygons import rasterise, trace
from ..rectilinear.frames import covering
from ..rectilinear.walls import straighten
from .corners import fit_ring
from .evidence import Evidence
from .rings import frame_angle, off_grid, onto_grid, rings_of, steps_of

CELLS = 56  # The longest side of the cut's grid, unless working pixels are coarser.
# Room round the quadrilateral and its proposal, as a share of their extent. The others are for
# a cut that outgrows it, as along the stem of a T.
MARGINS = (0.2, 0.5, 0.5)
COLOUR_GAIN = 0.15  # Per cell, against 1 for a cut through flat ground.
COLOUR_LIMIT = 2.5  # On the log-ratio: one odd colour should not outvote the walls.
OUTSIDE_GAIN = -0.08  # Growing beyond both the quadrilateral and its proposal needs a reason.
LINING = 3  # Cells.
AGREED = 0.4  # A proposal that holds this much of the lining tells which of it is object.
ROUNDS = 2  # The outline is only scored here; a winner is cut again at full resolution.
EDGE_COST = 0.1  # Of a cut along the strongest edge, so that it still prefers few corners.
UNCHANGED = 0.96  # A cut with this IoU to the quadrilateral has nothing to add.
WALL_COST = 0.2  # The squared error that a wall must save, per cell of the outline's size.
SLANT_FACTOR = 2.0  # A slanted wall must save this much more.
LEAST_HOLE = 0.02  # Of the area.
MOST_CORNERS = 20


def cut_outline(
    evidence: Evidence, quad: np.ndarray, proposal: np.ndarray
) -> tuple[shapely.Polygon, np.ndarray] | None:
    """Cut in the frame of `quad`, where a 4-connected cut is the l1 perimeter.

    `proposal` is the mask that led to `quad`, on a coarser grid over the same working image.
    Returns the outline and the rectangle round it, or None if the cut only repeats `quad`.
    """
    frame, mask, boxed = _grown_cut(evidence, quad, proposal)
    if not mask.any() or (mask & boxed).sum() > UNCHANGED * (mask | boxed).sum():
        return None
    if (polygon := _simplified(mask)) is None:
        return None
    # Rivals were fitted to the working pixels, so the cut's coarser walls must be too.
    picture = Picture(np.moveaxis(evidence.colours, 0, -1), (1.0, 1.0), 3)
    shell, *holes = [fit_ring(picture, off_grid(frame, ring), 2) for ring in rings_of(polygon)]
    if not (fitted := shapely.Polygon(shell, holes)).is_valid:
        return None
    x0, y0, x1, y1 = polygon.bounds
    hull = off_grid(frame, np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]))
    return shapely.orient_polygons(fitted), hull


def _grown_cut(
    evidence: Evidence, quad: np.ndarray, proposal: np.ndarray
) -> tuple[Frame, np.ndarray, np.ndarray]:
    """The grid, and on it the cut and `quad`. A cut that reaches its rim gets a larger grid."""
    cell = np.divide(evidence.valid.shape, proposal.shape)
    source, region = Frame((cell - 1) / 2, np.diag(cell), proposal.shape), proposal
    for margin in MARGINS:
        points = np.concatenate([quad[:, ::-1] - 0.5, source.to_image(np.argwhere(region))])
        frame = _frame(quad, points, margin)
        boxed = rasterise(shapely.Polygon(onto_grid(frame, quad)), windows.whole(frame.shape))
        likely = frame.on(source).interpolate(region[None])[0] > 0.5
        start = _lining(boxed, likely) if region is proposal else likely
        source, region = frame, _cut(frame.interpolate(evidence.colours), start, likely | boxed)
        if region.sum() == region[2:-2, 2:-2].sum():
            break
    return frame, region, boxed


def _lining(boxed: np.ndarray, proposed: np.ndarray) -> np.ndarray:
    """Where to learn the object's colours: just inside the sides, as the middle may be a yard."""
    lining = boxed & ~ndimage.binary_erosion(boxed, iterations=LINING)
    agreed = lining & proposed
    return agreed if agreed.sum() > AGREED * lining.sum() else lining


def _simplified(mask: np.ndarray) -> shapely.Polygon | None:
    """The largest piece of `mask` as a few walls, unless that takes too many."""
    piece = max(shapely.get_parts(trace(mask)), key=shapely.area)
    weight = np.ones(mask.shape, np.float32)
    cost = WALL_COST * np.sqrt(piece.area)
    rings = [
        straighten(shapely.get_coordinates(ring)[:-1], weight, cost, SLANT_FACTOR * cost)
        for ring in shapely.get_rings(piece)
        if shapely.Polygon(ring).area >= LEAST_HOLE * piece.area
    ]
    if not rings[0] or sum(map(len, rings)) > MOST_CORNERS:
        return None
    shell, *holes = (
        [(wall.start.real, wall.start.imag) for wall in ring] for ring in rings if ring
    )
    polygon = shapely.remove_repeated_points(shapely.Polygon(shell, holes), 1e-3)
    return polygon if polygon.is_valid else None


def _frame(quad: np.ndarray, points: np.ndarray, margin: float) -> Frame:
    """A grid in the frame of `quad` over (row, column) `points`."""
    angle = float(frame_angle(steps_of(quad)))
    extent = np.array(covering(points, np.eye(2), angle, 1, 0).shape)
    room = margin * extent.mean() + 2
    cell = max((extent.max() + 2 * room) / CELLS, 1)
    return covering(points, np.eye(2), angle, cell, room / cell)


def _cut(colours: np.ndarray, likely: np.ndarray, possible: np.ndarray) -> np.ndarray:
    histograms = Histograms(colours)
    prior = np.where(possible, np.float32(0), np.float32(OUTSIDE_GAIN))
    rim = np.full(likely.shape, -1)
    rim[1:-1, 1:-1] = 0

    def gain(labels: np.ndarray) -> np.ndarray:
        ratio = histograms.log_ratio(labels > 0, ~possible & (labels == 0))
        return COLOUR_GAIN * ratio.clip(-COLOUR_LIMIT, COLOUR_LIMIT) + prior

    graph = GridGraph(contrast_weights(colours, diagonals=False, floor=EDGE_COST))
    return iterate(graph, gain, likely, seeds=rim, rounds=ROUNDS).mask
