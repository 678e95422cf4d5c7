"""TIFF without georeferencing: scans, multi-band images and microscopy stacks."""

import io
import logging
import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray

from .image import Image, Layout, Stored, is_alpha, page_index
from .limits import check_size
from .photos import upright

logger = logging.getLogger("shapecut")
logging.getLogger("tifffile").addHandler(logging.NullHandler())  # It remarks on sound files too.

GEO_TAGS = ("ModelTiepointTag", "ModelTransformationTag", "GDAL_NODATA")
CHANNEL_AXES = "SC"
MAX_UNNAMED_BANDS = 16  # A last axis this short, in an array saved without axis names, is bands.


def has_geo_tags(path: Path) -> bool:
    """Whether a TIFF holds georeferencing or a nodata value, which GDAL interprets."""
    with tifffile.TiffFile(path) as tiff:
        return any(tag in tiff.pages.first.tags for tag in GEO_TAGS)


def count_pages(path: Path) -> int:
    """The number of full-size pages or slices."""
    with tifffile.TiffFile(path) as tiff:
        return len(_pages(tiff)) if _is_document(tiff) else math.prod(_stack_shape(_series(tiff)))


def read_tiff(path: Path, page: int | None) -> Stored:
    """Read a stack of like pages as a volume, and of unlike pages the first or the chosen one."""
    with tifffile.TiffFile(path) as tiff:
        if _is_document(tiff):
            pages = _pages(tiff)
            if page is None and len(pages) > 1:
                logger.warning("%s has %d pages; reading page 1.", path, len(pages))
            part, page = pages[page_index(page, len(pages))], None
        else:
            part = _series(tiff)
            if page is not None and _stack_shape(part) == [len(part)]:  # The rest stay unread.
                part, page = part[page_index(page, len(part))].aspage(), None
        pixels = _decode(part, page)
        tags = part.keyframe
        spacing, unit = _spacing(tiff, tags)
        palette = tags.colormap if tags.photometric == tifffile.PHOTOMETRIC.PALETTE else None
        if pixels.ndim == 3:
            pixels = upright(pixels, tags.tags.valueof("Orientation", 1))
    alpha = None
    if any(tags.extrasamples) and is_alpha(pixels[..., -1]):
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
    if tags.photometric == tifffile.PHOTOMETRIC.SEPARATED:
        pixels = _cmyk_to_rgb(pixels)
    layout = Layout.row_major(pixels.shape[:-1])
    return Stored(
        Image(pixels, path, layout, spacing and spacing[-len(layout.shape) :], unit),
        None if palette is None else (palette.T >> (8 * (palette.max() > 255))).astype(np.uint8),
        alpha,
        white_is_zero=tags.photometric == tifffile.PHOTOMETRIC.MINISWHITE,
    )


def encode_tiff(pixels: NDArray[Any], axes: str, spacing: Any = None, unit: str = "px") -> bytes:
    """Encode an array with `axes` such as "ZYX" or "YXS"; OME metadata carries the spacing."""
    metadata: dict[str, Any] = {"axes": axes}
    is_calibrated = spacing is not None and unit != "px"
    if is_calibrated:
        metadata["UUID"] = "00000000-0000-0000-0000-000000000000"  # The default is random.
        for axis, step in zip(axes, spacing, strict=False):
            metadata |= {f"PhysicalSize{axis}": step, f"PhysicalSize{axis}Unit": unit}
    buffer = io.BytesIO()
    is_colour = axes.endswith("S") and pixels.shape[-1] == 3
    tifffile.imwrite(
        buffer,
        pixels,
        photometric="rgb" if is_colour else "minisblack",
        planarconfig="contig" if axes.endswith("S") else None,
        compression="zlib",
        ome=is_calibrated,
        metadata=metadata,
    )
    return buffer.getvalue()


def _pages(tiff: tifffile.TiffFile) -> list[Any]:
    pages = (page.aspage() for page in tiff.pages)
    return [page for page in pages if not (page.is_reduced or page.is_mask)]


def _series(tiff: tifffile.TiffFile) -> Any:
    """The first series or, where each page was saved as its own, all the pages."""
    first = tiff.series[0]
    if tiff.is_ome or len(tiff.series) == 1 or len(first) > 1:
        return first
    pages = _pages(tiff)
    return tifffile.TiffPageSeries(pages, (len(pages), *first.shape), first.dtype, "I" + first.axes)


def _is_document(tiff: tifffile.TiffFile) -> bool:
    return not tiff.is_ome and len({page.shape for page in _pages(tiff)}) > 1


def _named_axes(part: Any) -> str:
    unnamed_bands = part.axes == "QYX" and part.shape[2] <= MAX_UNNAMED_BANDS < min(part.shape[:2])
    return "YXS" if unnamed_bands else part.axes


def _stack_shape(part: Any) -> list[int]:
    sizes = zip(_named_axes(part), part.shape, strict=True)
    return [size for axis, size in sizes if axis not in "YX" + CHANNEL_AXES and size > 1]


def _decode(part: Any, page: int | None) -> NDArray[Any]:
    """The pixels as ([z,] y, x, channels)."""
    axes, stack = _named_axes(part), _stack_shape(part)
    plane = [part.shape[axes.index(axis)] for axis in "YX"]
    channels = [index for index, axis in enumerate(axes) if axis in CHANNEL_AXES]
    depth = math.prod(part.shape[index] for index in channels) * part.dtype.itemsize
    check_size([math.prod(stack), *plane] if stack else plane, depth)
    if len(stack) > (1 if page is None else 2):
        raise ValueError(f"it has axes {axes} of {part.shape}; choose a volume with `page`")
    pixels = np.moveaxis(part.asarray(), channels, range(-len(channels), 0))
    pixels = pixels.reshape(*stack, *plane, -1)
    if page is None:
        return pixels
    index = page_index(page, stack[0] if stack else 1)
    return pixels[index].copy() if stack else pixels


def _cmyk_to_rgb(inks: NDArray[Any]) -> NDArray[Any]:
    full = np.iinfo(inks.dtype).max
    return ((full - inks[..., :3]) * (1 - inks[..., 3:4] / np.float32(full))).astype(inks.dtype)


def _spacing(tiff: tifffile.TiffFile, tags: Any) -> tuple[tuple[float, ...] | None, str]:
    """The (z, y, x) steps and their unit. Dots per inch are left out: most are a default."""
    if tiff.is_ome:
        sizes = next(ElementTree.fromstring(tiff.ome_metadata or "").iterfind(".//{*}Pixels"))
        if across := sizes.get("PhysicalSizeX"):
            steps = tuple(float(sizes.get(f"PhysicalSize{axis}", across)) for axis in "ZYX")
            return steps, sizes.get("PhysicalSizeXUnit", "µm")
    imagej = tiff.imagej_metadata or {}
    if min(tags.resolution) > 0:
        width, height = (1 / density for density in tags.resolution)
        if "unit" in imagej or "spacing" in imagej:
            unit = str(imagej.get("unit", "px"))
            unit = "µm" if unit in ("um", "micron", "microns", r"\u00B5m") else unit
            return (abs(float(imagej.get("spacing", 1))), height, width), unit
        if tags.resolutionunit == tifffile.RESUNIT.CENTIMETER:
            return (10 * width, 10 * height, 10 * width), "mm"
    return None, "px"
