"""GeoTIFF and other map rasters, whole or a window at a time."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..image import windows
from .extras import require
from .formats import identify
from .georeference import Georeference
from .image import Image, Layout, Stored, band_indices, is_alpha
from .limits import check_size
from .pictures import read

BLOCK_CACHE_BYTES = 128 * 2**20  # GDAL's default is 5% of the machine's memory, in every worker.
ALPHA_SAMPLE_SIDE = 256


class Raster:
    """An open raster. Get one from `open_raster`.

    Attributes
    ----------
    shape : (int, int)
        Rows and columns.
    georeference : Georeference or None
    """

    def __init__(self, dataset: Any, bands: Sequence[int] | None) -> None:
        self._dataset = dataset
        self.shape: tuple[int, int] = dataset.shape
        self.georeference = None
        if dataset.crs or not dataset.transform.is_identity:
            crs = dataset.crs.to_wkt() if dataset.crs else None
            self.georeference = Georeference(dataset.transform, crs)
        has_alpha = dataset.colorinterp[-1].name == "alpha" and is_alpha(self._sample_last_band())
        bands = range(1, dataset.count + 1 - has_alpha) if bands is None else bands
        self._bands = [index + 1 for index in band_indices(bands, dataset.count)]
        flags = {flag.name for flag in dataset.mask_flag_enums[0]}
        self._has_gaps = has_alpha if "alpha" in flags else "all_valid" not in flags

    @property
    def palette(self) -> NDArray[np.uint8] | None:
        """The RGB colour of each value, if the raster is indexed."""
        if self._dataset.colorinterp[0].name != "palette":
            return None
        return np.array(list(self._dataset.colormap(1).values()), np.uint8)[:, :3]

    def read(self, window: tuple[slice, ...], step: int = 1) -> NDArray[Any]:
        """Every `step`-th pixel as (rows, columns[, bands]), masked where there is no data."""
        shape = [-((part.start - part.stop) // step) for part in window]
        check_size(shape, len(self._bands) * np.dtype(self._dataset.dtypes[0]).itemsize)
        request = {
            "indexes": self._bands,
            "window": require("rasterio.windows").Window.from_slices(*window),
            "out_shape": (len(self._bands), *shape),
        }
        pixels = np.ascontiguousarray(np.moveaxis(self._dataset.read(**request), 0, -1))
        if self._has_gaps:
            pixels = _masked(pixels, self._dataset.read_masks(**request) == 0)
        return pixels[..., 0] if len(self._bands) == 1 else pixels

    def _sample_last_band(self) -> NDArray[Any]:
        middle = [(side // 2, min(side, side // 2 + ALPHA_SAMPLE_SIDE)) for side in self.shape]
        return self._dataset.read(self._dataset.count, window=tuple(middle))


class Loaded:
    """An image in memory, behind the interface of `Raster`."""

    def __init__(self, image: Image) -> None:
        if len(image.layout.shape) != 2:
            raise ValueError(f"it must be a 2-D image, got shape {image.shape}")
        self.shape, self.georeference = (image.shape[0], image.shape[1]), image.georeference
        self._pixels = image.pixels

    def read(self, window: tuple[slice, ...], step: int = 1) -> NDArray[Any]:
        """See `Raster.read`."""
        return self._pixels[window][::step, ::step]


@contextlib.contextmanager
def open_raster(path: Path, bands: Sequence[int] | None = None) -> Iterator[Raster]:
    """Open a raster for reading by windows. `bands` start at 1; the default is all but alpha."""
    rasterio = require("rasterio")
    with rasterio.Env(GDAL_CACHEMAX=BLOCK_CACHE_BYTES):
        with warnings.catch_warnings(
            action="ignore", category=rasterio.errors.NotGeoreferencedWarning
        ):
            dataset = rasterio.open(Path(path).absolute())
        with dataset:
            yield Raster(dataset, bands)


@contextlib.contextmanager
def open_picture(path: Path, bands: Sequence[int] | None = None) -> Iterator[Raster | Loaded]:
    """`open_raster` for maps and TIFF. A photo has no windows, and is decoded whole and upright."""
    if identify(path) in ("raster", "tiff"):
        with open_raster(path, bands) as raster:
            yield raster
    else:
        yield Loaded(read(path, bands=bands))


def read_raster(path: Path, bands: Sequence[int] | None) -> Stored:
    """Read a whole raster, with its spacing in metres on the ground."""
    with open_raster(path, bands) as raster:
        place, spacing, unit = raster.georeference, None, "px"
        pixels = raster.read(windows.whole(raster.shape))
        if place is not None:
            spacing, unit = place.spacing(raster.shape), "m" if place.crs else "map unit"
        image = Image(pixels, path, Layout.row_major(raster.shape), spacing, unit, place)
        return Stored(image, raster.palette)


def encode_geotiff(pixels: NDArray[Any], place: Georeference) -> bytes:
    """Encode (rows, columns[, bands]) as a tiled, compressed GeoTIFF."""
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    count, height, width = bands.shape
    with require("rasterio").MemoryFile() as file:
        with file.open(
            driver="GTiff",
            count=count,
            height=height,
            width=width,
            dtype=bands.dtype,
            crs=place.crs,
            transform=place.transform,
            tiled=True,
            compress="deflate",
        ) as dataset:
            dataset.write(bands)
        return file.read()


def _masked(pixels: NDArray[Any], missing: NDArray[np.bool_]) -> NDArray[Any]:
    # Among integers, one band at the nodata value is a saturated colour, such as pure red.
    # Among floats it is a gap, and NaN keeps it a gap when the mask is dropped.
    if pixels.dtype.kind == "f":
        gaps = missing.any(axis=0)
        pixels[gaps] = np.nan
    else:
        gaps = missing.all(axis=0)
    if not gaps.any():
        return pixels
    return np.ma.MaskedArray(pixels, np.stack([gaps] * pixels.shape[-1], axis=-1))
