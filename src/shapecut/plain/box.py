"""A first mask from a box alone.

Colour histograms confirm whatever they start from, so the loop is run from a cautious, a middling
and a bold start, and the result that looks most like a boxed object is kept.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..image import windows
from .scene import Scene

# Each start: the log-odds added all over the box, and how far by path a cell must be from the
# outside to start as object, as a share of the farthest cells.
STARTS = ((-1.1, 0.5), (-0.6, 0.3), (-0.1, 0.35))
FARTHEST = 90  # The percentile that stands for them.
# An object fills its box's middle more often than the sides, and those than the corners.
MIDDLE_ODDS = 0.5
MIDDLE_REACH = 0.85
# What makes a result likely, weighted by a fit to the overlap with the truth on photographs.
FULL_SPAN = 0.85  # People leave a margin, so spanning more of the box than this earns no more.
SPAN_MERIT = 1.2
COLOUR_MERIT = 0.17
EDGE_MERIT = 0.25
SIZE_MERIT = 0.07


class Start(NamedTuple):
    """Log-odds from the prompt alone, and a mask to begin the loop with."""

    odds: NDArray[np.float32]
    mask: NDArray[np.bool_]


def fill(scene: Scene, box: NDArray[np.bool_]) -> Start:
    outside = ~box
    depth = scene.geodesics.distance(outside if outside.any() else scene.rim)
    farthest = np.percentile(depth[box], FARTHEST)
    middle, seeds = _middle_odds(box), -outside.astype(np.int32)
    tries = []
    for boldness, least_depth in STARTS:
        odds = middle + np.float32(boldness)
        run = scene.settle(odds, box & (depth >= least_depth * farthest), seeds)
        tries.append(Start(odds, run.mask))
    return max(tries, key=lambda start: _merit(scene, box, start.mask))


def _middle_odds(box: NDArray[np.bool_]) -> NDArray[np.float32]:
    cells = windows.bounds(box) or windows.whole(box.shape)
    reach = np.zeros(box.shape, np.float32)
    for along, axis in zip(np.ogrid[windows.whole(box.shape)], cells, strict=True):
        from_middle = (2 * along + 1 - axis.start - axis.stop) / (axis.stop - axis.start)
        reach += (from_middle / MIDDLE_REACH) ** 4
    return (MIDDLE_ODDS * np.maximum(1 - reach, -2)).astype(np.float32)


def _merit(scene: Scene, box: NDArray[np.bool_], mask: NDArray[np.bool_]) -> float:
    extent, room = windows.bounds(mask), windows.bounds(box)
    if extent is None or room is None:
        return -np.inf
    span = np.divide(windows.shape_of(extent), windows.shape_of(room))
    return float(
        SPAN_MERIT * np.minimum(span, FULL_SPAN).mean()
        + COLOUR_MERIT * scene.colour_odds(mask, ~mask)[mask].mean()
        - EDGE_MERIT * scene.flatness(mask)
        + SIZE_MERIT * np.log(np.count_nonzero(mask))
    )
