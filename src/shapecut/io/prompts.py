"""Prompts in a file's own coordinates, turned into the arguments of `segment`."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from .annotation import Annotation, paint
from .image import Image, Layout
from .listing import ByName, list_images
from .marks import MarkFile, Marks
from .masks import read_mask, read_probability, read_scribbles

LAYERS = ("scribbles", "mask", "probability")


@dataclass(frozen=True)
class Prompts:
    """What to outline, for one image or for many.

    Attributes
    ----------
    annotations : sequence of Annotation
        Boxes and points for every image, in pixels or in the file's voxel indices.
    marks : MarkFile, optional
        Boxes, points or rough outlines from a file.
    scribbles, mask, probability : Path, optional
        An image of strokes, a rough mask or another model's output; or a folder that holds one
        under each image's name.
    background : int, optional
        The value of background strokes, if it is not 2.
    """

    annotations: Sequence[Annotation] = ()
    marks: MarkFile | Marks | None = None
    scribbles: Path | None = None
    mask: Path | None = None
    probability: Path | None = None
    background: int | None = None

    @property
    def files(self) -> list[Path]:
        """Every file that the prompts are read from."""
        layers = [path for name in LAYERS if (path := getattr(self, name))]
        return list_images(layers) + (self.marks.paths if isinstance(self.marks, MarkFile) else [])

    def of(self, image: Path) -> "Prompts":
        """Keep only what concerns one image."""
        own: dict[str, Any] = {name: path.absolute() for name, path in self._layers_of(image)}
        if isinstance(self.marks, MarkFile):
            own["marks"] = self.marks.of(image)
        return dataclasses.replace(self, **own)

    def arguments(self, image: Image, parts: Sequence[int] = ()) -> dict[str, Any] | None:
        """The keywords for `segment`; None if a file says that the image holds no object.

        `parts` are the labels of a prior that has several, which points must then name.
        """
        own, layout = self.of(image.path), image.layout
        marks = list(own.annotations)
        if isinstance(own.marks, Marks):
            marks += own.marks.in_pixels(layout.shape, image.georeference)
            if not (marks or own.scribbles or own.mask or own.probability):
                return None
        marks = _on_image([mark for mark in marks if mark.geometry], image)
        objects = [mark for mark in marks if mark.kind in ("box", "outline")]
        given: dict[str, Any] = {}
        if own.mask or any(mark.kind == "box" for mark in objects):
            given["box"] = [_box(mark, layout) for mark in objects] or None
        elif objects:
            given["mask"] = paint(objects, range(1, len(objects) + 1), layout.shape)
        if own.mask:
            given["mask"] = read_mask(own.mask, image)
        if own.probability:
            given["probability"] = read_probability(own.probability, image)
        if own.scribbles:
            given["seeds"] = read_scribbles(own.scribbles, image, own.background)
        if points := [mark for mark in marks if mark.kind in ("point", "background")]:
            seeds = given.setdefault("seeds", np.zeros(layout.shape, np.int32))
            values = _part_labels(points, parts) if len(parts) > 1 else _owners(points, objects)
            for point, value in zip(points, values, strict=True):
                seeds[_pixels(point, layout)] = -1 if point.kind == "background" else value
        return given

    @cached_property
    def _folders(self) -> dict[str, ByName[Path]]:
        given = {name: getattr(self, name) for name in LAYERS}
        return {
            name: ByName({str(path): path for path in list_images([folder])})
            for name, folder in given.items()
            if folder and folder.is_dir()
        }

    def _layers_of(self, image: Path) -> list[tuple[str, Path]]:
        layers = []
        for name in LAYERS:
            if given := getattr(self, name):
                path = self._folders[name].get(image) if name in self._folders else given
                if path is None:
                    raise ValueError(f"{given} holds nothing named like {image.name}")
                layers.append((name, path))
        return layers


def _on_image(marks: list[Annotation], image: Image) -> list[Annotation]:
    """Check the marks. On a map they may cover more ground than this image does."""
    size = np.array(image.layout.shape)[np.argsort(image.layout.axes)]
    kept: list[Annotation] = []
    outside: list[Annotation] = []
    for mark in marks:
        points = mark.coordinates
        if points.shape[1] != len(size):
            raise ValueError(_wrong_dimension(image, mark))
        is_area = mark.kind in ("box", "outline")
        reaches = points.max(axis=0) > 0 if is_area else points.max(axis=0) >= 0
        (kept if (reaches & (points.min(axis=0) < size)).all() else outside).append(mark)
    if outside and not (image.georeference and kept):
        start = ",".join(f"{number:g}" for number in outside[0].coordinates.min(axis=0))
        raise ValueError(
            f"the {outside[0].kind} at {start} lies outside {image.path.name}, "
            f"which is {' x '.join(map(str, size))}"
        )
    return kept


def _wrong_dimension(image: Image, mark: Annotation) -> str:
    if len(image.layout.shape) == 2:
        return f"{image.path.name} is 2-D: a box is X0,Y0,X1,Y1 and a point X,Y"
    return (
        f"{image.path.name} is a volume, but the {mark.kind} is 2-D: a box is I0,J0,K0,I1,J1,K1 "
        "and a point I,J,K. To go slice by slice, pass --follow"
    )


def _box(mark: Annotation, layout: Layout) -> list[float]:
    points = mark.coordinates
    ends = [layout.position_from_file(end) for end in (points.min(axis=0), points.max(axis=0))]
    return np.sort(ends, axis=0).ravel().tolist()


def _pixels(mark: Annotation, layout: Layout) -> tuple[NDArray[np.intp], ...]:
    """The array indices under a point or a stroke."""
    if shapely.get_dimensions(mark.geometry) == 1:
        mark = dataclasses.replace(mark, geometry=shapely.segmentize(mark.geometry, 0.5))
    centres = [layout.position_from_file(np.floor(point) + 0.5) for point in mark.coordinates]
    return tuple(np.clip(centres, 0, np.subtract(layout.shape, 1)).astype(np.intp).T)


def _owners(points: list[Annotation], objects: list[Annotation]) -> list[int]:
    """A point joins the box or outline nearest to it or, without any, the points of its id."""
    if not objects:
        numbers: dict[Any, int] = {}
        owners = [0] * len(points)
        for place, point in enumerate(points):
            if point.kind == "point":
                name = point.attributes.get("id")
                key = ("row", place) if name is None else name
                owners[place] = numbers.setdefault(key, len(numbers) + 1)
        return owners
    ends = np.array(
        [[each.coordinates.min(axis=0), each.coordinates.max(axis=0)] for each in objects]
    )
    centres, halves = ends.mean(axis=1), np.ptp(ends, axis=1) / 2
    reaches = (abs(point.coordinates[0] - centres) / halves for point in points)
    return [int(reach.max(axis=1).argmin()) + 1 for reach in reaches]


def _part_labels(points: list[Annotation], parts: Sequence[int]) -> list[int]:
    named = {str(part): part for part in parts}
    labels = [str(point.attributes.get("label")) for point in points]
    if any(
        p.kind == "point" and label not in named for p, label in zip(points, labels, strict=True)
    ):
        raise ValueError(
            f"the prior has the parts {', '.join(named)}; give points in a CSV file whose column "
            "'label' names each one's part"
        )
    return [named.get(label, 0) for label in labels]
