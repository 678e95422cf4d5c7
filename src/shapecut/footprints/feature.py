"""One footprint, as a pure function of its rough shape and the pixels around it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray

from ..engine.outline import Outline
from ..engine.prompt import Prompt, Region, Seeds
from ..grid.neighbours import Window
from ..image import windows
from ..image.picture import Picture, as_picture
from ..image.polygons import rasterise
from ..rectilinear.frames import pixel_size
from ..rectilinear.geometry import areal, mapped, rotation, window_around
from ..rectilinear.prior import RectilinearPrior
from ..rectilinear.settling import GUESS

Kind = Literal["outline", "box"]

MAX_WINDOW_PIXELS = 2**26
CONTEXT, CONTEXT_PIXELS = 0.4, 4  # Around a shape: a share of its side, and some pixels more.
POINT_REACH, POINT_PIXELS = 40.0, 24  # Around a point, in metres and at least in pixels.
USUAL_DEVIATION = 0.5  # Of a building's side, where the caller sets no maximum.
DEVIATION_SAMPLES, MOST_SAMPLES = (2, 32), 2000  # In one deviation, coarse then fine; in a ring.
MOSTLY_INSIDE, MOSTLY_SEEN = 0.95, 0.5  # Shares of a shape that must be on the raster, and on data.
FIRM = GUESS._replace(
    gain=10 * GUESS.gain, distinct=0.0
)  # For a second try, when the first strays too far.
UPRIGHT = 0.9  # A quadrilateral that fills this share of its bounds may be a bounding box.
SLACK = 0.04  # Such a box is grown by this share, in case it is an outline after all.
SAME_SHAPE = 0.85  # If its building overlaps it this well, it is.
THINNEST_PIXELS = 6  # A narrower shape has no edges that the picture could tell apart.
SMALLEST_COURTYARD = 2.0  # Square metres. Smaller holes are a mask's noise.


@dataclass(frozen=True, eq=False)
class Footprint:
    """A building's outline, or the feature that could not be made into one.

    Attributes
    ----------
    geometry : shapely.Geometry or None
        In the raster's pixels. Polygons are valid.
    confidence : float
        From 0 to 1; 0 for a feature that was passed through.
    status : str
        ``"refined"``, or why the feature was passed through: ``"unchanged"`` (nothing better
        within the maximum deviation), ``"outside"``, ``"nodata"``, ``"too large"``,
        ``"unsupported"`` (not a polygon or a point) or ``"duplicate"`` (of a neighbour).
    """

    geometry: shapely.Geometry | None
    confidence: float
    status: str
    rough: shapely.Geometry | None
    ground: NDArray[np.float64]
    angle: float = 0.0
    """Of the walls on the ground, in radians from its x axis towards its y axis."""
    max_deviation: float = math.inf
    """In metres; infinite where `rough` is a box or a point, and not an outline."""

    def passed_through(self, status: str) -> "Footprint":
        return replace(self, geometry=self.rough, confidence=0.0, status=status)

    def allows(self, geometry: shapely.Geometry) -> bool:
        """Whether no point of an outline, or of the rough one, is too far from the other."""
        if geometry.is_empty or math.isinf(self.max_deviation):
            return not geometry.is_empty
        first, second = mapped(shapely.boundary([geometry, self.rough]), self.ground)
        for samples in DEVIATION_SAMPLES:
            spacing = max(self.max_deviation / samples, first.length / MOST_SAMPLES)
            farthest = shapely.hausdorff_distance(*shapely.segmentize([first, second], spacing))
            if farthest + spacing / 2 <= self.max_deviation:  # So is all between the samples.
                return True
            if farthest > self.max_deviation:
                break
        return False


def window_of(
    rough: shapely.Geometry | None, ground: ArrayLike, shape: Sequence[int]
) -> Window | None:
    """Choose the pixels that `refine` needs for one feature, which depend on nothing else.

    Parameters
    ----------
    rough : shapely.Geometry or None
    ground : (2, 2) array_like
    shape : (int, int)
        The raster's rows and columns.

    Returns
    -------
    (slice, slice) or None
        None if there is nothing to read.
    """
    wanted = _wanted(_cleaned(rough), _checked_ground(ground))
    if isinstance(wanted, str):
        return None
    window = windows.overlap(wanted, windows.whole(shape[:2]))
    return window if all(windows.shape_of(window)) else None


def refine(
    crop: ArrayLike | None,
    window: Window | None,
    rough: shapely.Geometry | None,
    ground: ArrayLike,
    *,
    kind: Kind = "outline",
    max_deviation: float | None = None,
) -> Footprint:
    """Turn a rough outline, a box or a point into a square-cornered footprint.

    Parameters
    ----------
    crop : (rows, cols) or (rows, cols, bands) array_like, or None
        The raster's pixels in `window`, of any dtype; NaN and masked pixels are nodata.
    window : (slice, slice) or None
        From `window_of`.
    rough : shapely.Geometry or None
        A polygon or multipolygon, valid or not, or points on one roof.
    ground : (2, 2) array_like
    kind : "outline" or "box"
        What a polygon stands for. An upright rectangle is tried as both.
    max_deviation : float, optional
        How far in metres the result may lie from a rough outline. By default, half the side of
        a square of its area.

    Returns
    -------
    Footprint
        With the rough geometry, made valid, if it cannot be improved.
    """
    if kind not in ("outline", "box"):
        raise ValueError(f'kind must be "outline" or "box", got {kind!r}')
    if max_deviation is not None and not max_deviation >= 0:
        raise ValueError(f"max_deviation must be 0 or more metres, got {max_deviation!r}")
    rough, ground = _cleaned(rough), _checked_ground(ground)
    given = Footprint(rough, 0.0, "unchanged", rough, ground)
    if isinstance(wanted := _wanted(rough, ground), str):
        return given.passed_through(wanted)
    if crop is None or window is None or not _lies_in(rough, window):
        return given.passed_through("outside")
    picture = as_picture(crop, ndim=2, channel_axis=-1 if np.ndim(crop) == 3 else None)
    if picture.shape != windows.shape_of(window):
        raise ValueError(f"crop must fill the window {window}, got shape {np.shape(crop)}")
    job = _Job(picture, window, given)
    if job.lacks_data():
        return given.passed_through("nodata")
    return next((one for one in job.attempts(kind, max_deviation) if one), given)


class _Job:
    """One feature in the coordinates of its crop, and the ways of refining it."""

    def __init__(self, picture: Picture, window: Window, given: Footprint) -> None:
        self.picture, self.given, self.corner = picture, given, windows.starts(window)[::-1]
        self.rough = shapely.transform(given.rough, lambda xy: xy - self.corner)
        self.whole = windows.whole(picture.shape)
        self.bounds = windows.overlap(window_around(self.rough), self.whole)
        self.prior = RectilinearPrior(given.ground[::-1, ::-1])
        if self.rough.area:
            self.pixels = rasterise(self.rough, self.whole)
        else:
            self.pixels = np.zeros(picture.shape, bool)
            cells = shapely.get_coordinates(self.rough)[:, ::-1].astype(np.intp)
            self.pixels[tuple(cells.clip(0, np.subtract(picture.shape, 1)).T)] = True

    def lacks_data(self) -> bool:
        """Whether the feature lies mostly on nodata, or in a crop of one flat value."""
        glance = (
            (slice(None, None, min(self.picture.shape) // 32 + 1),) * 2
            if self.rough.area
            else self.whole
        )
        values = self.picture.read(glance)
        unseen = np.isnan(values[self.pixels[glance]]).any(axis=-1)
        varies = (np.fmin.reduce(values, (0, 1)) < np.fmax.reduce(values, (0, 1))).any()
        return not varies or unseen.sum() > MOSTLY_SEEN * unseen.size

    def attempts(self, kind: Kind, max_deviation: float | None) -> Iterator[Footprint | None]:
        if not self.pixels.any() or 0 < 4 * self.rough.area < THINNEST_PIXELS * self.rough.length:
            return
        if not self.rough.area:
            yield self._from(Prompt(seeds=Seeds.of(self.pixels)), self.prior, math.inf)
        elif kind == "box":
            yield self._from(Prompt(box=self.bounds), self.prior, math.inf)
        else:
            yield from self._as_outline(max_deviation)

    def _as_outline(self, limit: float | None) -> Iterator[Footprint | None]:
        corners = shapely.get_num_coordinates(self.rough) - 1
        if corners == 4 and self.rough.area > UPRIGHT * self.rough.envelope.area:
            slack = np.rint(SLACK * np.array(windows.shape_of(self.bounds)))
            prompt = Prompt(box=windows.grow(self.bounds, slack, self.picture.shape))
            boxed = self._from(prompt, self.prior, math.inf if limit is None else limit)
            if boxed and _overlap(boxed.geometry, boxed.rough) < SAME_SHAPE:
                yield boxed
        if limit is None:
            limit = USUAL_DEVIATION * math.sqrt(self.rough.area) * pixel_size(self.given.ground)
        prompt = Prompt(mask=Region.of(self.pixels))
        for trust in (GUESS, FIRM):
            yield self._from(prompt, replace(self.prior, guess=trust), limit)

    def _from(self, prompt: Prompt, prior: RectilinearPrior, limit: float) -> Footprint | None:
        outline: Outline = prior.outline(self.picture, prompt)
        if outline.polygon is None or outline.angle is None:
            return None
        angle, polygon = -math.radians(outline.angle), outline.polygon
        if prompt.mask:
            polygon = _with_lost_pieces(polygon, self.rough, rotation(-angle) @ self.given.ground)
        geometry = areal(shapely.transform(polygon, lambda xy: xy + self.corner))
        found = Footprint(
            geometry,
            outline.confidence,
            "refined",
            self.given.rough,
            self.given.ground,
            angle,
            limit,
        )
        return found if found.allows(geometry) else None


def _with_lost_pieces(
    polygon: shapely.Geometry, rough: shapely.Geometry, to_walls: NDArray[np.float64]
) -> shapely.Geometry:
    """Put back, as rectangles of equal area, the parts and courtyards that the cut dropped."""

    def squared(piece: shapely.Geometry) -> shapely.Geometry:
        upright = mapped(piece, to_walls)
        low, high = np.reshape(upright.bounds, (2, 2))
        half = (high - low) / 2 * math.sqrt(upright.area / upright.envelope.area)
        middle = (low + high) / 2
        return mapped(shapely.box(*middle - half, *middle + half), np.linalg.inv(to_walls))

    parts = shapely.get_parts(rough)
    for part in parts:
        if len(parts) > 1 and (part & polygon).area < part.area / 4:
            polygon = areal(polygon | squared(part))
        for hole in map(shapely.Polygon, part.interiors):
            large = hole.area * pixel_size(to_walls) ** 2 >= SMALLEST_COURTYARD
            if large and (hole - polygon).area < hole.area / 4:
                polygon = areal(polygon - squared(hole))
    return polygon


def _overlap(first: shapely.Geometry, second: shapely.Geometry) -> float:
    return float((first & second).area / (first | second).area)


def _checked_ground(ground: ArrayLike) -> NDArray[np.float64]:
    matrix = np.array(ground, np.float64)
    if matrix.shape != (2, 2) or not (np.isfinite(matrix).all() and np.linalg.det(matrix)):
        raise ValueError(f"ground must be an invertible (2, 2) matrix, got {ground!r}")
    return matrix


def _is_finite(rough: shapely.Geometry | None) -> bool:
    return (
        rough is not None
        and not rough.is_empty
        and np.isfinite(shapely.get_coordinates(rough)).all()
    )


def _cleaned(rough: shapely.Geometry | None) -> shapely.Geometry | None:
    """A polygon made valid; anything else as it is."""
    if not _is_finite(rough) or shapely.get_dimensions(rough) != 2:
        return rough
    polygon = areal(shapely.force_2d(rough))
    return shapely.make_valid(rough) if polygon.is_empty else polygon


def _wanted(rough: shapely.Geometry | None, ground: NDArray[np.float64]) -> Window | str:
    """The window around a feature on a raster without end, or the reason why there is none."""
    if not _is_finite(rough) or shapely.get_dimensions(rough) == 1:
        return "unsupported"
    if area := shapely.area(rough):
        metres, pixels = CONTEXT * math.sqrt(area) * pixel_size(ground), CONTEXT_PIXELS
    else:
        metres, pixels = POINT_REACH, POINT_PIXELS
    margin = metres * np.linalg.norm(np.linalg.inv(ground), axis=1)[::-1] + pixels
    window = window_around(rough, margin)
    return window if math.prod(windows.shape_of(window)) <= MAX_WINDOW_PIXELS else "too large"


def _lies_in(rough: shapely.Geometry, window: Window) -> bool:
    rows, cols = window
    limits = shapely.box(cols.start, rows.start, cols.stop, rows.stop)
    if limits.covers(rough):
        return True
    return bool((rough & limits).area > MOSTLY_INSIDE * rough.area)
