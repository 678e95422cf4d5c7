"""What a batch can do to each of its images. A job is plain data, so that it can be sent."""

import dataclasses
import functools
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

import shapecut

from ..io.errors import reading
from ..io.formats import identify
from ..io.image import Image
from ..io.prompts import Prompts
from ..io.raster import open_raster

if TYPE_CHECKING:
    from ..result import Result

FORMAT_OF_KIND = {"photo": "png", "heic": "png", "tiff": "tif", "raster": "tif", "nrrd": "nrrd"}


class Outcome(NamedTuple):
    """A job's result, a function that draws it at most so many pixels long, and any pages."""

    result: "Result"
    draw: Callable[[int], NDArray[np.uint8]]
    pages: Sequence[NDArray[Any]] = ()


@dataclass(frozen=True, kw_only=True)
class Job:
    """The base of jobs. `bands` and `page` are those of `shapecut.read`."""

    bands: Sequence[int] | None = None
    page: int | None = None

    @property
    def files(self) -> list[Path]:
        """The files that the job reads beside its images."""
        return []

    def of(self, image: Path) -> Self:
        """The job with only what concerns one image."""
        return self

    def format_for(self, image: Path) -> str:
        """The format that keeps an image's grid."""
        with reading(image):
            return FORMAT_OF_KIND.get(identify(image), "nii.gz")

    def run(self, image: Path, **pool: Any) -> Outcome:
        """Do the job. `pool` takes `workers`, `scheduler` and `progress`, for a vast image."""
        raise NotImplementedError

    def read(self, image: Path) -> Image:
        """Read an image with the job's bands and page."""
        return shapecut.read(image, bands=self.bands, page=self.page)


@dataclass(frozen=True, kw_only=True)
class Find(Job):
    """`find_rectilinear`; on a map or with `window`, `find_in_windows`.

    `max_objects` is 1 by default, and unlimited on a map. `classic` runs
    `classic.opposing_metrics` instead.
    """

    max_objects: int | None = None
    min_area: float | None = None
    max_area: float | None = None
    window: int | None = None
    classic: bool = False

    def __post_init__(self) -> None:
        if self.classic and (self.min_area or self.max_area or self.window):
            raise ValueError("the classic method takes no bounds on area and no window")

    def format_for(self, image: Path) -> str:
        return "gpkg" if self._is_map(image) else super().format_for(image)

    def run(self, image: Path, **pool: Any) -> Outcome:
        areas: dict[str, Any] = {"min_area": self.min_area, "max_area": self.max_area}
        if not self.classic and (self.window or self._is_map(image)):
            from .drawing import overview
            from .tiling import find_in_windows

            options: dict[str, Any] = areas | {"window": self.window, "bands": self.bands}
            result = find_in_windows(image, self.max_objects, **options, **pool)
            return Outcome(result, functools.partial(overview, image, result, bands=self.bands))
        picture: Any = self.read(image)
        if self.classic:
            found: Any = shapecut.classic.opposing_metrics(picture, self.max_objects or 1)
        else:
            found = shapecut.find_rectilinear(picture, self.max_objects or 1, **areas)
        return drawn(shapecut.Result.of(found, picture))

    def _is_map(self, image: Path) -> bool:
        with reading(image):
            if identify(image) != "raster":
                return False
            with open_raster(image) as raster:
                return raster.georeference is not None


@dataclass(frozen=True, kw_only=True)
class Segmentation(Job):
    """`segment`, with `prior` None, "rectilinear" or the path of a model file."""

    prompts: Prompts = field(default_factory=Prompts)
    prior: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if self.prior not in (None, "rectilinear"):
            object.__setattr__(self, "prior", Path(self.prior or "").absolute())

    @property
    def files(self) -> list[Path]:
        return self.prompts.files + ([self.prior] if isinstance(self.prior, Path) else [])

    def of(self, image: Path) -> Self:
        return dataclasses.replace(self, prompts=self.prompts.of(image))

    def run(self, image: Path, **pool: Any) -> Outcome:
        picture: Any = self.read(image)
        arguments = self.arguments(picture)
        if arguments is None:
            return drawn(shapecut.Result.of([], picture))
        return drawn(shapecut.segment(picture, **arguments))

    def arguments(self, image: Image) -> dict[str, Any] | None:
        """The keywords for `segment`, as `Prompts.arguments` gives them, with the prior."""
        prior = self.load_prior()
        arguments = self.prompts.arguments(image, getattr(prior, "labels", ()))
        return None if arguments is None else arguments | {"prior": prior}

    def load_prior(self) -> Any:
        """The prior. A process reads its file once."""
        if not isinstance(self.prior, Path):
            return self.prior
        if not self.prior.is_file():
            raise ValueError(
                f'prior must be "rectilinear" or a model file; {self.prior} is neither'
            )
        status = self.prior.stat()
        return _load_prior(self.prior, (status.st_ino, status.st_size, status.st_ctime_ns))


@dataclass(frozen=True, kw_only=True)
class Scan(Job):
    """`scan`, on every page of a multi-page TIFF. The result shows the first."""

    max_pages: int | None = None

    def format_for(self, image: Path) -> str:
        return "png"

    def run(self, image: Path, **pool: Any) -> Outcome:
        count = 1 if self.page else shapecut.io.count_pages(image)
        numbers = [self.page] if count == 1 else range(1, count + 1)
        first, pages = None, []
        for number in numbers:
            picture: Any = dataclasses.replace(self, page=number).read(image)
            found = shapecut.scan(picture, self.max_pages, focal_length=picture.focal_length)
            pages += [page.image for page in found]
            if found and first is None:
                first = shapecut.Result.of([page.segment for page in found], picture)
        if first is None:
            raise ValueError(f"found no page in {image.name}")
        return drawn(first)._replace(pages=pages)


def drawn(result: "Result") -> Outcome:
    """The outcome of a result that holds its image."""
    return Outcome(result, functools.partial(_draw, result))


def _draw(result: "Result", longest: int) -> NDArray[np.uint8]:
    side = max(result.shape[-2:])
    if len(result.shape) == 3:  # Slices are small, and their voxels seldom square.
        side = max(side, 512)
    return shapecut.plot.overlay(result.image, result, longest=min(side, longest))


@functools.lru_cache(maxsize=1)
def _load_prior(path: Path, _version: tuple[int, ...]) -> Any:
    return shapecut.ShapePrior.load(path)
