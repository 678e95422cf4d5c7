"""The generated scenes in napari's File > Open Sample menu."""

import numpy as np

from ..samples import creatures, rectilinear
from ..samples.town import town as draw_town
from .files import LayerData

FISH_GRID = (3, 4)


def town() -> list[LayerData]:
    return [(draw_town().image, {"name": "town"}, "image")]


def flatbed() -> list[LayerData]:
    return [(rectilinear.flatbed().image, {"name": "flatbed"}, "image")]


def fish() -> list[LayerData]:
    """A dozen fish in one picture: enough to see a prior being taught."""
    rows, columns = FISH_GRID
    images, _ = creatures.training_set("fish", rows * columns)
    mosaic = np.vstack([np.hstack(images[row::rows]) for row in range(rows)])
    return [(mosaic, {"name": "fish"}, "image")]


def organ() -> list[LayerData]:
    volumes, _ = creatures.volume_set(1)
    return [(volumes[0], {"name": "organ", "rgb": False}, "image")]
