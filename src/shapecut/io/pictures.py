"""`read`: any image file as the picture that a viewer would show."""

import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import reading
from .formats import identify
from .image import Image, Layout, Stored, band_indices

ITK_READERS = {"nrrd": "NrrdImageIO", "meta": "MetaImageIO", "dicom": "GDCMImageIO"}


def read(
    path: str | os.PathLike[str], *, bands: Sequence[int] | None = None, page: int | None = None
) -> Image:
    """Read an image or a volume, with its spacing and its place in the world.

    Photos are turned upright and medical volumes to RAS order. The result can be passed wherever
    an image is expected, and results made from it are saved on the file's own grid.

    Parameters
    ----------
    path : path-like
        A JPEG, PNG, WebP, HEIC, TIFF, GeoTIFF, NIfTI, NRRD or DICOM file, or a folder that
        holds one DICOM series.
    bands : sequence of int, optional
        The bands or channels to keep, counted from 1.
    page : int, optional
        The page of a multi-page file to keep, counted from 1. By default, TIFF pages of one
        size form a volume.

    Returns
    -------
    Image

    Raises
    ------
    ValueError
        If the file is damaged, in another format, or past the limits on size.
    ImportError
        If the format needs an extra that is not installed.
    """
    path = Path(path)
    with reading(path):
        kind = identify(path)
        stored = read_stored(path, kind, page, bands)
        image = dataclasses.replace(stored.image, pixels=_as_shown(stored))
        if bands is not None and kind != "raster":
            image = _choose_bands(image, bands)
    pixels = image.pixels
    if image.channel_axis is not None and pixels.shape[-1] == 1:
        pixels = pixels[..., 0]
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), order="C", copy=False)
    return dataclasses.replace(image, pixels=pixels)


def read_stored(
    path: Path, kind: str, page: int | None = None, bands: Sequence[int] | None = None
) -> Stored:
    """Decode a file of the `kind` that `identify` gave. Only rasters skip unwanted `bands`."""
    if kind in ("photo", "heic"):
        from .photos import read_heic, read_photo

        return (read_photo if kind == "photo" else read_heic)(path, page)
    if kind == "tiff":
        from .tiff import read_tiff

        return read_tiff(path, page)
    if page not in (None, 1):
        raise ValueError(f"page must be 1 in a file without pages, got {page}")
    if kind == "raster":
        from .raster import read_raster

        return read_raster(path, bands)
    from .medical import read_dicom_series, read_itk, read_nifti

    if kind in ITK_READERS:
        return read_itk(path, ITK_READERS[kind])
    return read_nifti(path) if kind == "nifti" else read_dicom_series(path)


def count_pages(path: Path) -> int:
    """The number of pages of a TIFF; 1 for any other image."""
    from . import tiff

    with reading(path):
        return tiff.count_pages(path) if identify(path) == "tiff" else 1


def _as_shown(stored: Stored) -> NDArray[Any]:
    pixels, shape = stored.image.pixels, stored.image.layout.shape
    if stored.palette is not None:
        indices = pixels.reshape(shape)
        pixels = stored.palette[np.ma.getdata(indices).astype(np.uint16)]
        if np.ma.is_masked(indices):
            pixels = np.ma.MaskedArray(pixels, np.stack([np.ma.getmask(indices)] * 3, axis=-1))
    if stored.white_is_zero:
        pixels = -pixels if pixels.dtype.kind == "f" else ~pixels
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if stored.alpha is not None and stored.alpha.min() < stored.alpha.max():
        pixels = _on_backdrop(pixels, stored.alpha)
    return pixels


def _on_backdrop(pixels: NDArray[Any], alpha: NDArray[Any]) -> NDArray[Any]:
    """Lay a transparent picture on white, or on black if it is light and would vanish."""
    full = np.iinfo(pixels.dtype).max
    opacity = alpha[..., None] / np.float32(full)
    covered = pixels * opacity
    backdrop = 0 if covered.mean() / opacity.mean() > full / 2 else full
    return np.rint(covered + backdrop * (1 - opacity)).astype(pixels.dtype)


def _choose_bands(image: Image, bands: Sequence[int]) -> Image:
    pixels = image.pixels.reshape(*image.layout.shape, -1)
    if pixels.ndim == 4 and pixels.shape[-1] == 1 and image.layout.affine is None:
        # A TIFF that stores its bands as pages.
        pixels = np.moveaxis(pixels[..., 0], 0, -1)
        layout, spacing = Layout.row_major(pixels.shape[:2]), image.spacing and image.spacing[1:]
        image = dataclasses.replace(image, layout=layout, spacing=spacing)
    return dataclasses.replace(image, pixels=pixels[..., band_indices(bands, pixels.shape[-1])])
