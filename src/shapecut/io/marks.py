"""Files of boxes, points and outlines: CSV, COCO, labelme and vector formats."""

import dataclasses
import functools
import json
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from . import coco, labelme
from .annotation import Annotation, with_geometries
from .errors import reading
from .formats import split_name
from .georeference import LON_LAT, Georeference
from .listing import ByName, list_images
from .tables import read_marks
from .vectors import VECTOR_SUFFIXES, annotations_of, read_layer

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
MARK_SUFFIXES = (".json", *TABLE_SUFFIXES, *VECTOR_SUFFIXES)
EVERY_IMAGE = ""


@dataclass(frozen=True)
class Marks:
    """What a file says about one image.

    Attributes
    ----------
    annotations : list of Annotation
    source : str
        The file's name.
    crs : str or None
        Their coordinate system, if the file or the user names one.
    shape : (int, int) or None
        The size of the image that they were drawn on, if the file states it.
    """

    annotations: list[Annotation]
    source: str
    crs: str | None = None
    shape: tuple[int, int] | None = None

    def in_pixels(self, shape: tuple[int, ...], place: Georeference | None) -> list[Annotation]:
        """The annotations in the pixel coordinates of an image of `shape`."""
        if self.shape not in (None, shape):
            drawn, actual = (" x ".join(map(str, s[::-1])) for s in (self.shape or (), shape))
            raise ValueError(f"{self.source} was drawn on {drawn} pixels; the image has {actual}")
        geometries = np.array([mark.geometry for mark in self.annotations], dtype=object)
        if self.shape is not None or not shapely.get_num_coordinates(geometries).any():
            return self.annotations
        if place is None:
            self._check_are_pixels(geometries)
            return self.annotations
        # Coordinates that land on the raster as map coordinates do not do so by chance.
        systems = [self.crs] if self.crs else [None, LON_LAT]
        for crs in systems:
            moved = shapely.transform(geometries, functools.partial(place.to_pixels, crs=crs))
            if _any_inside(moved, shape):
                return with_geometries(self.annotations, moved)
        if self.crs is None and _any_inside(geometries, shape):
            return self.annotations
        raise ValueError(
            f"nothing in {self.source} lies on the image; check that they cover the same place, "
            "or name the file's coordinate system with --crs"
        )

    def _check_are_pixels(self, geometries: Any) -> None:
        # GeoJSON always claims degrees, also where it holds pixels, as QuPath's does.
        points = shapely.get_coordinates(geometries)
        is_geojson = self.source.lower().endswith("json")
        if self.crs and not (is_geojson and (len(points) == 1 or np.ptp(points, axis=0).max() > 1)):
            raise ValueError(f"{self.source} has map coordinates; the image has no georeferencing")


class MarkFile:
    """A CSV, COCO, labelme or vector file, or a folder of labelme files.

    Parameters
    ----------
    *paths : path-like
    crs : str, optional
        The coordinate system, such as "EPSG:32636", in place of the one that the file names.
    layer : str, optional
        The layer of a vector file that has several.

    Attributes
    ----------
    paths : list of Path
        The files that were read.
    """

    def __init__(
        self, *paths: str | os.PathLike[str], crs: str | None = None, layer: str | None = None
    ) -> None:
        self.paths = list_images(paths, (".json",))
        self._crs = crs
        self._images: dict[str, Callable[[], Marks]] = {}
        for path in self.paths:
            with reading(path):
                images = _index(path, layer)
            for name in images.keys() & self._images.keys():
                raise ValueError(f"{path} describes {name or 'every image'}, as another file does")
            self._images |= images
        self._by_name = ByName(self._images)

    @property
    def names(self) -> list[str]:
        """The images that the file names."""
        return [name for name in self._images if name != EVERY_IMAGE]

    def of(self, image: str | Path) -> Marks:
        """What the file says about `image`, which is matched by name."""
        load = self._images.get(str(image)) or self._by_name.get(image)
        load = load or self._images.get(EVERY_IMAGE)
        if load is None:
            raise ValueError(f"{self.paths[0]} has no entry for {Path(image).name}")
        with reading(self.paths[0]):
            marks = load()
        return dataclasses.replace(marks, crs=self._crs or marks.crs)


def holds_marks(path: Path) -> bool:
    """Whether a file holds annotations and not pixels, going by its suffix."""
    return path.name.lower().endswith(MARK_SUFFIXES)


def _any_inside(geometries: Any, shape: tuple[int, ...]) -> bool:
    bounds = shapely.bounds(geometries)
    return bool(((bounds[:, 2:] >= 0) & (bounds[:, :2] <= shape[::-1])).all(axis=1).any())


def _index(path: Path, layer: str | None) -> dict[str, Callable[[], Marks]]:
    """For each image, a function that parses its annotations, since a COCO file may be vast."""
    suffix = split_name(path)[1]
    if suffix in TABLE_SUFFIXES:
        rows, crs = read_marks(path)
        rows = rows or {EVERY_IMAGE: []}
        return {
            name: functools.partial(Marks, marks, path.name, crs) for name, marks in rows.items()
        }
    document = json.loads(path.read_bytes()) if suffix.endswith(".json") else {}
    if suffix in VECTOR_SUFFIXES or "features" in document:
        features = read_layer(path, layer)
        return {
            EVERY_IMAGE: functools.partial(Marks, annotations_of(features), path.name, features.crs)
        }
    if "shapes" in document:
        size = _size(document.get("imageHeight"), document.get("imageWidth"))
        marks = Marks(labelme.parse_shapes(document["shapes"]), path.name, shape=size)
        return {document.get("imagePath") or path.name: lambda: marks}
    if "images" in document and "annotations" in document:
        return _index_coco(path, document)
    raise ValueError("it must be CSV, COCO or labelme JSON, GeoJSON, GeoPackage or a shapefile")


def _index_coco(path: Path, document: dict[str, Any]) -> dict[str, Callable[[], Marks]]:
    categories = {entry["id"]: entry["name"] for entry in document.get("categories", [])}
    entries = defaultdict(list)
    for entry in document["annotations"]:
        entries[entry["image_id"]].append(entry)

    def parse(image: dict[str, Any]) -> Marks:
        marks = [coco.parse_annotation(entry, categories) for entry in entries[image["id"]]]
        return Marks(marks, path.name, shape=_size(image.get("height"), image.get("width")))

    return {image["file_name"]: functools.partial(parse, image) for image in document["images"]}


def _size(height: int | None, width: int | None) -> tuple[int, int] | None:
    return (int(height), int(width)) if height and width else None
