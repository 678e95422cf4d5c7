"""Both methods at work on scikit-image's photographs and on generated scenes."""

import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import shapecut

from .io.output import check_output, write_bytes
from .samples import creatures, rectilinear
from .samples.town import town

__all__ = ["run"]

PANEL = 480  # Pixels on the longer side of a panel.
COLUMNS = 3
COIN_CENTRES = ((124, 45), (125, 103), (127, 154), (124, 206), (119, 271), (124, 337))
COIN_BOX = 28  # From a coin's centre to the sides of its box.

Panels = Iterator[tuple[str, NDArray[np.uint8]]]


def run(folder: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
    """Write `photographs.jpg` and `scenes.jpg` into a folder, and return their paths."""
    sheets: dict[Path, Callable[[], Panels]] = {
        Path(folder, "photographs.jpg"): _photographs,
        Path(folder, "scenes.jpg"): _scenes,
    }
    for path in sheets:
        check_output(path, overwrite=overwrite)
    for path, panels in sheets.items():
        write_bytes(path, _sheet(panels()), overwrite=overwrite)
    return list(sheets)


def _photographs() -> Panels:
    from skimage import data, draw

    shelf = rectilinear.shelf().image
    found = shapecut.classic.opposing_metrics(shelf, n_objects=2, beta=0.5)
    yield "Opposing Metrics as printed, no prompt", _drawn(shapecut.Result.of(found, shelf))
    workshop = data.stereo_motorcycle()[0][:150, 500:700]
    yield "find_rectilinear, no prompt", _found(workshop, 3)
    yield "A box, no prior", _drawn(shapecut.segment(data.coffee(), box=(10, 70, 395, 490)))

    coins = data.coins()[:230].copy()
    coins[119:131] = coins[80:92]  # A strip of the table hides the middle of one row.
    boxes = [(*np.subtract(centre, COIN_BOX), *np.add(centre, COIN_BOX)) for centre in COIN_CENTRES]
    discs = list(np.zeros((6, 64, 64), bool))
    for height, disc in enumerate(discs, 22):
        disc[draw.ellipse(32, 32, height, 25)] = True
    yield "Coins behind a strip, no prior", _drawn(shapecut.segment(coins, boxes))
    prior = shapecut.ShapePrior.fit(discs)
    yield "With a prior learned from six discs", _drawn(shapecut.segment(coins, boxes, prior=prior))
    start = np.zeros(coins.shape, bool)
    start[draw.disk(COIN_CENTRES[4], 18)] = True
    classic = shapecut.classic.kernel_pca_cut(coins, start, discs)
    yield "Kernel PCA as printed, from a blob", _drawn(classic)


def _scenes() -> Panels:
    suburb = town((300, 400))
    boxes = [footprint.buffer(4).bounds for footprint in suburb.footprints]
    boxes = [(top, left, bottom, right) for left, top, right, bottom in boxes]
    footprints = shapecut.segment(suburb.image, boxes, prior="rectilinear")
    yield "Footprints from boxes", _drawn(footprints)
    photo = rectilinear.photographed_page(1).image
    (page,) = shapecut.scan(photo, max_pages=1)
    yield "A page, with no click", _drawn(shapecut.Result.of([page.segment], photo))
    yield "The page flattened", page.image
    yield "An illusory square, with no click", _found(rectilinear.kanizsa().image, 1)

    octopus, box = creatures.octopus_beside_fish().image, (12, 14, 112, 104)
    yield "An octopus beside a fish, no prior", _drawn(shapecut.segment(octopus, box))
    prior = shapecut.ShapePrior.fit(creatures.training_set("octopus", 22, seed=1)[1])
    yield "With a prior learned from 22 masks", _drawn(shapecut.segment(octopus, box, prior=prior))


def _found(image: NDArray[Any], count: int) -> NDArray[np.uint8]:
    return _drawn(shapecut.Result.of(shapecut.find_rectilinear(image, count), image))


def _drawn(result: "shapecut.Result") -> NDArray[np.uint8]:
    return shapecut.plot.overlay(result.image, result, longest=PANEL)


def _sheet(panels: Panels) -> bytes:
    from matplotlib.figure import Figure

    titled = list(panels)
    rows = -(-len(titled) // COLUMNS)
    figure = Figure(figsize=(4 * COLUMNS, 3.25 * rows), layout="constrained")
    for place, (title, picture) in enumerate(titled, 1):
        axes = figure.add_subplot(rows, COLUMNS, place, title=title)
        axes.imshow(picture)
        axes.set_axis_off()
    encoded = io.BytesIO()
    figure.savefig(encoded, format="jpeg", dpi=110, pil_kwargs={"quality": 90, "subsampling": 0})
    return encoded.getvalue()
