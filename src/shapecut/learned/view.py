"""A picture seen on a small grid round a box, with its brightness made standard."""

import functools
import math
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..grid.neighbours import Window
from ..image import windows
from ..image.frame import Frame
from ..image.picture import Patch
from . import _kernels
from .fields import Floats, Matrix, Shape, frame_of, lattice, length, smooth, spanning
from .palette import Palette

MARGIN = 0.1  # Of the box, on each side: a sample of background, and room to grow.
SIDE_MULTIPLE = {2: 4, 3: 2}  # Fewer distinct grid sizes keep the cached blur matrices few.
CHROMA_GAIN = 2.0  # Colour differences are smaller than brightness ones, and say more.


class Source(Protocol):
    """A picture, or a variation of one made for training."""

    @property
    def spacing(self) -> tuple[float, ...]: ...

    def sample(self, frame: Frame) -> Patch: ...


class Box(NamedTuple):
    """Lower and upper corners, in pixel edges of a picture."""

    low: NDArray[np.float64]
    high: NDArray[np.float64]

    @classmethod
    def of(cls, window: Window) -> "Box":
        return cls(windows.starts(window).astype(float), windows.stops(window).astype(float))

    @classmethod
    def round(cls, indices: NDArray) -> "Box":
        """The smallest box that holds the pixels at `indices` (ndim, count)."""
        return cls(indices.min(1), indices.max(1) + 1.0)

    @property
    def size(self) -> NDArray[np.float64]:
        return self.high - self.low

    def grown(self, share: float | NDArray) -> "Box":
        """Move each side outwards by a share of the size; (2, ndim) shares treat sides apart."""
        below, above = np.broadcast_to(share, (2, len(self.low))) * self.size
        return Box(self.low - below, self.high + above)

    def within(self, other: "Box") -> "Box":
        """Clip to another box, keeping at least one pixel."""
        low = np.clip(self.low, other.low, other.high - 1)
        return Box(low, np.clip(self.high, low + 1, other.high))

    def joined(self, other: "Box") -> "Box":
        return Box(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = (
            (np.minimum(self.high, other.high) - np.maximum(self.low, other.low)).clip(0).prod()
        )
        return float(shared / (self.size.prod() + other.size.prod() - shared))

    def covers(self, frame: Frame) -> Floats:
        """The share of each cell of an upright grid that lies inside."""
        shares = []
        for axis, count in enumerate(frame.shape):
            step = frame.matrix[axis, axis]
            centres = frame.origin[axis] + 0.5 + step * np.arange(count)
            depth = np.minimum(centres - self.low[axis], self.high[axis] - centres)
            shares.append(np.clip(depth / step + 0.5, 0, 1).astype(np.float32))
        return functools.reduce(np.multiply.outer, shares)


def _grid_round(box: Box, spacing: NDArray, cells: int) -> tuple[Matrix, Shape]:
    """An upright grid of about `cells` physically square cells over a box and its margin."""
    outer = box.grown(MARGIN)
    extent, multiple = outer.size * spacing, SIDE_MULTIPLE[len(spacing)]
    extent = np.maximum(extent, extent.max() / 6)  # A sliver still needs cells across it.
    counts = extent * (cells / extent.prod()) ** (1 / len(extent))
    shape = tuple(multiple * round(count / multiple) for count in counts)
    return spanning(outer.low - 0.5, outer.high - 0.5, shape), shape


class View:
    """What is known of a picture on one grid before any guess at the object.

    Attributes
    ----------
    channels : (C, *shape) ndarray
        Brightness, with mean 0 and variance 1 in the box, then each band's difference from it.
    inside : (*shape,) ndarray
        The share of each cell within the box.
    allowed : (*shape,) ndarray
        The share of each cell where the object may be.
    step : (ndim,) ndarray
        The cells' physical size.
    """

    def __init__(self, source: Source, box: Box, limit: Box, cells: int) -> None:
        spacing = np.array(source.spacing)
        self.matrix, self.shape = _grid_round(box, spacing, cells)
        self.frame = frame_of(self.matrix, self.shape)
        self.step = self.matrix.diagonal()[:-1] * spacing
        self.inside, self.allowed = box.covers(self.frame), limit.covers(self.frame)
        values, self.valid = source.sample(self.frame)
        self.channels = standardised(values, self.inside * self.valid)
        self.blank = not (
            self.valid.any() and np.ptp(values.reshape(len(values), -1), axis=1).max() > 1e-5
        )

    @functools.cached_property
    def palette(self) -> Palette:
        return Palette(self.channels, self.valid)

    @functools.cached_property
    def steps(self) -> list[Floats]:
        """The colour change from each cell to the next along each axis, against the usual one."""
        changes = [
            length(np.diff(self.channels, axis=axis)) for axis in range(1, len(self.shape) + 1)
        ]
        usual = np.float32(np.mean([change.mean() for change in changes]) + 1e-6)
        return [change / usual for change in changes]

    def spread(self, field: Floats, reach: float, blocking: float) -> Floats:
        """Smooth a field over about `reach` cells, but hardly across the picture's edges."""
        result = np.array(field, dtype=np.float32)
        for axis, change in enumerate(self.steps):
            lanes = (math.prod(self.shape[:axis]), -1, math.prod(self.shape[axis + 1 :]))
            passing = np.exp(-(1 + blocking * np.minimum(change, 8) ** 2) / reach)
            _kernels.spread_along(result.reshape(lanes), passing.reshape(lanes))
        return result

    def points_of(self, region: Floats) -> NDArray[np.float64]:
        """Where in the picture the likely cells of a soft region lie, (ndim, count)."""
        likely = smooth(region[None], 0.7)[0].ravel()
        return self.matrix[:-1] @ lattice(self.shape)[:, likely >= likely.max() * 0.4]

    def box_of(self, region: Floats) -> Box:
        """The box of those cells."""
        points, half = self.points_of(region), self.matrix.diagonal()[:-1] / 2
        return Box(points.min(1) + 0.5 - half, points.max(1) + 0.5 + half)


def standardised(values: Floats, weight: Floats) -> Floats:
    """Split bands into brightness and colour, on the scale of the brightness under `weight`."""
    brightness = values.mean(0, keepdims=True)
    weight = weight / np.float32(max(weight.sum(), 1e-6))
    centred = brightness - np.vdot(brightness, weight)
    spread = np.sqrt(np.vdot(centred * centred, weight)) + np.float32(1e-5)
    if len(values) == 1:
        return centred / spread
    return np.concatenate([centred, CHROMA_GAIN * (values - brightness)]) / spread
