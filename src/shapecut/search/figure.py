"""A candidate in a 2-D picture, and its way to a finished `Segment`."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import shapely

from ..engine.prompt import Prompt, Region
from ..grid.neighbours import Window
from ..image import windows
from ..image.frame import Frame
from ..image.picture import Picture
from ..image.polygons import rasterise
from ..rectilinear.geometry import areal, displayed_degrees, window_around
from ..result import Segment
from .candidate import confidence
from .corners import fit_ring, squared
from .rings import frame_angle, l2_over_l1, onto_grid, steps_of

REACH = 1.5  # Working pixels by which a side found at the working size may be wrong.
COVERED = 0.8  # A notch is another object lying on top if that fills this much of it
BEYOND = 0.2  # and has this much of itself outside the rectangle.
HOLE_LEAD = 4.0  # A hole is the object only if it scores this much above the ring round it.


@dataclass(frozen=True, eq=False)
class Figure:
    """A quadrilateral, or a `notched` outline within one, in the picture's (x, y)."""

    score: float
    corners: np.ndarray
    notched: shapely.Polygon | None
    cell: float
    """The size of the working pixels that it was found on."""
    image_shape: tuple[int, ...]

    @cached_property
    def _filled(self) -> shapely.Polygon:
        return self._visible(
            shapely.Polygon(self.notched.exterior if self.notched else self.corners)
        )

    @property
    def area(self) -> float:
        return self._filled.area

    @cached_property
    def window(self) -> Window:
        return window_around(self._filled)

    def shared(self, other: "Figure") -> float:
        return self._filled.intersection(other._filled).area

    def touches(self, other: "Figure") -> bool:
        return self._filled.dwithin(other._filled, self.cell)

    def has_hole(self, other: "Figure") -> bool:
        """Whether `other` is only a courtyard of this one."""
        holes = self._filled - self.notched
        common = holes.intersection(other._filled).area
        return common > COVERED * other.area and self.score > other.score - HOLE_LEAD

    def cover(self, frame: Frame) -> np.ndarray:
        wider = self._filled.buffer(frame.steps.max(), join_style="mitre")
        on_grid = shapely.transform(wider, partial(onto_grid, frame))
        return rasterise(on_grid, windows.whole(frame.shape))

    def finish(self, picture: Picture, neighbours: list["Figure"]) -> Segment | None:
        if not self.notched or any(map(self._lies_under, neighbours)):
            return self.quadrilateral(picture, self.fitted_corners(picture))
        from ..rectilinear.prior import RectilinearPrior  # A page never needs it.

        rough = Region(self.window, rasterise(self.notched, self.window))
        outline = RectilinearPrior().outline(picture, Prompt(mask=rough))
        return self._segment(outline.polygon, outline.angle, outline.rectilinearity)

    def fitted_corners(self, picture: Picture) -> np.ndarray:
        """The quadrilateral on the full-resolution edges; its corners need not be in view."""
        return squared(fit_ring(picture, self.corners, REACH * self.cell), picture.spacing)

    def quadrilateral(self, picture: Picture, corners: np.ndarray) -> Segment | None:
        """Describe the part of a quadrilateral that is in the picture, if any is."""
        steps = steps_of(corners * picture.spacing[::-1])
        angle = frame_angle(steps)
        return self._segment(
            self._visible(shapely.Polygon(corners)),
            displayed_degrees(angle.item()),
            min(float(l2_over_l1(steps, angle)), 1.0),
        )

    def _segment(
        self, polygon: shapely.Geometry | None, angle: float | None, rectilinearity: float | None
    ) -> Segment | None:
        if not polygon:
            return None
        window = windows.overlap(window_around(polygon), windows.whole(self.image_shape))
        return Segment(
            confidence=confidence(self.score),
            window=window,
            patch=rasterise(polygon, window),
            image_shape=self.image_shape,
            fitted=polygon,
            angle=angle,
            rectilinearity=rectilinearity,
        )

    def _lies_under(self, other: "Figure") -> bool:
        """Whether the notch is only where `other` hides part of a whole rectangle."""
        whole = self._visible(shapely.Polygon(self.corners))
        notch = whole - self._filled
        hidden = notch.intersection(other._filled.buffer(self.cell)).area
        return hidden > COVERED * notch.area and (other._filled - whole).area > BEYOND * other.area

    def _visible(self, polygon: shapely.Polygon) -> shapely.Geometry:
        x0, y0, x1, y1 = polygon.bounds
        height, width = self.image_shape
        if min(x0, y0, width - x1, height - y1) >= 0:
            return areal(polygon)
        return areal(areal(polygon) & shapely.box(0, 0, width, height))
