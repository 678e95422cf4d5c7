"""Image layers from files and back, so that results are saved on the file's own grid."""

import dataclasses
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

import shapecut

LayerData = tuple[Any, dict[str, Any], str]

SOURCE = "shapecut"  # The key of a layer's metadata that holds what `shapecut.read` returned.
MAX_LAZY_VALUES = 2**30  # A lazily loaded layer is read whole before the first outline.
STRETCH = (0.5, 99.5)  # The percentiles that deep images are displayed between.
STRETCH_SAMPLES = 2**16


def get_reader(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    return (lambda one: [layer_data(shapecut.read(one))]) if isinstance(path, str) else None


def layer_data(image: shapecut.io.Image) -> LayerData:
    """Show the first three bands as colour, or else the first. All of them are segmented."""
    shown = _shown(image)
    options = {
        "name": image.path.name or image.path.resolve().name,
        "rgb": shown.ndim > len(image.layout.shape),
        "scale": image.spacing,
        "metadata": {SOURCE: image},
    }
    if shown.dtype != np.uint8:
        options["contrast_limits"] = _contrast_limits(image)
    return shown, options, "image"


def _shown(image: shapecut.io.Image) -> Any:
    pixels = np.ma.getdata(image.pixels)
    if image.channel_axis is None:
        return pixels
    return pixels[..., :3] if pixels.shape[-1] >= 3 else pixels[..., 0]


def _contrast_limits(image: shapecut.io.Image) -> tuple[float, float] | None:
    shape = image.layout.shape
    stride = math.ceil((math.prod(shape) / STRETCH_SAMPLES) ** (1 / len(shape)))
    some = image.pixels[(slice(None, None, stride),) * len(shape)]
    values = np.ma.masked_invalid(some[..., :3] if image.channel_axis else some).compressed()
    low, high = np.percentile(values, STRETCH) if values.size else (0, 0)
    return (float(low), float(high)) if low < high else None


def image_of(layer: Any) -> Callable[[], Any]:
    """Give a function, safe to call on any thread, that returns the layer's image for a session."""
    data = layer.data[0] if layer.multiscale else layer.data
    if layer.ndim > 3:
        raise ValueError(
            f"{layer.name} has {layer.ndim} axes, and shapecut outlines in 2 or 3; split it first "
            "(right-click the layer, Split Stack)"
        )
    if not isinstance(data, np.ndarray) and math.prod(data.shape) > MAX_LAZY_VALUES:
        raise ValueError(
            f"{layer.name}, of shape {data.shape}, is over the limit of {MAX_LAZY_VALUES:,} "
            "values for a lazily loaded layer; add a crop of it as a layer"
        )
    source = layer.metadata.get(SOURCE)

    def load() -> Any:
        pixels = np.asanyarray(data)
        return source if source is not None and _shows(source, pixels) else pixels

    return load


def _shows(image: shapecut.io.Image, pixels: Any) -> bool:
    shown = _shown(image)
    if shown.__array_interface__ == pixels.__array_interface__:
        return True
    if pixels.ndim == shown.ndim > len(image.layout.shape):
        pixels = pixels[..., :3]
    return np.array_equal(shown, pixels, equal_nan=pixels.dtype.kind == "f")


def placed(result: shapecut.Result, path: str | None) -> shapecut.Result:
    """Give a result the grid and coordinate system of the file that napari itself opened."""
    if isinstance(result.image, shapecut.io.Image) or not path or not Path(path).is_file():
        return result
    try:
        image = shapecut.read(path)
    except ValueError:  # Another plugin's format, which has no place that shapecut could keep.
        return result
    if image.layout.shape != result.shape:
        return result
    unscaled = set(result.spacing) == {1.0}
    spacing = image.spacing if unscaled and image.spacing else result.spacing
    # A photo that napari left on its side does not have the upright picture's coordinates.
    if image.georeference is None and not _shows(image, result.image):
        return result
    return dataclasses.replace(result, image=image, spacing=spacing)


def paths_of(layers: Iterable[Any]) -> list[Path]:
    """The files that layers were read from."""
    sources = [layer.metadata.get(SOURCE) or layer.source for layer in layers]
    return [Path(os.fspath(source.path)) for source in sources if source.path]
