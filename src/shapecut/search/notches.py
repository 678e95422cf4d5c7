"""The rectilinear cut of a candidate, which finds the notches and holes that four lines miss."""

import numpy as np
import shapely

from ..engine.loop import iterate
from ..grid.contrast import contrast_weights
from ..grid.graph import GridGraph
from ..image import windows
from ..image.colour import Histograms
from ..image.frame import Frame
from ..image.polygons import rasterise, trace
from ..opposing.turn import turned_axes
from .cues import frame_angle
from .evidence import Evidence

CELLS = 56  # The longest side of the cut's grid, unless working pixels are coarser.
MARGIN = 0.2  # Room round the quadrilateral and its proposal, as a share of their extent.
COLOUR_GAIN = 0.15  # Per cell, against 1 for a cut through flat ground.
COLOUR_LIMIT = 2.5  # On the log-ratio: one odd colour should not outvote the walls.
OUTSIDE_GAIN = -0.08  # Growing beyond both the quadrilateral and its proposal needs a reason.
ROUNDS = 2
UNCHANGED = 0.9  # A cut with this IoU to the quadrilateral has nothing to add.
MOST_CORNERS = 24


def cut_outline(
    evidence: Evidence, quad: np.ndarray, proposal: np.ndarray
) -> tuple[shapely.Polygon, np.ndarray] | None:
    """Cut in the frame of `quad`, where a 4-connected cut is the l1 perimeter.

    `proposal` is the mask that led to `quad`, on a coarser grid over the same working image.
    Returns the outline and the rectangle round it, or None if the cut only repeats `quad`.
    """
    coarse = np.divide(evidence.valid.shape, proposal.shape)
    frame = _frame(quad, np.concatenate([quad[:, ::-1], (np.argwhere(proposal) + 0.5) * coarse]))
    corners = frame.to_grid(quad[:, ::-1] - 0.5)[:, ::-1] + 0.5
    boxed = rasterise(shapely.Polygon(corners), windows.whole(frame.shape))
    on_proposal = Frame(
        (frame.origin + 0.5) / coarse - 0.5, frame.matrix / coarse[:, None], frame.shape
    )
    proposed = on_proposal.interpolate(proposal[None])[0] > 0.5
    mask = _cut(frame.interpolate(evidence.colours), boxed & proposed, boxed | proposed)
    if not mask.any() or (mask & boxed).sum() > UNCHANGED * (mask | boxed).sum():
        return None
    polygon = _simplified(mask)
    if not 4 < shapely.get_num_coordinates(polygon) - 1 <= MOST_CORNERS:
        return None

    def to_working(xy: np.ndarray) -> np.ndarray:
        return frame.to_image(xy[:, ::-1] - 0.5)[:, ::-1] + 0.5

    x0, y0, x1, y1 = polygon.bounds
    hull = to_working(np.array([[x0, y0], [x1, y0], [x1, y1], [x0, y1]]))
    return shapely.orient_polygons(shapely.transform(polygon, to_working)), hull


def _simplified(mask: np.ndarray) -> shapely.Polygon:
    return max(shapely.get_parts(trace(mask)), key=shapely.area).simplify(1.5)


def _frame(quad: np.ndarray, points: np.ndarray) -> Frame:
    axes = turned_axes(-np.degrees(frame_angle((np.roll(quad, -1, axis=0) - quad) @ [1, 1j])))
    along = (points - 0.5) @ axes
    low, high = along.min(axis=0), along.max(axis=0)
    extent = high - low + 2 * MARGIN * (high - low).mean() + 4
    cell = max(extent.max() / CELLS, 1)
    return Frame.around(axes @ (low + high) / 2, axes * cell, np.ceil(extent / cell))


def _cut(colours: np.ndarray, likely: np.ndarray, possible: np.ndarray) -> np.ndarray:
    histograms = Histograms(colours)
    prior = np.where(possible, np.float32(0), np.float32(OUTSIDE_GAIN))
    rim = np.full(likely.shape, -1)
    rim[1:-1, 1:-1] = 0

    def gain(labels: np.ndarray) -> np.ndarray:
        ratio = histograms.log_ratio(labels > 0, ~possible & (labels == 0))
        return COLOUR_GAIN * ratio.clip(-COLOUR_LIMIT, COLOUR_LIMIT) + prior

    graph = GridGraph(contrast_weights(colours, diagonals=False, floor=0.1))
    return iterate(graph, gain, likely, seeds=rim, rounds=ROUNDS).mask
