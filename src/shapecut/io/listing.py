"""From files, folders and patterns to lists of images, and from a name to its counterpart."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PureWindowsPath
from typing import Generic, TypeVar

from .extras import require
from .formats import IMAGE_SUFFIXES, OVERLAY_SUFFIX, split_name

Item = TypeVar("Item")

# What data sets add to a case's name to tell its mask from its image; nnU-Net adds "_0000".
ROLE_WORDS = re.compile(
    r"[-_. ](masks?|seg|segmentation|labels?|gt|truth|annotation|pred|prob|img|image|0000)$"
    r"|^(mask|seg|segmentation|labels?|gt|img|image|volume)[-_. ]"
)


def list_images(
    inputs: Iterable[str | os.PathLike[str]], suffixes: tuple[str, ...] = IMAGE_SUFFIXES
) -> list[Path]:
    """Expand files, folders and patterns such as ``scans/**/*.jpg`` into distinct images.

    A folder gives the images directly in it, in natural order. A folder that holds a DICOM
    series counts as one image. Hidden files, ``Thumbs.db`` and a batch's overlays are left out.
    """
    found: dict[Path, Path] = {}
    for given in map(Path, inputs):
        if given.is_dir():
            paths = [given] if _is_series(given) else _images_among(given.iterdir(), suffixes)
        elif given.exists():
            paths = [given]
        else:
            matches = glob.glob(str(given), recursive=True)  # noqa: PTH207
            if not matches:
                raise FileNotFoundError(f"{given} does not exist")
            paths = _images_among(map(Path, matches), suffixes)
        if not paths:
            raise FileNotFoundError(f"{given} holds no images")
        for path in paths:
            found.setdefault(path.absolute(), path)
    return list(found.values())


class ByName(Generic[Item]):
    """Finds the item that belongs to a file, whatever the suffix, case or added role word."""

    def __init__(self, items: Mapping[str, Item]) -> None:
        self._items = items
        self._names: dict[tuple[int, str], list[str]] = defaultdict(list)
        for name in items:
            for key in enumerate(_spellings(name)):
                self._names[key].append(name)

    def get(self, path: str | Path) -> Item | None:
        """The item whose name is closest to that of `path`, or None. A tie is an error."""
        for key in enumerate(_spellings(str(path))):
            names = self._names.get(key, [])
            if len(names) > 1:
                raise ValueError(f"{path} could belong to {names[0]} or to {names[1]}")
            if names:
                return self._items[names[0]]
        return None


def _spellings(name: str) -> list[str]:
    """From the most exact to the loosest."""
    path = PureWindowsPath(name.strip().casefold())  # Accepts both kinds of slash.
    stem, suffix = split_name(Path(path.name))
    if suffix not in IMAGE_SUFFIXES and not suffix.endswith((".json", ".nrrd", ".tif", ".tiff")):
        stem = path.name
    folder = path.parent.name
    return [f"{folder}/{path.name}", f"{folder}/{stem}", path.name, stem, ROLE_WORDS.sub("", stem)]


def _images_among(paths: Iterable[Path], suffixes: tuple[str, ...]) -> list[Path]:
    def is_image(path: Path) -> bool:
        if path.name.startswith(".") or path.name.endswith(OVERLAY_SUFFIX):
            return False
        if path.is_dir():
            return _is_series(path)
        return path.name.lower().endswith(suffixes) or (not path.suffix and is_dicom(path))

    def natural(path: Path) -> list[str]:
        return [
            part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))
        ]

    return sorted(filter(is_image, paths), key=natural)


def is_dicom(path: Path) -> bool:
    """Whether a file is named or marked as DICOM."""
    if path.name.lower().endswith(IMAGE_SUFFIXES) or not path.is_file():
        return path.suffix.lower() == ".dcm"
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM" and path.name != "DICOMDIR"


def _is_series(folder: Path) -> bool:
    """Whether a folder holds slices that belong together, and not separate radiographs."""
    slices = sum(is_dicom(path) for path in folder.iterdir() if not path.name.startswith("."))
    if slices < 2:
        return False
    return 0 < len(require("SimpleITK").ImageSeriesReader.GetGDCMSeriesIDs(str(folder))) < slices
