"""One window of a 2-D picture, searched at a fixed working size."""

from functools import partial
from typing import NamedTuple

import numpy as np
import shapely

from ..grid.neighbours import Window
from ..image import windows
from ..image.frame import Frame
from ..image.picture import Picture
from . import cues
from .candidate import LEAST_SCORE, Limits
from .evidence import Evidence
from .figure import Figure
from .lines import KEPT, fit_quadrilaterals
from .notches import cut_outline
from .rings import off_grid, quad_areas, rings_of
from .starts import proposed_rectangles

SIDE = 144  # Of the working image. A banknote's margin is then still two pixels wide.
MOST_ZOOM = 2.0  # A small image is enlarged, but by no more than this.
PLAIN = 0.2  # With no edge support above this, a window is not worth searching.
SKEW_COST = 3.0  # Enough to prefer square corners, too little to forbid perspective.
HOPE = 6.0  # The most that refining adds to a score; candidates further behind are left alone.
REFITTED = 6  # The best quadrilaterals start a second fit, which lets them grow or lean further.
CUT = (2, 6)  # The fewest and the most that are then cut, by the number of objects wanted.
SEPARATE = 0.9  # No cut is needed where the colours inside and around differ this much.
CLEAR = 9.0  # Short of this score, the picture is also searched with its ground flattened.
RETURNED = 16
DISTINCT = 0.7  # Quadrilaterals whose bounds have a greater IoU are rivals for one object.
CLEARANCE = 2  # Pixels to keep from a side of the window that is not the picture's border.


class Fits(NamedTuple):
    """Quadrilaterals, the coarse proposal behind each, and their cues."""

    quads: np.ndarray
    proposals: np.ndarray
    cues: np.ndarray

    def best(self, count: int) -> "Fits":
        """Up to `count` of the best that have hope and are not near copies of better ones."""
        low, high = self.quads.min(axis=1), self.quads.max(axis=1)
        sizes, left = (high - low).prod(axis=1), cues.weigh(self.cues)
        picks: list[int] = []
        while len(picks) < count and left.max(initial=-np.inf) > LEAST_SCORE - HOPE:
            picks.append(at := int(left.argmax()))
            shared = np.maximum(np.minimum(high, high[at]) - np.maximum(low, low[at]), 0).prod(1)
            left[shared >= DISTINCT * (sizes + sizes[at] - shared)] = -np.inf
        return self.pick(picks)

    def pick(self, index: int | list[int]) -> "Fits":
        return Fits(*(field[index] for field in self))

    def joined(self, other: "Fits") -> "Fits":
        """The best of both."""
        return Fits(*map(np.concatenate, zip(self, other, strict=True))).best(RETURNED)


class View:
    """Searches `window` of `picture`."""

    side = SIDE

    def __init__(self, picture: Picture, window: Window) -> None:
        self._picture, self._window = picture, window
        sizes = np.array(windows.shape_of(window))
        lengths = sizes * picture.spacing
        cell = max(np.sqrt(lengths.prod()) / SIDE, min(picture.spacing) / MOST_ZOOM)
        shape = np.maximum(np.rint(lengths / cell), 1)
        centre = windows.starts(window) + (sizes - 1) / 2
        self.frame = Frame.around(centre, np.diag(sizes / shape), shape)
        self._whole_picture = window == windows.whole(picture.shape)
        self._seen = Evidence.of(picture.sample(self.frame))

    def candidates(self, taken: np.ndarray, limits: Limits, wanted: int) -> list[Figure]:
        """The best distinct outlines, looking away from the cells already `taken`."""
        evidence = self._seen.hiding(taken)
        if evidence.support.max() < PLAIN:
            return []
        best = self._search(evidence, evidence, limits)
        if self._whole_picture and cues.weigh(best.cues).max(initial=-np.inf) < CLEAR:
            best = best.joined(self._search(evidence, evidence.against_ground(), limits))
        scores = cues.weigh(best.cues)
        figures = [self._figure(*pair) for pair in zip(scores, best.quads, strict=True)]
        for at in range(min(np.clip(wanted + 1, *CUT), len(scores))):
            hopeful = limits.notches and (wanted > 1 or scores[at] > scores[0] - HOPE)
            if hopeful and best.cues[at, cues.SEPARATION] < SEPARATE:
                figures += self._cut(evidence, best.pick(at), limits)
        rings = [one for one in figures if one.notched and one.notched.interiors]
        return [one for one in figures if not any(ring.has_hole(one) for ring in rings)]

    def _search(self, evidence: Evidence, guide: Evidence, limits: Limits) -> Fits:
        """Propose and fit on `guide`, and judge on `evidence`."""

        def fit(starts: np.ndarray, proposals: np.ndarray) -> Fits:
            quads = fit_quadrilaterals(guide.support, starts, SKEW_COST).reshape(-1, 4, 2)
            kept = np.flatnonzero(self._admits(quads, quad_areas(quads), limits))
            measured = cues.measure(evidence, quads[kept], cues.sides_of(quads[kept]))
            return Fits(quads[kept], proposals[kept // KEPT], measured)

        first = fit(*proposed_rectangles(guide))
        return first.joined(fit(*first.best(REFITTED)[:2]))

    def _cut(self, evidence: Evidence, fit: Fits, limits: Limits) -> list[Figure]:
        if (cut := cut_outline(evidence, fit.quads, fit.proposals)) is None:
            return []
        polygon, hull = cut
        if not self._admits(hull[None], polygon.area, limits)[0]:
            return []
        sides = np.concatenate([cues.sides_of(ring) for ring in rings_of(polygon)])
        (measured,) = cues.measure(evidence, hull[None], sides[None])
        score = float(cues.weigh(measured))
        # A cut that parts the colours cleanly, on better edges, is the same object better drawn,
        # however much its slanted or curved walls cost.
        if measured[cues.SEPARATION] > SEPARATE and measured[cues.SUPPORT] > fit.cues[cues.SUPPORT]:
            score = max(score, float(cues.weigh(fit.cues)) + 1e-6)
        if len(sides) == 4:
            return [self._figure(score, sides[:, 1])]
        return [self._figure(score, hull, polygon)]

    def _admits(self, quads: np.ndarray, areas: np.ndarray, limits: Limits) -> np.ndarray:
        """Which are of a wanted size, and not cut off where a neighbouring window sees more."""
        low = np.where(windows.starts(self._window) > 0, CLEARANCE, -np.inf)
        high = np.where(windows.stops(self._window) < self._picture.shape, -CLEARANCE, np.inf)
        whole = (quads > low[::-1]) & (quads < (high + self.frame.shape)[::-1])
        return whole.all(axis=(1, 2)) & limits.admit(areas * self.frame.steps.prod())

    def _figure(
        self, score: float, quad: np.ndarray, notched: shapely.Polygon | None = None
    ) -> Figure:
        to_image = partial(off_grid, self.frame)
        notched = notched and shapely.transform(notched, to_image)
        cell = float(self.frame.matrix.max())
        return Figure(float(score), to_image(quad), notched, cell, self._picture.shape)
