"""Starting points for the cut: the best-walled rectangles, or cuboids, that suit a prompt.

Only the planes with most wall on them are tried, so every choice of a pair along each axis can be
scored at once from running sums. Scores have one array axis for each axis of the grid.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..grid.neighbours import Window
from ..image import windows
from ..image.filters import blur
from .view import View

PLANES = {2: 12, 3: 7}  # Tried along each axis, by the number of axes.
THINNEST = 3  # Cells.
PLANE_REACH = 4.0  # A plane is as good as its stretches of about this many cells.
GAP = 0.15  # Added to a side's mean strength before its logarithm: the price of a missing side.
COLOUR_WEIGHT = 1.0  # For holding the colours that are commoner in the box than around it.
# A box is usually a little too large. Penalties on the square of each side's departure from that
# share: an L's rectangle may stick out of the box, so that is not forbidden.
USUAL_MARGIN, TOO_SMALL, TOO_LARGE = 0.05, 5.0, 10.0
SEED_WEIGHT = 3.0  # For holding all the object seeds, or against holding all the others.
OFF_CENTRE, SIZE_WEIGHT = 1.0, 0.1  # With seeds alone: people click near the middle.
SHORTLIST = 150  # The best cuboids, among which different ones are sought.
SAME_OVERLAP = 0.85  # Cuboids with this IoU would lead to the same cut.


class Spans(NamedTuple):
    """Every pair of `planes` along one axis, as indices of the `first` and the `last`."""

    planes: NDArray[np.intp]
    first: NDArray[np.intp]
    last: NDArray[np.intp]

    @property
    def low(self) -> NDArray[np.intp]:
        return self.planes[self.first]

    @property
    def high(self) -> NDArray[np.intp]:
        return self.planes[self.last]


def best_cuboids(view: View, count: int) -> list[Window]:
    """Find up to `count` windows of cells that differ from one another, best first."""
    spans = [_spans(view, axis) for axis in range(view.allowed.ndim)]
    if not all(len(span.first) for span in spans):
        return []
    lows, highs = np.ix_(*(s.low for s in spans)), np.ix_(*(s.high for s in spans))
    sizes = [high - low for low, high in zip(lows, highs, strict=True)]
    centres = [(low + high - 1) / 2 for low, high in zip(lows, highs, strict=True)]
    scores = _wall_scores(view, spans, sizes)
    if view.prompt.box:
        scores += _box_scores(view, spans, centres, sizes)
    elif view.prompt.seeds:
        middle = view.frame.to_grid(view.prompt.seeds.inside.mean(axis=0))
        for at, centre, size in zip(middle, centres, sizes, strict=True):
            scores += SIZE_WEIGHT * np.log(size) - OFF_CENTRE * (2 * (at - centre) / size) ** 2
    if view.seeds is not None:
        inside, outside = view.seeds > 0, view.seeds < 0
        shares = inside / max(inside.sum(), 1) - outside / max(outside.sum(), 1) / 4
        scores += SEED_WEIGHT * _sums(shares, spans)
    return _distinct(scores, spans, count)


def _spans(view: View, axis: int) -> Spans:
    others = tuple(other for other in range(view.allowed.ndim) if other != axis)
    strength = view.strength[axis] * (view.allowed | np.roll(view.allowed, -1, axis))
    reach = [0.0 if other == axis else PLANE_REACH for other in range(strength.ndim)]
    worth = (blur(strength, reach) ** 2).sum(axis=others)
    peaks = 1 + np.flatnonzero((worth[1:-1] >= worth[:-2]) & (worth[1:-1] > worth[2:]))
    planes = np.sort(peaks[np.argsort(-worth[peaks], kind="stable")[: PLANES[strength.ndim]]]) + 1
    return Spans(planes, *np.nonzero(planes - planes[:, np.newaxis] >= THINNEST))


def _sums(array: NDArray, spans: list[Spans], skip: int | None = None) -> NDArray:
    """Sum an array over every span of every axis but `skip`."""
    for axis, span in enumerate(spans):
        if axis != skip:
            running = array.cumsum(axis)
            array = running.take(span.high - 1, axis) - running.take(span.low - 1, axis)
    return array


def _wall_scores(view: View, spans: list[Spans], sizes: list[NDArray]) -> NDArray:
    """The mean over the sides of the logarithm of each side's mean strength."""
    total: NDArray = np.zeros((), np.float32)
    for axis, span in enumerate(spans):
        area = functools.reduce(np.multiply, sizes[:axis] + sizes[axis + 1 :])
        sums = _sums(view.strength[axis].take(span.planes - 1, axis), spans, skip=axis)
        sides = np.log(GAP + sums / area)
        total = total + sides.take(span.first, axis) + sides.take(span.last, axis)
    return total / (2 * len(spans))


def _box_scores(
    view: View, spans: list[Spans], centres: list[NDArray], sizes: list[NDArray]
) -> NDArray:
    """Reward the colours that are peculiar to the box, and reaching each of its sides."""
    ratio = view.colour_ratio(view.allowed)
    excess = (ratio - ratio[view.allowed].mean()) * view.allowed
    scores = _sums(excess * (COLOUR_WEIGHT / view.allowed.sum()), spans)
    frame = view.frame
    for side, row, origin in zip(view.prompt.extent or (), frame.matrix, frame.origin, strict=True):
        length = side.stop - side.start
        for sign, limit in ((1, side.stop - 0.5), (-1, side.start - 0.5)):
            margin = sign * (limit - origin) / length - USUAL_MARGIN
            for step, centre, size in zip(row / length, centres, sizes, strict=True):
                margin = margin - (sign * step * centre + abs(step) * size / 2).astype(np.float32)
            scores = scores - TOO_SMALL * margin**2
            scores -= (TOO_LARGE - TOO_SMALL) * np.minimum(margin, 0) ** 2
    return scores


def _distinct(scores: NDArray, spans: list[Spans], count: int) -> list[Window]:
    losses = -scores.ravel()
    best = np.argpartition(losses, min(SHORTLIST, losses.size) - 1)[:SHORTLIST]
    chosen = np.unravel_index(best[np.lexsort((best, losses[best]))], scores.shape)
    low = np.array([span.low[at] for span, at in zip(spans, chosen, strict=True)]).T
    high = np.array([span.high[at] for span, at in zip(spans, chosen, strict=True)]).T
    found: list[Window] = []
    while len(low) and len(found) < count:
        found.append(windows.between(low[0], high[0]))
        sizes = (high - low).prod(axis=1)
        shared = (np.minimum(high, high[0]) - np.maximum(low, low[0])).clip(0).prod(axis=1)
        different = shared < SAME_OVERLAP * (sizes + sizes[0] - shared)
        low, high = low[different], high[different]
    return found
