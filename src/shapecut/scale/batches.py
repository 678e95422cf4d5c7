"""One job on many images: on all cores, past bad files, and resumable."""

import dataclasses
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from ..io.errors import one_line
from ..io.formats import OVERLAY_SUFFIX, split_name
from ..io.listing import list_images
from ..io.output import check_output, write_bytes
from ..io.writing import MERGERS, SUFFIX_OF_FORMAT, names_a_file, shared_format
from . import sheet
from .jobs import Job
from .journal import Journal, Record, digest, fingerprint
from .products import Order, Product, output_format, output_stems, relative_names
from .workers import Progress, Workers

PathLike = str | os.PathLike[str]


@dataclasses.dataclass(frozen=True)
class Report:
    """How a batch went.

    Attributes
    ----------
    records : list of Record
        One for each input, in order, with its `name`, `confidence`, `count` and `error`.
    resumed : int
        How many were already done.
    sheet : Path or None
        The contact sheet.
    """

    records: list[Record]
    resumed: int
    sheet: Path | None

    @property
    def failed(self) -> list[Record]:
        """The records of the inputs without a result."""
        return [record for record in self.records if record.error]


def batch(
    job: Job,
    inputs: Iterable[PathLike],
    output: PathLike,
    *,
    format: str | None = None,
    overlays: PathLike | None = None,
    review: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Do a job on many images. A bad one is reported, and the rest go on.

    The same call resumes an interrupted run: it skips each image whose content, prompts, model
    and options are unchanged and whose outputs are intact.

    Parameters
    ----------
    job : Find, Segmentation or Scan
    inputs : iterable of path-like
        Files, folders or patterns.
    output : path-like
        A folder for one file an image, or one .csv, .json, .geojson or .gpkg file for all.
    format : str, optional
        Of the files in a folder. By default, labels in a format that keeps each image's grid.
    overlays : path-like, optional
        A folder for a picture of each result.
    review : bool, optional
        Whether to write the contact sheet, review.html.
    workers, scheduler, progress
        As for `footprints`.
    overwrite : bool, optional
        Whether outputs that are not up to date may be replaced.

    Returns
    -------
    Report
    """
    output = Path(output).absolute()
    inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    folder, page = output, output / "review.html"
    if names_a_file(output):
        format = shared_format(output, format)
        folder = output.with_name(f".{output.name}.parts")
        page = output.with_name(f"{split_name(output)[0]}.review.html")
    run = _Run(job, list_images(inputs), folder, overwrite)
    if folder != output:
        run.check(output)
    if review and not (page.is_file() and sheet.is_sheet(page)):
        run.check(page)
    orders = run.plan(format, None if overlays is None else Path(overlays).absolute(), review)
    resumed = sum(not record.error for record in run.records.values())
    with Workers(workers, scheduler) as pool:
        for index, outcome in pool.attempt(_make, orders):
            run.finish(orders[index], outcome)
            if progress is not None:
                progress(len(run.records), len(run.images))
    report = Report([run.records[name] for name in run.images], resumed, page if review else None)
    if review:
        html = sheet.render(report.records, run.journal.thumbnail, linked=folder == output)
        write_bytes(page, html, overwrite=True)
    if format and folder != output:
        _merge(report, folder, output, format, overwrite)
    return report


class _Run:
    """The state of a batch. Only this process writes; the workers return bytes."""

    def __init__(self, job: Job, images: list[Path], folder: Path, overwrite: bool) -> None:
        self.job, self.folder, self.overwrite = job, folder, overwrite
        self.journal = Journal(folder)
        self.records: dict[str, Record] = {}
        earlier = {
            _normal(folder / name)
            for record in self.journal.records.values()
            for name in record.outputs
        }
        images = [path for path in map(_normal, images) if path not in earlier]
        if not images:
            raise ValueError(f"the inputs are the outputs of an earlier run into {folder}")
        self.images = relative_names(images)
        self._inputs = {_identity(path): path for path in [*images, *job.files] if path.exists()}
        self._taken: dict[Path, str] = {}
        self._unfinished: set[Path] = set()

    def check(self, path: Path) -> None:
        """Refuse an output that would replace something it must not."""
        if path.exists():
            same = self._inputs.get(_identity(path))
            overwrite = self.overwrite or _normal(path) in self._unfinished
            check_output(path, overwrite=overwrite, inputs=[same] if same else [])

    def plan(self, format: str | None, overlays: Path | None, review: bool) -> list[Order]:
        """The orders that remain. The other images get their records at once."""
        if format is not None:
            output_format(self.job, format)
        if overlays is not None and names_a_file(overlays):
            raise ValueError(
                f"for several images, the overlay must be a folder; got {overlays.name}"
            )
        orders = []
        for (name, image), stem in zip(self.images.items(), output_stems(self.images), strict=True):
            try:
                asked = format or self.job.format_for(image)
                kind = output_format(self.job, asked)
                suffix = SUFFIX_OF_FORMAT[kind] if kind else f".{asked.lstrip('.')}"
                overlay = overlays and overlays / (stem + OVERLAY_SUFFIX)
                output = self.folder / (stem + suffix)
                order = Order(self.job.of(image), image, name, output, kind, overlay, review)
                if not self._is_done(order):
                    self.check(output)
                    orders.append(order)
            except (ValueError, OSError) as error:
                self._fail(name, error)
        return orders

    def finish(self, order: Order, outcome: tuple[str, Product] | Exception) -> None:
        """Write what a worker made, or note why there is nothing."""
        try:
            if isinstance(outcome, Exception):
                raise outcome
            self.records[order.name] = self._write(order, *outcome)
        except Exception as error:
            self._fail(order.name, error)

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.folder)).as_posix()

    def _fail(self, name: str, error: Exception) -> None:
        cause = one_line(error).removeprefix(f"cannot read {self.images[name]}: ")
        self.records[name] = Record(name, error=cause)

    def _is_done(self, order: Order) -> bool:
        record = self.journal.records.get(self._relative(order.output))
        if record is None:
            return False
        if record.fingerprint != _fingerprint(order):
            if not self.overwrite and any((self.folder / name).exists() for name in record.outputs):
                raise FileExistsError(
                    "its output was made from another image, model or options; to replace it, "
                    "pass --overwrite (overwrite=True)"
                )
            return False
        intact = set(map(_normal, self.journal.intact_outputs(record)))
        if len(intact) < len(record.outputs):
            self._unfinished |= intact
            return False
        self._taken |= dict.fromkeys(intact, order.name)
        self.records[order.name] = record
        return True

    def _write(self, order: Order, mark: str, product: Product) -> Record:
        name, target = order.name, self._relative(order.output)
        for path in product.files:
            if self._taken.setdefault(_normal(path), name) != name:
                raise FileExistsError(f"{path} is the output of {self._taken[_normal(path)]}")
            self.check(path)
        outputs = {self._relative(path): digest(data) for path, data in product.files.items()}
        record = Record(name, outputs, product.count, product.confidence, None, target, mark)
        self.journal.add(record, product.thumbnail)
        for path, data in product.files.items():
            write_bytes(path, data, overwrite=True)
        return record


def _make(order: Order) -> tuple[str, Product]:
    return _fingerprint(order), order.make(workers=1)


def _fingerprint(order: Order) -> str:
    overlay = order.overlay and os.path.relpath(order.overlay, order.output.parent)
    return fingerprint(order.job, order.image, order.name, order.format, overlay)


def _normal(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _merge(report: Report, folder: Path, output: Path, format: str, overwrite: bool) -> None:
    parts = [folder / next(iter(record.outputs)) for record in report.records if record.outputs]
    if parts:
        write_bytes(output, MERGERS[format](map(Path.read_bytes, parts)), overwrite=overwrite)
        if not report.failed:
            shutil.rmtree(folder)
