"""Building footprints from a raster file and rough outlines, in files of any size."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from ..io.annotation import Annotation, with_geometries
from ..io.errors import reading
from ..io.georeference import Georeference
from ..io.marks import MarkFile, Marks, holds_marks
from ..io.output import check_output, write_bytes
from ..io.raster import open_picture, open_raster
from ..io.vectors import Layer
from ..io.writing import encode_layer, format_of, picture_suffix, write_picture
from .regions import read_regions
from .workers import Progress, Workers

if TYPE_CHECKING:
    from ..footprints import Footprint

BUILDINGS_PER_TASK = 128  # Enough work to be worth a process and the opening of the raster.
CROP_BYTES = 2**27
BAND_ROWS = 512  # Buildings are visited along bands this tall, so that blocks are decoded once.
USUAL_PIXEL = 0.3  # Metres; assumed of an aerial image that has no georeferencing.
BOX_FILL = 0.995  # A polygon that fills this much of its bounds is a bounding box.

Building = tuple[Any, NDArray[np.float64], Any]  # Rough geometry, ground matrix, kind.


def footprints(
    raster: str | os.PathLike[str],
    rough: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    max_deviation: float | None = None,
    threshold: float = 0.5,
    boxes: bool | None = None,
    crs: str | None = None,
    layer: str | None = None,
    bands: Sequence[int] | None = None,
    overlay: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Layer:
    """Turn rough buildings into square-cornered footprints on the image's edges.

    Only the pixels round each building are read, so the raster may be larger than memory. The
    result is the same for any number of workers.

    Parameters
    ----------
    raster : path-like
        The aerial image.
    rough : path-like
        A mask, label or probability raster, or a file of polygons, boxes or points.
    output : path-like, optional
        A .gpkg, .geojson or .csv file to write.
    max_deviation : float, optional
        How far an outline may move, in metres; in pixels if `raster` has no georeferencing.
    threshold : float, optional
        The probability above which a pixel is a building.
    boxes : bool, optional
        Whether polygons are bounding boxes. By default they are if all are upright rectangles.
    crs, layer : str, optional
        The coordinate system of `rough`, in place of its own, and its layer.
    bands : sequence of int, optional
        The bands of `raster` to use, counted from 1.
    overlay : path-like, optional
        A picture to draw the footprints into.
    workers : int, optional
        The number of processes; by default one for each core.
    scheduler : str, optional
        The address of a Dask scheduler. Its workers must see the files at the same paths.
    overwrite : bool, optional
        Whether `output` may be replaced.
    progress : callable, optional
        Called with the number of tasks done and their total.

    Returns
    -------
    Layer
        `geometries` and `attributes` for every feature of `rough`, in the raster's `crs`. The
        attributes are the feature's own, with "confidence" and "status".
    """
    raster, rough = Path(raster).absolute(), Path(rough).absolute()
    output, overlay = (None if path is None else Path(path) for path in (output, overlay))
    _check_options(max_deviation, threshold, output, overlay)
    for path in filter(None, (output, overlay)):
        check_output(path, overwrite=overwrite, inputs=(raster, rough))
    with reading(raster), open_picture(raster, bands) as image:
        shape, place = image.shape, image.georeference
    if place is None and max_deviation is not None:
        max_deviation *= USUAL_PIXEL
    with Workers(workers, scheduler) as pool:
        if holds_marks(rough):
            marks = MarkFile(rough, crs=crs, layer=layer).of(raster).in_pixels(shape, place)
            boxes = _are_boxes(marks) if boxes is None else boxes
        else:
            marks = _regions_on(shape, place, rough, read_regions(rough, pool, threshold), crs)
        buildings = _buildings(marks, bool(boxes), shape, place)
        job = functools.partial(_refine_some, raster, bands, max_deviation)
        refined = _refine_all(job, buildings, pool, progress)
    from ..footprints import reconcile  # Late, so that the workers need not wait for Numba here.

    result = _layer(marks, reconcile(refined), place)
    if output is not None:
        write_bytes(output, encode_layer(result, format_of(output), output), overwrite=overwrite)
    if overlay is not None:
        from .drawing import overview

        write_picture(overview(raster, result, bands=bands), overlay, overwrite=overwrite)
    return result


def _check_options(
    max_deviation: float | None, threshold: float, output: Path | None, overlay: Path | None
) -> None:
    if output is not None and format_of(output) not in ("gpkg", "geojson", "csv"):
        raise ValueError(f"output must end in .gpkg, .geojson or .csv, got {output.name}")
    if overlay is not None:
        picture_suffix(overlay)
    if max_deviation is not None and not max_deviation > 0:
        raise ValueError(f"max_deviation must be positive, got {max_deviation}")
    if not 0 < threshold < 1:
        raise ValueError(f"threshold must be between 0 and 1, got {threshold}")


def _geometries(items: Sequence[Any]) -> NDArray[Any]:
    return np.array([item.geometry for item in items], dtype=object)


def _are_boxes(marks: list[Annotation]) -> bool:
    shapes = _geometries([mark for mark in marks if mark.kind == "outline" and mark.geometry])
    return bool((shapely.area(shapes) >= BOX_FILL * shapely.area(shapely.envelope(shapes))).all())


def _regions_on(
    shape: tuple[int, int],
    place: Georeference | None,
    rough: Path,
    regions: list[Annotation],
    crs: str | None,
) -> list[Annotation]:
    """Move a rough raster's regions from its own grid to the image's."""
    with open_raster(rough) as mask:
        own_shape, own = mask.shape, mask.georeference
    if own is None or place is None or own == place:
        drawn_on = shape if own and own == place else own_shape
        return Marks(regions, rough.name, shape=drawn_on).in_pixels(shape, place)
    on_map = with_geometries(regions, shapely.transform(_geometries(regions), own.to_map))
    return Marks(on_map, rough.name, crs or own.crs).in_pixels(shape, place)


def _buildings(
    marks: list[Annotation], boxes: bool, shape: tuple[int, int], place: Georeference | None
) -> list[Building]:
    geometries = _geometries(marks)
    centres = np.nan_to_num(shapely.bounds(geometries).reshape(-1, 2, 2).mean(axis=1))
    centres = centres.clip(0, shape[::-1])
    grounds = place.ground(centres) if place and marks else [USUAL_PIXEL * np.eye(2)] * len(marks)
    kinds = ["box" if boxes or mark.kind == "box" else "outline" for mark in marks]
    return list(zip(geometries, grounds, kinds, strict=True))


def _refine_all(
    job: Any, buildings: list[Building], pool: Workers, progress: Progress | None
) -> list["Footprint"]:
    roughs = np.array([rough for rough, _, _ in buildings], dtype=object)
    left, top = np.nan_to_num(shapely.bounds(roughs)).T[:2]
    order = np.lexsort((left, top // BAND_ROWS))
    starts = range(0, len(order), BUILDINGS_PER_TASK)
    tasks = [[buildings[i] for i in order[start : start + BUILDINGS_PER_TASK]] for start in starts]
    visited = [footprint for some in pool.map(job, tasks, progress) for footprint in some]
    return [visited[position] for position in np.argsort(order)]


def _refine_some(
    raster: Path, bands: Sequence[int] | None, max_deviation: float | None, some: list[Building]
) -> list["Footprint"]:
    """Each building sees a window that it alone fixes, so the grouping cannot matter."""
    from ..footprints import refine

    refined: list[Footprint] = []
    while rest := some[len(refined) :]:
        crops = _read_crops(raster, bands, rest)
        for (crop, window), (rough, ground, kind) in zip(crops, rest, strict=False):
            refined.append(
                refine(crop, window, rough, ground, kind=kind, max_deviation=max_deviation)
            )
    return refined


def _read_crops(raster: Path, bands: Sequence[int] | None, some: list[Building]) -> list[Any]:
    """The pixels and the window of as many buildings as fit in `CROP_BYTES`.

    Reading is kept apart from refining: results allocated among GDAL's blocks would pin the
    blocks' memory after it is freed, and the process would grow to the raster's size.
    """
    from ..footprints import window_of

    crops, room = [], CROP_BYTES
    with reading(raster), open_picture(raster, bands) as image:
        for rough, ground, _ in some:
            window = window_of(rough, ground, image.shape)
            crop = None if window is None else image.read(window)
            crops.append((crop, window))
            room -= 0 if crop is None else crop.nbytes
            if room < 0:
                break
    return crops


def _layer(
    marks: list[Annotation], refined: list["Footprint"], place: Georeference | None
) -> Layer:
    taken = {name.casefold() for mark in marks for name in mark.attributes}
    confidence, status = (_free_name(name, taken) for name in ("confidence", "status"))
    attributes = [
        ({} if "id" in taken else {"id": number})
        | mark.attributes
        | {confidence: float(footprint.confidence), status: footprint.status}
        for number, (mark, footprint) in enumerate(zip(marks, refined, strict=True), start=1)
    ]
    if place is None:
        return Layer(list(_geometries(refined)), attributes, None)
    return Layer(list(shapely.transform(_geometries(refined), place.to_map)), attributes, place.crs)


def _free_name(name: str, taken: set[str]) -> str:
    """A field name that leaves the feature's own attributes alone."""
    return _free_name(f"shapecut_{name}", taken) if name in taken else name
