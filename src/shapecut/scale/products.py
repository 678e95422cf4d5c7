"""One image's way from a job to finished files, alone or as a task of a batch."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..io.formats import split_name
from ..io.output import check_output, write_bytes
from ..io.photos import encode_photo
from ..io.writing import PICTURE_SUFFIXES, encode, encode_picture, format_of, picture_suffix
from .jobs import Job, Outcome, Scan
from .sheet import THUMBNAIL_SIDE

OVERLAY_SIDE = 4096
THUMBNAIL_QUALITY = 70


@dataclass(frozen=True)
class Product:
    """Files that are yet to be written, with what a reviewer needs to know of them."""

    files: dict[Path, bytes]
    count: int
    confidence: float
    thumbnail: bytes = b""


@dataclass(frozen=True)
class Order:
    """A job on one image, and the files to make of it. `format` is None for flattened pages."""

    job: Job
    image: Path
    name: str
    output: Path
    format: str | None
    overlay: Path | None = None
    thumbnail: bool = False

    def make(self, **pool: Any) -> Product:
        """Run the job. Nothing is written, so a task can be lost or repeated without harm."""
        return self.pack(self.job.run(self.image, **pool))

    def pack(self, outcome: Outcome) -> Product:
        """Encode an outcome."""
        result, draw, pages = outcome
        stem, suffix = split_name(self.output)
        if self.format is not None:
            files = {self.output: encode(result, self.format, self.output, self.name)}
        else:
            names = [f"{stem}_page{number}{suffix}" for number in range(1, len(pages) + 1)]
            paths = [self.output] if len(pages) == 1 else map(self.output.with_name, names)
            pictures = (encode_picture(page, self.output) for page in pages)
            files = dict(zip(paths, pictures, strict=True))
        if self.overlay is not None:
            files[self.overlay] = encode_picture(draw(OVERLAY_SIDE), self.overlay)
        thumbnail = b""
        if self.thumbnail:
            thumbnail = encode_photo(draw(THUMBNAIL_SIDE), "JPEG", quality=THUMBNAIL_QUALITY)
        return Product(files, len(pages or result.objects), result.confidence, thumbnail)


def output_format(job: Job, name: str | Path) -> str | None:
    """The format that a name asks for; None if it asks for a scan's flattened pages."""
    suffix = name.suffix if isinstance(name, Path) else f".{name.lstrip('.')}"
    return None if isinstance(job, Scan) and suffix.lower() in PICTURE_SUFFIXES else format_of(name)


def relative_names(images: Sequence[Path]) -> dict[str, Path]:
    """Each image by its path from the folder that holds them all."""
    paths = [Path(os.path.normpath(image.absolute())) for image in images]
    root = os.path.commonpath([path.parent for path in paths])
    return {path.relative_to(root).as_posix(): path for path in paths}


def output_stems(images: dict[str, Path]) -> list[str]:
    """Each name without its suffix, unless the suffix is all that tells two apart."""
    stems = {name: name[: len(name) - len(split_name(path)[1])] for name, path in images.items()}
    uses = Counter(stem.casefold() for stem in stems.values())
    return [stem if uses[stem.casefold()] == 1 else name for name, stem in stems.items()]


def single_order(
    job: Job, image: Path, output: Path, format: str | None, overlay: Path | None, overwrite: bool
) -> Order:
    """An order whose paths have been checked, so that no long job is done in vain."""
    order = Order(job, image, image.name, output, output_format(job, format or output), overlay)
    if overlay is not None:
        picture_suffix(overlay)
        if overlay.resolve() == output.resolve():
            raise ValueError(f"the overlay and the output must differ, got {output} for both")
    for path in filter(None, (output, overlay)):
        check_output(path, overwrite=overwrite, inputs=[image, *job.files])
    return order


def write_product(product: Product, order: Order, overwrite: bool) -> None:
    """Write all of a product's files, or none if one of them may not be written."""
    for path in product.files:
        check_output(path, overwrite=overwrite, inputs=[order.image, *order.job.files])
    for path, data in product.files.items():
        write_bytes(path, data, overwrite=overwrite)


def process(
    job: Job,
    image: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    format: str | None = None,
    overlay: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    **pool: Any,
) -> Product:
    """Do a job on one image, and write `output` and, if asked for, an `overlay` picture.

    `pool` takes `workers`, `scheduler` and `progress`, for a raster that goes window by window.
    """
    overlay = None if overlay is None else Path(overlay)
    order = single_order(job, Path(image), Path(output), format, overlay, overwrite)
    product = order.make(**pool)
    write_product(product, order, overwrite)
    return product
