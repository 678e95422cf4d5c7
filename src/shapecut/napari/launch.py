"""What `shapecut view` does."""

import os
import sys
from pathlib import Path
from typing import Any

import shapecut

from .files import layer_data

PLUGIN, PANEL = "shapecut", "Outline"
WINDOW_SIZE = (1400, 850)


def launch(path: str | os.PathLike[str] | None, prior: Any, block: bool) -> Any:
    """Read the files first, so that a bad one is an error in the terminal and not a window."""
    image = None if path is None else shapecut.read(path)
    model = Path(prior) if isinstance(prior, str | os.PathLike) and prior != "rectilinear" else None
    prior = shapecut.ShapePrior.load(model) if model else prior
    napari = shapecut.io.require("napari")
    _check_display()
    viewer = napari.Viewer(title="shapecut")
    dock, panel = viewer.window.add_plugin_dock_widget(PLUGIN, PANEL)
    _make_room(dock.parent())
    if image is not None:
        show(viewer, image)
    if prior is not None:
        panel.priors.choose(prior, model)
    if block:
        napari.run()
    return viewer


def show(viewer: Any, image: shapecut.io.Image) -> None:
    """Add an image as a layer. A medical volume opens on an axial slice, anterior at the top."""
    data, options, _ = layer_data(image)
    viewer.add_image(data, **options)
    is_medical = image.layout.affine is not None and len(image.layout.shape) == 3
    if is_medical and len(viewer.layers) == 1:
        viewer.dims.order = (2, 1, 0)
        viewer.dims.axis_labels = ("R", "A", "S")
        viewer.scene.camera.orientation2d = ("up", "right")
    viewer.reset_view()


def _make_room(window: Any) -> None:
    """napari's first window leaves little for the canvas. Lay it out before an image is fitted."""
    from qtpy.QtCore import QCoreApplication, QSize

    wanted = QSize(*WINDOW_SIZE).boundedTo(window.screen().availableSize())
    window.resize(window.size().expandedTo(wanted))
    QCoreApplication.processEvents()


def _check_display() -> None:
    """Qt would abort the process with a message about its own plugins."""
    names = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    if sys.platform == "linux" and not any(map(os.environ.get, names)):
        raise OSError("there is no display to open a window on: DISPLAY is not set")
