"""GeoTIFF and other map rasters, whole or a window at a time."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .extras import require
from .georeference import Georeference
from .image import Image, Layout, Stored, band_indices
from .limits import check_size

BLOCK_CACHE_BYTES = 128 * 2**20  # GDAL's default is 5% of the machine's memory, in every worker.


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
        if bands is None:
            kinds = enumerate(dataset.colorinterp, start=1)
            bands = [band for band, kind in kinds if kind.name != "alpha"]
        self._bands = [index + 1 for index in band_indices(bands, dataset.count)]

    @property
    def palette(self) -> NDArray[np.uint8] | None:
        """The RGB colour of each value, if the raster is indexed."""
        if self._dataset.colorinterp[0].name != "palette":
            return None
        return np.array(list(self._dataset.colormap(1).values()), np.uint8)[:, :3]

    def read(self, window: tuple[slice, ...] | None = None) -> NDArray[Any]:
        """The pixels as (rows, columns[, bands]), masked where no band has data."""
        rows, columns = window or (slice(0, side) for side in self.shape)
        depth = len(self._bands) * np.dtype(self._dataset.dtypes[0]).itemsize
        check_size((rows.stop - rows.start, columns.stop - columns.start), depth)
        bounds = ((rows.start, rows.stop), (columns.start, columns.stop))
        pixels = np.moveaxis(self._dataset.read(self._bands, window=bounds), 0, -1)
        pixels = np.ascontiguousarray(pixels)
        if self._dataset.mask_flag_enums[0][0].name != "all_valid":
            pixels = _masked(pixels, self._dataset.read_masks(self._bands, window=bounds) == 0)
        return pixels[..., 0] if len(self._bands) == 1 else pixels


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


def read_raster(path: Path, bands: Sequence[int] | None) -> Stored:
    """Read a whole raster, with its spacing in metres on the ground."""
    with open_raster(path, bands) as raster:
        place, spacing, unit = raster.georeference, None, "px"
        pixels = raster.read()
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
    return np.ma.MaskedArray(pixels, np.repeat(gaps[..., None], pixels.shape[-1], axis=-1))
