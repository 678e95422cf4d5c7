"""One window of a 2-D picture, searched at a fixed working size."""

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
from .proposals import propose

SIDE = 144  # Of the working image. A banknote's margin is then still two pixels wide.
MOST_ZOOM = 2.0  # A small image is enlarged, but by no more than this.
COARSE = 56  # The side of the grid on which eigenvectors are found.
LEAST_SIDE = 8  # Coarse cells; a thinner grid holds no object.
TURNED = 8  # The best proposals also start at 45 degrees, as a patterned ground misleads.
SKEW_COST = 3.0
REFITTED = 4  # The best quadrilaterals start a second fit, which lets them grow or lean further.
CUT = 2  # And this many are cut, for one object wanted.
MOST_CUT = 6
RETURNED = 16
DISTINCT = 0.7  # Quadrilaterals whose bounds have a greater IoU are rivals for one object.
PLAIN = 0.2  # With no edge support above this, a window is not worth searching.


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
        self._cell = (sizes / shape)[::-1]
        self._coarse = Frame.over(windows.whole(self.frame.shape), cells=COARSE**2)
        self._evidence = Evidence.of(picture.sample(self.frame))

    def candidates(self, taken: np.ndarray, limits: Limits, wanted: int) -> list[Figure]:
        """The best distinct outlines, looking away from the cells already `taken`."""
        evidence = self._evidence
        if min(self._coarse.shape) < LEAST_SIDE or evidence.support.max() < PLAIN:
            return []
        colours = np.array([self._coarse.take(plane) for plane in _despeckled(evidence.colours)])
        masks = propose(colours, self._coarse.take(evidence.valid & ~taken) > 0.99)
        if not len(masks):
            return []
        quads, parents, scores = self._fit(*self._starts(masks), limits)
        best = _distinct(quads, scores, REFITTED)
        again = self._fit(quads[best], parents[best], limits)
        quads, parents, scores = map(
            np.concatenate, zip((quads, parents, scores), again, strict=True)
        )
        best = _distinct(quads, scores, RETURNED)
        figures = [self._figure(quads[at], scores[at]) for at in best if scores[at] > LEAST_SCORE]
        for at in best[: min(CUT + wanted - 1, MOST_CUT)]:
            figures += self._cut(quads[at], masks[parents[at]], limits)
        return figures

    def _starts(self, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A rectangle for each mask, at the angle of the edges round it, and the mask's index."""
        alignment = self._evidence.alignment()
        field = self._coarse.take(alignment.real) + 1j * self._coarse.take(alignment.imag)
        rims = np.zeros_like(masks)
        rims[:, 1:-1] = masks[:, 2:] != masks[:, :-2]
        rims[:, :, 1:-1] |= masks[:, :, 2:] != masks[:, :, :-2]
        angles = np.angle(rims.reshape(len(masks), -1) @ field.ravel()) / 4
        parents = np.concatenate([np.arange(len(masks)), np.arange(len(masks))[:TURNED]])
        axes = np.exp(1j * np.concatenate([angles, angles[:TURNED] + np.pi / 4]))
        points = (self._coarse.to_image(np.argwhere(np.ones_like(masks[0]))) + 0.5) @ [1j, 1]
        powers = np.array(
            [points.real, points.imag, (points**2).real, (points**2).imag, abs(points) ** 2]
        )
        flat = masks.reshape(len(masks), -1)
        x, y, real, imaginary, total = (powers @ flat.T / flat.sum(axis=1))[:, parents]
        centres = x + 1j * y
        spread, stretch = (
            total - abs(centres) ** 2,
            ((real + 1j * imaginary - centres**2) / axes**2).real,
        )
        # A rectangle of half-width w has variance w**2 / 3.
        width, height = (np.sqrt(np.maximum(1.5 * (spread + s * stretch), 0)) + 1 for s in (1, -1))
        corners = np.outer(width, [-1, 1, 1, -1]) + 1j * np.outer(height, [-1, -1, 1, 1])
        corners = centres[:, None] + axes[:, None] * corners
        return np.stack([corners.real, corners.imag], axis=2), parents

    def _fit(
        self, starts: np.ndarray, parents: np.ndarray, limits: Limits
    ) -> tuple[np.ndarray, ...]:
        quads = fit_quadrilaterals(self._evidence.support, starts, SKEW_COST).reshape(-1, 4, 2)
        kept = self._whole(quads) & limits.admit(cues.areas(quads) * self._cell.prod())
        quads = quads[kept]
        return (
            quads,
            np.repeat(parents, KEPT)[kept],
            cues.score(self._evidence, quads, cues.sides_of(quads)),
        )

    def _whole(self, quads: np.ndarray) -> np.ndarray:
        """Which are not cut off by the window, where a neighbouring window sees more of them."""
        low = np.where(windows.starts(self._window) > 0, 2, -np.inf)
        high = (
            np.where(windows.stops(self._window) < self._picture.shape, -2, np.inf)
            + self.frame.shape
        )
        return ((quads > low[::-1]) & (quads < high[::-1])).all(axis=(1, 2))

    def _cut(self, quad: np.ndarray, proposal: np.ndarray, limits: Limits) -> list[Figure]:
        if (cut := cut_outline(self._evidence, quad, proposal)) is None:
            return []
        polygon, hull = cut
        if not (self._whole(hull[None])[0] and limits.admit(polygon.area * self._cell.prod())):
            return []
        rings = [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(polygon)]
        sides = np.concatenate([cues.sides_of(ring) for ring in rings])
        (score,) = cues.score(self._evidence, hull[None], sides[None])
        return [self._figure(hull, score, polygon)] if score > LEAST_SCORE else []

    def _figure(
        self, quad: np.ndarray, score: float, notched: shapely.Polygon | None = None
    ) -> Figure:
        def to_image(xy: np.ndarray) -> np.ndarray:
            return xy * self._cell + windows.starts(self._window)[::-1]

        notched = notched and shapely.transform(notched, to_image)
        return Figure(float(score), to_image(quad), notched, self._cell.max(), self._picture.shape)


def _despeckled(colours: np.ndarray) -> np.ndarray:
    """The median of three pixels down and then across, which removes print."""
    for _ in range(2):
        above, here, below = colours[:, :-2], colours[:, 1:-1], colours[:, 2:]
        colours = colours.copy()
        colours[:, 1:-1] = here.clip(np.minimum(above, below), np.maximum(above, below))
        colours = colours.mT
    return colours


def _distinct(quads: np.ndarray, scores: np.ndarray, count: int) -> list[int]:
    """The indices of up to `count` best quadrilaterals that are not near copies of better ones."""
    low, high = quads.min(axis=1), quads.max(axis=1)
    sizes, left = (high - low).prod(axis=1), scores.copy()
    best: list[int] = []
    while len(best) < count and np.isfinite(left).any():
        best.append(at := int(left.argmax()))
        shared = (np.minimum(high, high[at]) - np.maximum(low, low[at])).clip(0).prod(axis=1)
        left[shared >= DISTINCT * (sizes + sizes[at] - shared)] = -np.inf
    return best
