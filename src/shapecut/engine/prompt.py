"""What the user has said about one object."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ..grid.neighbours import Window
from ..image import windows
from ..image.frame import Frame

BACKGROUND = -1


class Region(NamedTuple):
    """An array that fills one window of the image and is zero elsewhere."""

    window: Window
    values: NDArray[Any]

    @classmethod
    def of(cls, array: NDArray[Any]) -> Self:
        return cls(windows.whole(array.shape), array)

    def over(self, window: Window) -> NDArray[Any]:
        return windows.move(self.values, self.window, window)

    def on(self, frame: Frame) -> NDArray[np.float32]:
        # The margin lets the edge of a tightly cropped mask fade as it would uncropped.
        pad = np.ceil(frame.steps).astype(int)
        wider = windows.between(windows.starts(self.window) - pad, windows.stops(self.window) + pad)
        return frame.take(self.over(wider), wider)

    def bounds(self) -> Window | None:
        """The smallest window around the values above one half."""
        inner = windows.bounds(self.values > 0.5)
        return inner and windows.shift(inner, self.window)


class Seeds(NamedTuple):
    """Pixels of known label: (n, ndim) `points`, with `BACKGROUND` or the label of a part."""

    points: NDArray[np.intp]
    labels: NDArray[np.int32]

    @classmethod
    def of(cls, array: NDArray[Any]) -> Self:
        flat = np.flatnonzero(array != 0)
        points = np.stack(np.unravel_index(flat, array.shape), axis=1)
        return cls(points, array[tuple(points.T)].astype(np.int32))

    @property
    def inside(self) -> NDArray[np.intp]:
        """The points on the object."""
        return self.points[self.labels > 0]

    def over(self, window: Window) -> NDArray[np.int32]:
        """Paint the seeds on the pixels of a window, with 0 for unknown."""
        return self._paint(self.points - windows.starts(window), windows.shape_of(window))

    def on(self, frame: Frame) -> NDArray[np.int32]:
        """Paint each seed on its nearest cell, so that none is lost on a coarser grid."""
        return self._paint(np.rint(frame.to_grid(self.points)).astype(np.intp), frame.shape)

    def _paint(self, cells: NDArray[np.intp], shape: tuple[int, ...]) -> NDArray[np.int32]:
        painted = np.zeros(shape, np.int32)
        on_grid = ((cells >= 0) & (cells < shape)).all(axis=1)
        for side in (self.labels < 0, self.labels > 0):  # The object wins a shared cell.
            painted[tuple(cells[on_grid & side].T)] = self.labels[on_grid & side]
        return painted


class Guides(NamedTuple):
    """A prompt on a working grid. What the user did not give is None."""

    seeds: NDArray[np.int32] | None
    box: NDArray[np.bool_] | None
    mask: NDArray[np.float32] | None
    probability: NDArray[np.float32] | None


@dataclass(frozen=True, eq=False)
class Prompt:
    """Any of a box, seeds, a rough mask and another model's probability, for one object."""

    box: Window | None = None
    seeds: Seeds | None = None
    mask: Region | None = None
    probability: Region | None = None

    @cached_property
    def extent(self) -> Window | None:
        """The window around all that points at the object; None if nothing does.

        With a box it is the box, grown to hold any object seeds outside it.
        """
        guesses = [guess.bounds() for guess in (self.mask, self.probability) if guess]
        parts = [self.box] if self.box else [window for window in guesses if window]
        if self.seeds and len(points := self.seeds.inside):
            parts.append(windows.between(points.min(axis=0), points.max(axis=0) + 1))
        return windows.union(parts) if parts else None

    @property
    def gives_size(self) -> bool:
        """Whether `extent` is about the object's own, which seeds alone do not promise."""
        return bool(self.box or self.mask or self.probability)

    def on(self, frame: Frame) -> Guides:
        return Guides(
            seeds=self.seeds.on(frame) if self.seeds else None,
            box=frame.covers(self.box) if self.box else None,
            mask=self.mask.on(frame) if self.mask else None,
            probability=self.probability.on(frame) if self.probability else None,
        )
