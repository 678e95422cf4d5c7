"""Outlines drawn on a raster that may be too large to read whole."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from .. import plot
from ..image import windows
from ..io.errors import reading
from ..io.raster import open_picture
from ..io.vectors import Layer
from ..result import Result, Segment


def overview(
    path: str | os.PathLike[str],
    found: Result | Layer,
    longest: int = 4096,
    bands: Sequence[int] | None = None,
) -> NDArray[np.uint8]:
    """Draw what `find_in_windows` or `footprints` found on its raster, reduced to fit `longest`."""
    with reading(Path(path)), open_picture(Path(path), bands) as raster:
        step = math.ceil(max(raster.shape) / longest)
        pixels, place = raster.read(windows.whole(raster.shape), step), raster.georeference
    shape = pixels.shape[:2]
    if isinstance(found, Result):
        outlines = np.array([each.polygon for each in found.objects], dtype=object)
    else:
        outlines = np.array(found.geometries, dtype=object)
        outlines = shapely.transform(outlines, place.to_pixels) if place else outlines
    outlines = shapely.transform(outlines, lambda xy: xy * np.divide(shape, raster.shape)[::-1])
    objects = [_to_draw(outline, shape) for outline in outlines if shapely.area(outline) > 0]
    return plot.overlay(pixels, Result(objects=objects, shape=shape, spacing=(1, 1), image=pixels))


def _to_draw(outline: Any, shape: tuple[int, ...]) -> Segment:
    box = windows.between(*np.reshape(outline.bounds, (2, 2))[:, ::-1].clip(0, shape))
    patch = np.broadcast_to(True, windows.shape_of(box))
    return Segment(confidence=1, window=box, patch=patch, image_shape=shape, fitted=outline)
