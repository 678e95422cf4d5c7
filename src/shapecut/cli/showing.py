"""The commands that show the product at work: demo and view."""

import importlib
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import shapecut

from .options import Overwrite, Prior
from .terminal import counted, progress_bar, say


def demo(
    output: Annotated[Path, Option("--output", "-o", help="The folder to fill.")] = Path("demo"),
    files: Annotated[
        bool, Option("--files", help="Write the docs' example files instead.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Run the methods on example pictures."""
    with progress_bar("Running the demo"):
        module = importlib.import_module("shapecut.samples.files" if files else "shapecut.demo")
        paths = (module.write if files else module.run)(output, overwrite=overwrite)
    say(f"{output}: {counted(len(paths), 'file')}" if files else ", ".join(map(str, paths)))


def view(
    image: Annotated[Path | None, Argument(metavar="IMAGE", help="The image to open.")] = None,
    prior: Prior = None,
) -> None:
    """Open napari, to draw prompts and correct outlines by hand."""
    shapecut.io.require("napari")
    importlib.import_module("shapecut.napari").view(image, prior=prior)
