"""An image as read from a file: its pixels, and what is needed to write on the same grid."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

if TYPE_CHECKING:
    from .georeference import Georeference


@dataclass(frozen=True, eq=False)
class Layout:
    """How an array's axes lie along a file's own indices: (x, y), or (i, j, k) in a volume.

    Attributes
    ----------
    shape : tuple of int
        The array's spatial shape.
    axes : tuple of int
        The file axis that each array axis runs along.
    flipped : tuple of int
        The array axes that run against their file axis.
    affine : (4, 4) ndarray or None
        From the file's indices to RAS millimetres, for medical images.
    header : object or None
        The header of a NIfTI source.
    """

    shape: tuple[int, ...]
    axes: tuple[int, ...]
    flipped: tuple[int, ...] = ()
    affine: NDArray[np.float64] | None = None
    header: Any = None

    @classmethod
    def row_major(cls, shape: Sequence[int]) -> "Layout":
        """The layout of (y, x) or (z, y, x) arrays."""
        return cls(tuple(shape), tuple(reversed(range(len(shape)))))

    def from_file(self, array: NDArray[Any]) -> NDArray[Any]:
        """Reorder an array indexed as the file is. Trailing axes stay where they are."""
        trailing = range(len(self.axes), array.ndim)
        return np.flip(array.transpose(*self.axes, *trailing), self.flipped)

    def to_file(self, array: NDArray[Any]) -> NDArray[Any]:
        """The inverse of `from_file`."""
        trailing = range(len(self.axes), array.ndim)
        return np.flip(array, self.flipped).transpose(*np.argsort(self.axes), *trailing)

    def position_from_file(self, position: Sequence[float]) -> NDArray[np.float64]:
        """Convert continuous coordinates, which are whole numbers at pixel corners."""
        return self._mirrored(np.asarray(position, dtype=float)[list(self.axes)])

    def position_to_file(self, position: Sequence[float]) -> NDArray[np.float64]:
        """The inverse of `position_from_file`."""
        return self._mirrored(np.asarray(position, dtype=float))[np.argsort(self.axes)]

    def _mirrored(self, position: NDArray[np.float64]) -> NDArray[np.float64]:
        is_flipped = [axis in self.flipped for axis in range(len(self.shape))]
        return np.where(is_flipped, np.array(self.shape) - position, position)


@dataclass(frozen=True, eq=False)
class Image:
    """What `read` returns. Pass it wherever an image is expected, or to `numpy.asarray`.

    Attributes
    ----------
    pixels : ndarray
        Upright and in the file's bit depth, channels last; a masked array if there is nodata.
    path : Path
        The file, or the folder of a DICOM series.
    layout : Layout
        How the array's axes relate to the file's indices.
    spacing : tuple of float or None
        The size of a pixel along each spatial axis, in `unit`.
    unit : str
        "m" on maps, "mm" in medical images, the file's own in microscopy, otherwise "px".
    georeference : Georeference or None
        The transform and coordinate system of a map.
    focal_length : float or None
        A photo's 35 mm-equivalent focal length, which `scan` can use.
    """

    pixels: NDArray[Any] = field(repr=False)
    path: Path
    layout: Layout = field(repr=False)
    spacing: tuple[float, ...] | None = None
    unit: str = "px"
    georeference: "Georeference | None" = field(default=None, repr=False)
    focal_length: float | None = None

    @property
    def channel_axis(self) -> int | None:
        """-1 if the last axis holds channels, otherwise None."""
        return -1 if self.pixels.ndim > len(self.layout.shape) else None

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of `pixels`. The spatial part is `layout.shape`."""
        return self.pixels.shape

    @property
    def ndim(self) -> int:
        """The number of axes of `pixels`."""
        return self.pixels.ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of `pixels`."""
        return self.pixels.dtype

    def __getitem__(self, index: Any) -> Any:
        return self.pixels[index]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(np.ma.getdata(self.pixels), dtype=dtype, copy=copy)


class Stored(NamedTuple):
    """An image's values as its file holds them. Pictures and masks interpret them differently."""

    image: Image
    palette: NDArray[np.uint8] | None = None  # RGB for each index.
    alpha: NDArray[Any] | None = None
    white_is_zero: bool = False


def is_alpha(band: NDArray[Any]) -> bool:
    """Whether a band marked as alpha is that: writers so mark any fourth band, infrared too."""
    return band.dtype.kind == "u" and np.isin(band, (0, 255, 65535)).mean() > 0.5


def band_indices(bands: Sequence[int], count: int) -> list[int]:
    """Turn band numbers, which start at 1, into indices."""
    if not len(bands) or not all(1 <= band <= count for band in bands):
        raise ValueError(f"bands must be numbers from 1 to {count}, got {list(bands)}")
    return [band - 1 for band in bands]


def page_index(page: int | None, count: int) -> int:
    """Turn a page number, which starts at 1, into an index. None is the first page."""
    if page is not None and not 1 <= page <= count:
        raise ValueError(f"page must be a number from 1 to {count}, got {page}")
    return 0 if page is None else page - 1
