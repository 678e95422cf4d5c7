"""The napari plugin. It draws and listens; `shapecut.Session` does the work."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import napari

    from .. import ShapePrior

__all__ = ["view"]


def view(
    path: str | os.PathLike[str] | None = None,
    prior: "ShapePrior | str | os.PathLike[str] | None" = None,
    *,
    block: bool = True,
) -> "napari.Viewer":
    """Open napari with shapecut's panel.

    Parameters
    ----------
    path : path-like, optional
        An image or volume that `shapecut.read` can read.
    prior : "rectilinear", ShapePrior or path-like, optional
        The prior to begin with, or its model file.
    block : bool
        Whether to wait until the window is closed. A notebook never waits.
    """
    from .launch import launch

    return launch(path, prior, block)
