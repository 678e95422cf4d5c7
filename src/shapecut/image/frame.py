"""Working grids: where in an image, how large and how turned the grid of a cut lies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..grid.neighbours import Window
from . import _resample, windows

# Samples averaged along each axis of a cell. Skipping the rest of a larger cell adds little
# noise, and lets the cost follow the working grid instead of the image.
SAMPLES_PER_CELL = 4


@dataclass(frozen=True, eq=False)
class Frame:
    """A grid of `shape` whose cell `index` is centred on pixel ``origin + matrix @ index``."""

    origin: NDArray[np.float64]
    matrix: NDArray[np.floating]
    shape: tuple[int, ...]

    @classmethod
    def around(cls, centre: ArrayLike, matrix: ArrayLike, shape: Sequence[int]) -> Self:
        """Centre a grid on a pixel position; `matrix`'s columns are its steps, in pixels."""
        steps = np.asarray(matrix, np.float64)
        origin = np.asarray(centre, np.float64) - steps @ (np.subtract(shape, 1) / 2)
        return cls(origin, steps, tuple(int(size) for size in shape))

    @classmethod
    def over(
        cls, window: Window, spacing: Sequence[float] | None = None, cells: float = math.inf
    ) -> Self:
        """Cover a window with about `cells` cells, as cubic as can be without splitting pixels.

        Examples
        --------
        >>> Frame.over((slice(0, 400), slice(0, 100)), cells=400).shape
        (40, 10)
        """
        sizes = np.array(windows.shape_of(window))
        lengths = sizes * np.asarray(spacing or 1.0)
        counts, free = sizes.astype(float), np.ones(len(sizes), bool)
        while sizes.prod() > cells and free.any():
            side = (lengths[free].prod() * counts[~free].prod() / cells) ** (1 / free.sum())
            counts[free] = np.clip(lengths / side, 1, sizes)[free]
            pinned = free & ((counts == sizes) | (counts == 1))
            free &= ~pinned if pinned.any() else False
        shape = np.rint(counts).astype(int)
        return cls.around(windows.starts(window) + (sizes - 1) / 2, np.diag(sizes / shape), shape)

    @property
    def steps(self) -> NDArray[np.float64]:
        """The size of a cell along each axis of the image, in pixels."""
        return np.linalg.norm(self.matrix, axis=1)

    def spacing(self, pixel: Sequence[float]) -> tuple[float, ...]:
        """The size of a cell along each of its own axes, given that of a pixel."""
        return tuple(np.linalg.norm(self.matrix.T * pixel, axis=1).tolist())

    def to_image(self, indices: ArrayLike) -> NDArray[np.float64]:
        """Turn (..., ndim) cell positions into pixel positions."""
        return np.asarray(indices) @ self.matrix.T + self.origin

    def to_grid(self, pixels: ArrayLike) -> NDArray[np.float64]:
        """Turn (..., ndim) pixel positions into cell positions."""
        return (np.asarray(pixels) - self.origin) @ np.linalg.inv(self.matrix).T

    def on(self, other: "Frame") -> "Frame":
        """Express this grid in the cells of another, as if that one were the image."""
        matrix = np.linalg.solve(other.matrix, self.matrix)
        return Frame(other.to_grid(self.origin), matrix, self.shape)

    def window(self, shape: Sequence[int], cells: Window | None = None) -> Window:
        """Find the pixels that the grid, or some of its `cells`, covers in an image of `shape`."""
        cells = cells or windows.whole(self.shape)
        half = np.array(windows.shape_of(cells)) / 2
        centre = self.to_image(windows.starts(cells) + half - 0.5) + 0.5
        reach = np.abs(self.matrix) @ half - 1e-6
        low, high = np.floor(centre - reach), np.ceil(centre + reach)
        return windows.between(np.clip(low, 0, shape), np.clip(high, 0, shape))

    def covers(self, window: Window) -> NDArray[np.bool_]:
        """Mark the cells whose centres lie in a window."""
        inside = np.ones(self.shape, bool)
        grid = np.ogrid[windows.whole(self.shape)]
        for axis, row, start in zip(window, self.matrix, self.origin + 0.5, strict=True):
            position = sum((step * at for step, at in zip(row, grid, strict=True) if step), start)
            if position.min() < axis.start or position.max() >= axis.stop:
                inside &= (position >= axis.start) & (position < axis.stop)
        return inside

    def take(self, array: NDArray[Any], window: Window | None = None) -> NDArray[np.float32]:
        """Average an array that fills the image, or `window` of it, over each cell; 0 outside."""
        window = window or windows.whole(array.shape)
        shifted = Frame(self.origin - windows.starts(window), self.matrix, self.shape)
        picks = shifted.picks(array.shape)
        pixels = np.ascontiguousarray(array[picks], np.float32)[..., np.newaxis]
        means, frame = shifted.reduce(pixels, picks)
        return frame.interpolate(means)[0] * self.covers(window)

    def lift(self, array: NDArray[Any], window: Window) -> NDArray[np.float32]:
        """Interpolate an array on this grid, with any leading axis, at the pixels of a window."""
        corners = windows.starts(window)[np.newaxis]
        return self.lift_tiles(array, corners, windows.shape_of(window))[0]

    def lift_tiles(
        self, array: NDArray[Any], corners: NDArray[np.intp], shape: tuple[int, ...]
    ) -> NDArray[np.float32]:
        """`lift` onto many windows of one `shape`, stacked along a new first axis."""
        values = array.reshape(-1, *self.shape)
        lifted = _warp(values, np.linalg.inv(self.matrix), self.to_grid(corners), shape)
        return lifted.reshape(len(corners), *array.shape[: -len(shape)], *shape)

    def interpolate(self, values: NDArray[Any]) -> NDArray[np.float32]:
        """Read (C, ...) `values` at the centre of each cell, linearly and with edges repeated."""
        return _warp(values, self.matrix, self.origin[np.newaxis], self.shape)[0]

    def picks(self, shape: Sequence[int]) -> Window:
        """Choose the pixels of an image to read: strided slices, never empty."""
        strides = np.maximum(self.steps / SAMPLES_PER_CELL + 1e-6, 1).astype(int)
        covered = self.window(shape)
        low = np.minimum(windows.starts(covered), np.subtract(shape, 1))
        high = np.maximum(windows.stops(covered), low + 1)
        first = low + (np.minimum(strides, high - low) - 1) // 2
        return tuple(slice(*map(int, ends)) for ends in zip(first, high, strides, strict=True))

    def reduce(
        self, pixels: NDArray[np.float32], picks: Window
    ) -> tuple[NDArray[np.float32], "Frame"]:
        """Average (..., C) picked pixels to about the cells' size, passing over NaN.

        Returns the (C, ...) means, and this frame as it lies on them.
        """
        ndim = len(self.shape)
        strides = np.array([axis.step for axis in picks])
        factors = np.maximum(self.steps / strides + 0.35, 1).astype(np.int64)
        volume = pixels.reshape((1,) * (3 - ndim) + pixels.shape)
        means = _resample.block_means(volume, np.concatenate([np.ones(3 - ndim, int), factors]))
        size, first = strides * factors, windows.starts(picks) + strides * (factors - 1) / 2
        frame = Frame((self.origin - first) / size, self.matrix / size[:, np.newaxis], self.shape)
        return means.reshape(len(means), *means.shape[-ndim:]), frame


def _warp(
    values: NDArray[Any],
    matrix: NDArray[np.floating],
    origins: NDArray[np.float64],
    shape: tuple[int, ...],
) -> NDArray[np.float32]:
    """Read (C, ...) `values` on a grid from each of `origins`, into (n, C, *shape)."""
    ndim = len(shape)
    same_grid = len(origins) == 1 and values.shape[1:] == shape
    if same_grid and np.abs(matrix - np.eye(ndim)).max() + np.abs(origins).max() < 1e-9:
        return np.array(values[np.newaxis], np.float32, order="C")
    source = np.require(values, np.float32, ("C", "W"))
    affines = np.zeros((len(origins), 3, 4))
    affines[:, -ndim:, 3 - ndim : 3], affines[:, -ndim:, 3] = matrix, origins
    targets = np.empty((len(origins), len(values), *shape), np.float32)
    if ndim == 3:
        _resample.warp(source, affines, targets)
    else:
        _resample.warp(source[:, np.newaxis], affines, targets[:, :, np.newaxis])
    return targets
