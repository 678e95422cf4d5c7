"""Masks paired with their images, from folders, COCO or labelme, and read one at a time."""

import dataclasses
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

from ..image.labels import Colour
from .annotation import Annotation, paint
from .image import Image, Layout
from .limits import check_size
from .listing import ByName, list_images
from .marks import MarkFile, holds_marks
from .masks import read_labelled
from .pictures import read
from .tables import read_groups

Item = TypeVar("Item")
PathLike = str | os.PathLike[str]

CACHED_BYTES = 2**28  # Training reads a case several times; a set this small is decoded once.


class Lazy(Sequence[Item], Generic[Item]):
    """A sequence that makes each item when it is asked for."""

    def __init__(self, make: Callable[[int], Item], length: int) -> None:
        self._make, self._range = make, range(length)

    def __len__(self) -> int:
        return len(self._range)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._make(each) for each in self._range[index]]
        return self._make(self._range[index])


class MaskSet:
    """A set of masks, each with its image if there are images.

    Parameters
    ----------
    masks : iterable of path-like
        Mask images, folders or patterns; or COCO or labelme files, or a folder of the latter.
    images : iterable of path-like, optional
        Where the images are. They are matched to the masks by name.
    categories : sequence of str, optional
        The only COCO categories or labelme labels to keep.
    instances : bool, optional
        Whether each annotation is an example of its own, and not a part labelled by its
        category. By default it is, if some image has two annotations of one category.
    bands : sequence of int, optional
        The bands of the images to keep, counted from 1.
    keep_empty : bool, optional
        Whether an image that has no annotation gives an empty mask, and is not left out.
    names : sequence of str, optional
        The images that a vector file, which names none, is drawn on; by default `images`.

    Attributes
    ----------
    names : list of str
    masks : sequence of ndarray
    images : sequence of Image, or None
    instances : bool
    categories : dict
        The label of each category's name, for COCO and labelme.
    files : list of Path
        Every file that is read.
    """

    def __init__(
        self,
        masks: Iterable[PathLike],
        images: Iterable[PathLike] = (),
        *,
        categories: Sequence[str] = (),
        instances: bool | None = None,
        bands: Sequence[int] | None = None,
        keep_empty: bool = False,
        names: Sequence[str] = (),
    ) -> None:
        given = [Path(path) for path in masks]
        self._bands, self._colours = bands, dict[Colour, int]()
        self._cache: dict[int, tuple[Image, Image | None]] = {}
        self._room = CACHED_BYTES
        self._marks = MarkFile(*given) if any(map(_is_annotated, given)) else None
        self.categories: dict[str, int] = {}
        self.instances = bool(instances)
        listed = list_images(images)
        if self._marks is None:
            self.files = list_images(given)
            self.names = list(map(str, self.files))
        else:
            self.files = list(self._marks.paths)
            self.names = self._marks.names or list(names or map(str, listed))
            self._choose_annotated(self._marks, categories, instances, keep_empty)
        self._paths = self._pair(listed)
        self.files += self._paths
        count = len(self.names)
        self.masks: Sequence[NDArray[Any]] = Lazy(lambda i: self.case(i)[0].pixels, count)
        self.images: Sequence[Any] | None = (
            Lazy(lambda i: self.case(i)[1], count) if self._paths else None
        )

    @functools.cached_property
    def spacing(self) -> list[tuple[float, ...]] | None:
        """Each case's spacing, if every file states one."""
        steps = []
        for index in range(len(self.names)):
            if (spacing := self.case(index)[0].spacing) is None:
                return None
            steps.append(spacing)
        return steps

    def groups(self, table: PathLike) -> list[str]:
        """Each case's group, from a CSV file with the columns "image" and "group" or "patient"."""
        by_name = ByName(read_groups(Path(table)))
        groups = [by_name.get(name) for name in self.names]
        if None in groups:
            raise ValueError(f"{table} gives no group for {self.names[groups.index(None)]}")
        return list(map(str, groups))

    def case(self, index: int, like: Image | None = None) -> tuple[Image, Image | None]:
        """A mask with its spacing, and its image. `like` stands in for an image."""
        if index in self._cache:
            return self._cache[index]
        image = read(self._paths[index], bands=self._bands) if self._paths else like
        if self._marks is None:
            mask = read_labelled(Path(self.names[index]), image, self._colours)
        else:
            mask = self._draw(self._marks, self.names[index], image)
        self._room -= mask.pixels.nbytes + (image.pixels.nbytes if image else 0)
        if self._room > 0 and like is None:
            self._cache[index] = mask, image
        return mask, image

    def _choose_annotated(
        self, marks: MarkFile, categories: Sequence[str], instances: bool | None, keep_empty: bool
    ) -> None:
        if not self.names:
            raise ValueError(f"{self.files[0]} names no image; give the images that it belongs to")
        labels = {
            name: list(map(_category, _outlines(marks.of(name).annotations))) for name in self.names
        }
        present = sorted({label for some in labels.values() for label in some})
        if not (present or keep_empty) or not set(categories) <= set(present):
            wanted = f"outlines of {', '.join(categories)}" if categories else "outlines"
            raise ValueError(f"{self.files[0]} has no {wanted}; it has {present or 'none'}")
        kept = sorted(categories) or present
        numbered = all(name.isdecimal() and int(name) > 0 for name in kept)
        self.categories = {name: int(name) if numbered else k for k, name in enumerate(kept, 1)}
        labels = {name: [each for each in some if each in kept] for name, some in labels.items()}
        self.names = [name for name, some in labels.items() if some or keep_empty]
        if instances is None:
            self.instances = any(len(set(some)) < len(some) for some in labels.values())

    def _pair(self, listed: list[Path]) -> list[Path]:
        masks = {path.absolute() for path in self.files}
        if not listed:
            return []
        by_name = ByName({str(path): path for path in listed if path.absolute() not in masks})
        paths = [by_name.get(name) for name in self.names]
        if None in paths:
            raise ValueError(f"no image is named like {self.names[paths.index(None)]}")
        return [path for path in paths if path]

    def _draw(self, file: MarkFile, name: str, image: Image | None) -> Image:
        marks = file.of(name)
        shape = image.layout.shape if image else marks.shape
        if shape is None:
            raise ValueError(f"{marks.source} does not state the size of {name}; give the images")
        check_size(shape, 4)
        placed = marks.in_pixels(shape, image.georeference if image else None)
        kept = [mark for mark in _outlines(placed) if _category(mark) in self.categories]
        parts = [self.categories[_category(mark)] for mark in kept]
        labels = paint(kept, range(1, len(kept) + 1) if self.instances else parts, shape)
        if image is None:
            return Image(labels, Path(name), Layout.row_major(shape))
        return dataclasses.replace(image, pixels=labels)


def _is_annotated(path: Path) -> bool:
    """labelme keeps its files beside the images. One JSON file among masks is a description."""
    if not path.is_dir():
        return holds_marks(path)
    first = min(path.glob("[!.]*.json"), default=None)
    return first is not None and b'"shapes"' in first.read_bytes()


def _outlines(marks: list[Annotation]) -> list[Annotation]:
    return [mark for mark in marks if mark.kind == "outline" and mark.geometry]


def _category(mark: Annotation) -> str:
    return str(mark.attributes.get("label", "object")).strip()
