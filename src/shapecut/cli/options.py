"""The arguments and options that commands share."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

Inputs = Annotated[
    list[Path], Argument(metavar="INPUT", help="Images, folders or quoted patterns.")
]
Output = Annotated[
    Path,
    Option(
        "--output",
        "-o",
        help="A file whose suffix sets the format: .png .tif .nii.gz .nrrd .gpkg .geojson .json "
        "(COCO) .labelme.json .csv. For several images, a folder or one .gpkg, .geojson, .json or "
        ".csv.",
    ),
]
Format = Annotated[
    str | None,
    Option(metavar="NAME", help="The format of the files in a folder, such as png, coco or csv."),
]
Overlay = Annotated[
    Path | None, Option(help="Also draw the result into this picture; for a batch, this folder.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")]
Review = Annotated[bool, Option(help="Write a batch's contact sheet, review.html.")]
Bands = Annotated[
    str | None, Option(metavar="N,N,...", help="The bands or channels to use, counted from 1.")
]
Page = Annotated[
    int | None, Option(metavar="N", help="The page of a multi-page file, counted from 1.")
]
Workers = Annotated[
    int | None, Option(metavar="N", help="The number of processes.  [default: one a core]")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
Crs = Annotated[
    str | None,
    Option("--crs", metavar="CRS", help="The prompts' coordinate system, such as EPSG:32636."),
]
LayerName = Annotated[
    str | None, Option(metavar="NAME", help="The layer of a vector file that has several.")
]
Prior = Annotated[
    str | None,
    Option(metavar="rectilinear|FILE", help="Square corners, or a model from `shapecut learn`."),
]


def numbers(text: str, option: str, counts: tuple[int, ...]) -> list[float]:
    """Parse numbers between commas, of which there must be one of `counts`."""
    try:
        parsed = [float(part) for part in text.split(",")]
    except ValueError:
        parsed = [math.nan]
    if not all(map(math.isfinite, parsed)) or len(parsed) not in counts:
        wanted = " or ".join(map(str, counts))
        raise BadParameter(
            f"expected {wanted} numbers between commas, got {text!r}", param_hint=option
        )
    return parsed


def band_numbers(text: str | None) -> list[int] | None:
    """Parse --bands."""
    if text is None:
        return None
    if not all(part.strip().isdecimal() for part in text.split(",")):
        raise BadParameter(
            f"expected band numbers such as 4,3,2, got {text!r}", param_hint="--bands"
        )
    return [int(part) for part in text.split(",")]
