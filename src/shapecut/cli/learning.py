"""The commands round a learned prior: learn and evaluate."""

import io
import math
import statistics
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import shapecut

from .options import Bands, Overwrite, band_numbers
from .terminal import counted, progress_bar, say, warn

if TYPE_CHECKING:
    from ..io import MaskSet

WORST_SHOWN = 3

Images = Annotated[
    list[Path] | None,
    Option(help="The masks' images: a folder or a quoted pattern. They are matched by name."),
]
Groups = Annotated[
    Path | None,
    Option(help="A CSV file with the columns image and group. A group is never split over folds."),
]
Category = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Keep only this COCO category or labelme label. Repeatable."),
]
Instances = Annotated[
    bool | None,
    Option(
        "--instances/--parts",
        help="Whether a mask's labels are separate examples or parts of one shape.  "
        "[default: parts, unless annotations repeat a category in one image]",
    ),
]
Rotation = Annotated[
    float | None,
    Option(metavar="DEGREES", help="Allow at least this turn either way; 180 allows any."),
]
Scale = Annotated[
    float | None, Option(metavar="FACTOR", help="Allow at least this change of size either way.")
]
Mirror = Annotated[bool | None, Option(help="Allow mirror images.  [default: as the masks show]")]


def learn(
    masks: Annotated[
        list[Path],
        Argument(metavar="MASKS", help="Mask images or folders, COCO, or labelme files."),
    ],
    output: Annotated[Path, Option("--output", "-o", help="The model file, such as fish.npz.")],
    images: Images = None,
    instances: Instances = None,
    category: Category = None,
    rotation: Rotation = None,
    scale: Scale = None,
    mirror: Mirror = None,
    folds: Annotated[
        int, Option(metavar="N", min=0, help="For the held-out estimate with images; 0 skips it.")
    ] = 3,
    groups: Groups = None,
    plot: Annotated[
        Path | None, Option(help="Draw the mean shape and its modes into this picture.")
    ] = None,
    bands: Bands = None,
    overwrite: Overwrite = False,
) -> None:
    """Learn a shape prior from masks and, if given, their images."""
    cases = _mask_set(masks, images, category, instances, bands)
    for path in filter(None, (output, plot)):
        shapecut.io.check_output(path, overwrite=overwrite, inputs=cases.files)
    grouped = cases.groups(groups) if groups else None
    settings = _settings(cases, rotation, scale, mirror)
    with progress_bar("Learning"):
        prior = shapecut.ShapePrior.fit(cases.masks, cases.images, **settings)
    output.parent.mkdir(parents=True, exist_ok=True)
    prior.save(output)
    learned = "shape and appearance" if prior.has_appearance else "shape only"
    amount = f"{counted(prior.count, 'example')} from {counted(len(cases.names), 'mask')}"
    say(f"{output}: {amount}, {learned}")
    if len(cases.categories) > 1 and not cases.instances:
        say("Labels: " + ", ".join(f"{k} {name}" for name, k in cases.categories.items()))
    if math.isfinite(prior.held_out_iou):
        say(f"Held-out IoU of a mask rebuilt from the others: {prior.held_out_iou:.3f}")
    if cases.images and 1 < folds <= len(set(grouped or cases.names)):
        scores = _cross_validate(cases, groups=grouped, folds=folds, **settings)
        say(f"Held-out IoU from a box, in {folds} folds: {_mean(scores, 'iou'):.3f}")
    for index in prior.outliers:
        say(f"Unlike the others, or empty: {cases.names[index]}")
    if plot is not None:
        picture = io.BytesIO()
        prior.plot().savefig(picture, format=plot.suffix[1:] or "png")
        shapecut.io.write_bytes(plot, picture.getvalue(), overwrite=overwrite)


def evaluate(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT", help="Results to score, or training masks to cross-validate."),
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="A CSV file for the scores of each case.")
    ] = None,
    truth: Annotated[
        list[Path] | None, Option(help="The true masks, matched to the results by name.")
    ] = None,
    cross_validate: Annotated[
        bool, Option("--cross-validate", help="Train and test on folds of INPUT and --images.")
    ] = False,
    images: Images = None,
    groups: Groups = None,
    folds: Annotated[int, Option(metavar="N", min=2, help="The number of folds.")] = 5,
    box: Annotated[
        bool, Option("--box/--no-prompt", help="What a held-out image is segmented from.")
    ] = True,
    appearance: Annotated[
        bool, Option("--appearance/--shape-only", help="What each fold's model learns.")
    ] = True,
    instances: Instances = None,
    category: Category = None,
    rotation: Rotation = None,
    scale: Scale = None,
    mirror: Mirror = None,
    bands: Bands = None,
    overwrite: Overwrite = False,
) -> None:
    """Score results, or cross-validate a training set."""
    if bool(truth) == cross_validate or not (truth or images):
        raise ValueError("give either --truth, or --cross-validate with --images")
    cases = _mask_set(truth or inputs, images, category, False if truth else instances, bands)
    if output is not None:
        if output.suffix.lower() != ".csv":
            raise ValueError(f"the scores must be saved as .csv, got {output.name}")
        read = [*inputs, *cases.files, *filter(None, [groups])]
        shapecut.io.check_output(output, overwrite=overwrite, inputs=read)
    if truth:
        with progress_bar("Scoring") as progress:
            scores = shapecut.scale.score_files(inputs, cases, progress=progress)
        if len(scores) < len(cases.names):
            warn(f"only {len(scores):,} of the {len(cases.names):,} true masks have a result")
    else:
        scores = _cross_validate(
            cases,
            groups=cases.groups(groups) if groups else None,
            folds=folds,
            prompt="box" if box else "none",
            appearance=appearance,
            **_settings(cases, rotation, scale, mirror),
        )
    _tabulate(scores)
    if output is not None:
        shapecut.io.write_bytes(output, shapecut.io.encode_table(scores), overwrite=overwrite)


def _mask_set(
    masks: list[Path],
    images: list[Path] | None,
    categories: list[str] | None,
    instances: bool | None,
    bands: str | None,
) -> "MaskSet":
    return shapecut.io.MaskSet(
        masks,
        images or (),
        categories=categories or (),
        instances=instances,
        bands=band_numbers(bands),
    )


def _settings(
    cases: "MaskSet", rotation: float | None, scale: float | None, mirror: bool | None
) -> dict[str, Any]:
    from_files = {"spacing": cases.spacing, "instances": cases.instances, "names": cases.names}
    return from_files | {"rotation": rotation, "scale": scale, "mirror": mirror}


def _cross_validate(cases: "MaskSet", **options: Any) -> list[dict[str, Any]]:
    with progress_bar("Cross-validating") as progress:
        done = shapecut.cross_validate(
            cases.masks, cases.images or (), progress=progress, **options
        )
    return [{"image": name} | row for name, row in zip(cases.names, done.scores, strict=True)]


def _mean(scores: list[dict[str, Any]], name: str) -> float:
    return statistics.fmean(row[name] for row in scores if name in row)


def _tabulate(scores: list[dict[str, Any]]) -> None:
    say(f"{counted(len(scores), 'case'):<14}{'mean':>9}{'median':>9}")
    for name in dict.fromkeys(name for row in scores for name in row):
        if name not in ("image", "fold"):
            median = statistics.median(row[name] for row in scores if name in row)
            say(f"{name:<14}{_mean(scores, name):>9.3f}{median:>9.3f}")
    if len(scores) > WORST_SHOWN:
        worst = sorted(scores, key=lambda row: row["iou"])[:WORST_SHOWN]
        say("Lowest IoU: " + ", ".join(f"{Path(r['image']).name} {r['iou']:.3f}" for r in worst))
