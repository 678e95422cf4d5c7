"""The polygons of a mask or probability raster of any size, read a strip at a time."""

import functools
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ..image.labels import has_blends
from ..io.annotation import Annotation
from ..io.errors import reading
from ..io.extras import require
from ..io.raster import Raster, open_raster
from .workers import Workers

STRIP_PIXELS = 2**24  # About 150 MB of working arrays.
PROBABILITY_LEVELS = 16  # Fewer values could be the slivers of labels at a window's edge.
SAMPLE_SIDE = 512
SAMPLE_COUNT = 8  # Windows with something in them, from which the kind of raster is judged.

Piece = tuple[int, Any]  # A value, and a polygon of pixels that have it.


def read_regions(
    path: Path, workers: Workers, threshold: float = 0.5, strip_pixels: int = STRIP_PIXELS
) -> list[Annotation]:
    """One outline for each object, in the raster's pixels and in reading order.

    Outlines that cross strips are joined, and are the same for any `strip_pixels`.
    """
    with reading(path), open_raster(path) as raster:
        height, width = raster.shape
        full_scale = _probability_scale(raster)
    step = max(strip_pixels // width, 1)
    strips = [slice(top, min(top + step, height)) for top in range(0, height, step)]
    traced = workers.map(functools.partial(_trace_strip, path, full_scale, threshold), strips)
    pieces = [piece for whole, _ in traced for piece in whole]
    for value, parts in _by_value([piece for _, cut in traced for piece in cut]).items():
        pieces += [
            (value, part) for part in _canonical(shapely.get_parts(shapely.union_all(parts)))
        ]
    pieces.sort(key=lambda piece: (piece[1].bounds[1], piece[1].bounds[0], piece[1].wkb))
    return _objects(pieces)


def _probability_scale(raster: Raster) -> int | None:
    """The value that means certainty, if the raster holds probabilities as integers."""
    height, width = raster.shape
    seen = 0
    for top in range(0, height, SAMPLE_SIDE):
        for left in range(0, width, SAMPLE_SIDE):
            bottom, right = min(top + SAMPLE_SIDE, height), min(left + SAMPLE_SIDE, width)
            values = _values(raster, np.s_[top:bottom, left:right])
            if values.dtype.kind == "f" or seen == SAMPLE_COUNT:
                return None
            if values.any():
                if values.dtype.kind == "u" and has_blends(values, PROBABILITY_LEVELS):
                    return int(np.iinfo(values.dtype).max)
                seen += 1
    return None


def _values(raster: Raster, window: tuple[slice, ...]) -> NDArray[Any]:
    values = np.ma.filled(raster.read(window), 0)
    if values.ndim == 2:
        return values
    if values.shape[2] != 3 or values.dtype != np.uint8:
        raise ValueError(f"a mask or probability must have one band, got {values.shape[2]}")
    return values.max(axis=2)


def _labels(values: NDArray[Any], full_scale: int | None, threshold: float) -> NDArray[Any]:
    if full_scale is not None:
        return (values > threshold * full_scale).view(np.uint8)
    if values.dtype.kind == "f":
        values = np.nan_to_num(values)
        beyond = values[abs(values - 0.5) > 0.501]  # Rounding can carry a probability past 1.
        if (beyond % 1).any():
            raise ValueError("it must hold whole numbers, or probabilities from 0 to 1")
        values = np.where(values < 2, values > threshold, values)
    return values if values.dtype in (np.uint8, np.uint16) else values.astype(np.int32)


def _trace_strip(
    path: Path, full_scale: int | None, threshold: float, rows: slice
) -> tuple[list[Piece], list[Piece]]:
    """The strip's whole regions, and those that reach its top or bottom."""
    with reading(path), open_raster(path) as raster:
        labels = _labels(_values(raster, (rows, slice(0, raster.shape[1]))), full_scale, threshold)
    offset = require("rasterio").Affine.translation(0, rows.start)
    whole: list[Piece] = []
    cut: list[Piece] = []
    for outline, value in require("rasterio.features").shapes(labels, labels > 0, transform=offset):
        shell, *holes = map(np.array, outline["coordinates"])
        polygon = _canonical(shapely.Polygon(shell, holes))
        is_whole = rows.start < polygon.bounds[1] and polygon.bounds[3] < rows.stop
        (whole if is_whole else cut).append((int(value), polygon))
    return whole, cut


def _canonical(polygons: Any) -> Any:
    """Corners only, from a fixed starting corner, so that seams leave no trace."""
    corners = shapely.simplify(shapely.normalize(polygons), 0, preserve_topology=False)
    return shapely.normalize(corners)  # The order of holes depends on their vertices.


def _by_value(pieces: list[Piece]) -> dict[int, list[Any]]:
    grouped = defaultdict(list)
    for value, polygon in pieces:
        grouped[value].append(polygon)
    return grouped


def _objects(pieces: list[Piece]) -> list[Annotation]:
    """Values are ids if most regions have their own, and otherwise classes."""
    grouped = _by_value(pieces)
    if len(grouped) > max(1, len(pieces) / 2):
        return [
            Annotation("outline", shapely.union_all(parts), {"id": value})
            for value, parts in sorted(grouped.items())
        ]
    return [
        Annotation(
            "outline", polygon, {"id": number} | ({"value": value} if len(grouped) > 1 else {})
        )
        for number, (value, polygon) in enumerate(pieces, start=1)
    ]
