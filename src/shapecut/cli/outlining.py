"""The commands that outline objects: find, segment, scan and footprints."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import shapecut

from .options import (
    Bands,
    Crs,
    Format,
    Inputs,
    LayerName,
    Output,
    Overlay,
    Overwrite,
    Page,
    Prior,
    Review,
    Scheduler,
    Workers,
    band_numbers,
    numbers,
)
from .terminal import counted, progress_bar, say, warn

if TYPE_CHECKING:
    from ..io import Annotation
    from ..scale import Job, Product, Report

AREA_UNITS = "in m² on a map, mm² or mm³ in a medical image, otherwise pixels"


def find(
    inputs: Inputs,
    output: Output,
    max_objects: Annotated[
        int | None,
        Option("--max-objects", "-n", metavar="N", min=1, help="[default: 1; on a map, all]"),
    ] = None,
    min_area: Annotated[float | None, Option(help=f"The least area, {AREA_UNITS}.")] = None,
    max_area: Annotated[float | None, Option(help="The greatest area.")] = None,
    classic: Annotated[
        bool, Option("--classic", help="Use Opposing Metrics as published, with no refinement.")
    ] = False,
    window: Annotated[
        int | None, Option(metavar="PIXELS", help="Search window by window, as maps always are.")
    ] = None,
    bands: Bands = None,
    page: Page = None,
    format: Format = None,
    overlay: Overlay = None,
    review: Review = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Find rectilinear objects, with no prompt."""
    job = shapecut.scale.Find(
        max_objects=max_objects,
        min_area=min_area,
        max_area=max_area,
        window=window,
        classic=classic,
        bands=band_numbers(bands),
        page=page,
    )
    pool = {"workers": workers, "scheduler": scheduler}
    _run(job, inputs, output, overlay, review, format=format, overwrite=overwrite, **pool)


def segment(
    inputs: Inputs,
    output: Output,
    box: Annotated[
        list[str] | None,
        Option(
            metavar="X0,Y0,X1,Y1",
            help="A box round an object, ends excluded; in a volume I0,J0,K0,I1,J1,K1. "
            "Repeat for more objects.",
        ),
    ] = None,
    point: Annotated[
        list[str] | None,
        Option(metavar="X,Y", help="A point on an object of its own, or on that of its box."),
    ] = None,
    background_point: Annotated[
        list[str] | None, Option(metavar="X,Y", help="A point outside every object.")
    ] = None,
    scribbles: Annotated[
        Path | None, Option(help="An image of strokes: 1 on the object, 2 on the background.")
    ] = None,
    background_value: Annotated[
        int | None, Option(metavar="N", help="The value of background strokes, if not 2.")
    ] = None,
    mask: Annotated[Path | None, Option(help="A rough mask, or a folder of them.")] = None,
    probability: Annotated[
        Path | None, Option(help="Another model's output, or a folder of them.")
    ] = None,
    prompts: Annotated[
        Path | None, Option(help="Boxes, points or outlines: CSV, COCO, labelme or a vector file.")
    ] = None,
    prior: Prior = None,
    follow: Annotated[
        bool, Option("--follow", help="Carry the prompts through the frames of a folder or stack.")
    ] = False,
    start: Annotated[
        int, Option(metavar="N", help="With --follow, the frame of the prompts, counted from 0.")
    ] = 0,
    crs: Crs = None,
    layer: LayerName = None,
    bands: Bands = None,
    page: Page = None,
    format: Format = None,
    overlay: Overlay = None,
    review: Review = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Outline objects from prompts, a shape prior, or both."""
    given = shapecut.io.Prompts(
        annotations=_annotations(box or [], point or [], background_point or []),
        marks=None if prompts is None else shapecut.io.MarkFile(prompts, crs=crs, layer=layer),
        scribbles=scribbles,
        mask=mask,
        probability=probability,
        background=background_value,
    )
    job = shapecut.scale.Segmentation(
        prompts=given, prior=prior, bands=band_numbers(bands), page=page
    )
    needs_no_prompt = getattr(job.load_prior(), "has_appearance", False)
    if not (needs_no_prompt or box or point or given.files):
        raise ValueError(
            "say what to outline with --box, --point, --scribbles, --mask, --probability or "
            "--prompts, or give a --prior that was learned with --images"
        )
    saving: dict[str, Any] = {"format": format, "overwrite": overwrite}
    if not follow:
        _run(job, inputs, output, overlay, review, workers=workers, scheduler=scheduler, **saving)
        return
    with progress_bar("Following") as progress:
        confidences = shapecut.scale.follow_frames(
            job, inputs, output, start=start, overlay=overlay, progress=progress, **saving
        )
    least = min(confidences)
    say(
        f"{output}: {counted(len(confidences), 'frame')}; the least confident is frame "
        f"{confidences.index(least)}, at {least:.2f}"
    )


def scan(
    inputs: Inputs,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="A .png, .jpg, .webp or .tif file, to whose name several pages add _page1, "
            "_page2...; or a folder.",
        ),
    ],
    max_pages: Annotated[
        int | None, Option("--max-pages", "-n", metavar="N", min=1, help="[default: all]")
    ] = None,
    page: Page = None,
    format: Annotated[
        str | None, Option(metavar="NAME", help="In a folder: png, jpg, webp or tif.")
    ] = None,
    overlay: Overlay = None,
    review: Review = True,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Find pages, cards and prints, and flatten each."""
    job = shapecut.scale.Scan(max_pages=max_pages, page=page)
    pool = {"workers": workers, "scheduler": scheduler}
    _run(job, inputs, output, overlay, review, format=format, overwrite=overwrite, **pool)


def footprints(
    raster: Annotated[Path, Argument(metavar="RASTER", help="The aerial image, of any size.")],
    rough: Annotated[
        Path,
        Argument(metavar="ROUGH", help="A mask or probability raster; polygons, boxes or points."),
    ],
    output: Annotated[Path, Option("--output", "-o", help="A .gpkg, .geojson or .csv file.")],
    max_deviation: Annotated[
        float | None, Option(metavar="METRES", help="How far an outline may move.")
    ] = None,
    threshold: Annotated[
        float, Option(help="The probability above which a pixel is a building.")
    ] = 0.5,
    boxes: Annotated[
        bool | None,
        Option(
            "--boxes/--outlines",
            help="What ROUGH's polygons are.  [default: boxes, if all are upright rectangles]",
        ),
    ] = None,
    crs: Crs = None,
    layer: LayerName = None,
    bands: Bands = None,
    overlay: Annotated[Path | None, Option(help="Also draw the result into this picture.")] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Turn rough buildings into square-cornered footprints."""
    with progress_bar("Fitting footprints") as progress:
        layer_made = shapecut.scale.footprints(
            raster,
            rough,
            output,
            max_deviation=max_deviation,
            threshold=threshold,
            boxes=boxes,
            crs=crs,
            layer=layer,
            bands=band_numbers(bands),
            overlay=overlay,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    statuses = Counter(list(row.values())[-1] for row in layer_made.attributes)
    details = "".join(f", {count:,} {status}" for status, count in statuses.most_common())
    say(f"{output}: {counted(statuses.total(), 'feature')}{details}")


def _annotations(boxes: list[str], points: list[str], background: list[str]) -> list["Annotation"]:
    mark = shapecut.io.Annotation
    return [
        *(mark.box(numbers(text, "--box", (4, 6))) for text in boxes),
        *(mark.point(numbers(text, "--point", (2, 3))) for text in points),
        *(mark.point(numbers(text, "--background-point", (2, 3)), False) for text in background),
    ]


def _run(
    job: "Job", inputs: list[Path], output: Path, overlay: Path | None, review: bool, **options: Any
) -> None:
    """One image into one file, or else a batch."""
    images = shapecut.io.list_images(inputs)
    if len(images) == 1 and shapecut.io.names_a_file(output):
        with progress_bar("Outlining") as options["progress"]:
            product = shapecut.scale.process(job, images[0], output, overlay=overlay, **options)
        _describe(product, "page" if isinstance(job, shapecut.scale.Scan) else "object")
    else:
        with progress_bar("Outlining") as options["progress"]:
            report = shapecut.scale.batch(
                job, images, output, overlays=overlay, review=review, **options
            )
        _summarise(report, output)


def _describe(product: "Product", noun: str) -> None:
    found = f"{counted(product.count, noun)}, confidence {product.confidence:.2f}"
    say(f"{', '.join(map(str, product.files))}: {found if product.count else 'nothing found'}")


def _summarise(report: "Report", output: Path) -> None:
    for record in report.failed:
        warn(f"{record.name}: {record.error}")
    done = len(report.records) - len(report.failed)
    earlier = f" ({report.resumed:,} in an earlier run)" if report.resumed else ""
    say(f"{output}: {counted(done, 'image')} done{earlier}, {len(report.failed):,} failed")
    if report.sheet:
        say(f"Review them in {report.sheet}")
    if report.failed:
        raise typer.Exit(1)
