"""Clicks and scribbles as seeds, at a cost that follows the stroke and not the image."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..engine.prompt import BACKGROUND, Seeds
from ..image import windows

PIECE = 32  # Pixels. A line is painted in pieces, as a long diagonal has a large bounding box.
THINNEST = 0.5  # The radius that paints a line without gaps.


@dataclass(frozen=True, eq=False)
class Stroke:
    """A click or a scribble.

    Attributes
    ----------
    path : (n, ndim) ndarray of int
        The pixels that it joins with straight lines.
    radius : (ndim,) ndarray
        The brush, in pixels along each axis.
    label : int
        -1 on background, and otherwise 1 or the part of a labelled prior.
    """

    path: NDArray[np.intp]
    radius: NDArray[np.float64]
    label: int

    @classmethod
    def checked(
        cls, path: ArrayLike, radius: ArrayLike, label: int, shape: tuple[int, ...]
    ) -> Self:
        ndim, limit = len(shape), max(shape)
        points, reach = np.asarray(path, np.float64), np.asarray(radius, np.float64)
        if points.shape[1:] != (ndim,) or not points.size or not np.isfinite(points).all():
            raise ValueError(f"each point must be {ndim} finite numbers, got {points.tolist()}")
        if reach.shape not in ((), (ndim,)) or not ((reach >= 0) & (reach <= limit)).all():
            raise ValueError(f"radius must be 1 or {ndim} numbers in [0, {limit}], got {radius!r}")
        # Far-off points would make a line that takes long to paint and shows nowhere.
        pixels = np.rint(points.clip(-8 * limit, 8 * limit)).astype(np.intp)
        return cls(pixels, np.broadcast_to(reach, ndim).copy(), label)

    @property
    def background(self) -> bool:
        return self.label == BACKGROUND

    def pixels(self, shape: tuple[int, ...]) -> NDArray[np.intp]:
        """List the (n, ndim) pixels under the brush, some of them twice; at least one."""
        radius = np.maximum(self.radius, THINNEST)
        painted = []
        for start, stop in itertools.pairwise([self.path[0], *self.path]):
            count = int(np.abs(stop - start).max()) // PIECE + 2
            for ends in itertools.pairwise(np.linspace(start, stop, count)):
                painted.append(_near_line(np.array(ends), radius, shape))
        if not any(map(len, painted)):
            start = tuple(self.path[0].tolist())
            raise ValueError(f"the point {start} lies outside the image, whose shape is {shape}")
        return np.concatenate(painted)


def _near_line(
    ends: NDArray[np.float64], radius: NDArray[np.float64], shape: tuple[int, ...]
) -> NDArray[np.intp]:
    low = np.ceil(ends.min(axis=0) - radius).clip(0, shape)
    high = (np.floor(ends.max(axis=0) + radius) + 1).clip(0, shape)
    pixels = np.mgrid[windows.between(low, high)].reshape(len(shape), -1).T
    offsets, line = (pixels - ends[0]) / radius, (ends[1] - ends[0]) / radius
    along = (offsets @ line / max(line @ line, 1e-12)).clip(0, 1)
    return pixels[((offsets - along[:, np.newaxis] * line) ** 2).sum(axis=1) <= 1 + 1e-9]


def painted_over(
    seeds: Seeds | None, pixels: NDArray[np.intp], label: int, shape: tuple[int, ...]
) -> Seeds:
    """Add seeds, in the order that `Seeds.of` has. The later mark on a pixel wins."""
    points, labels = pixels, np.full(len(pixels), label, np.int32)
    if seeds is not None:
        points, labels = np.vstack([points, seeds.points]), np.hstack([labels, seeds.labels])
    kept = np.unique(np.ravel_multi_index(tuple(points.T), shape), return_index=True)[1]
    return Seeds(points[kept], labels[kept])
