"""Label images as people save them: 0/1, 0/255, coloured, indexed, transparent or JPEG."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..image.labels import Colour, clean_labels, fewest_channels, lone_white_as_one
from .errors import reading
from .formats import identify
from .image import Image, Stored
from .pictures import read, read_stored

VOID_INDEX = 255  # Pascal VOC's unlabelled band round each object.


def read_mask(
    path: str | os.PathLike[str],
    like: Image | None = None,
    *,
    colours: dict[Colour, int] | None = None,
) -> NDArray[np.int32]:
    """Read a mask or a label image, with 0 as the background.

    Grey values and palette indices are the labels, except that a lone 255 becomes 1. Colours are
    numbered from 1. The noise of JPEG compression and of smoothed edges is removed.

    Parameters
    ----------
    path : path-like
    like : Image, optional
        The image that the mask belongs to, whose grid it must match.
    colours : dict, optional
        The labels of the colours met so far. Pass one dict for all the masks of a set, so that
        a colour has the same label in each.

    Returns
    -------
    ndarray of int32
    """
    return read_labelled(Path(path), like, colours).pixels


def read_labelled(
    path: Path, like: Image | None = None, colours: dict[Colour, int] | None = None
) -> Image:
    """`read_mask`, keeping the file's spacing."""
    with reading(path):
        stored = read_stored(path, identify(path))
        labels = _labels(stored, {} if colours is None else colours)
    mask = dataclasses.replace(stored.image, pixels=labels.astype(np.int32, order="C"))
    return mask if like is None else dataclasses.replace(like, pixels=_on_grid(mask, like))


def read_scribbles(path: Path, like: Image, background: int | None = None) -> NDArray[np.int32]:
    """Read strokes as seeds. The value `background`, by default 2, becomes -1."""
    with reading(path):
        stored = read_stored(path, identify(path))
        values = _channels(stored)
        if values.shape[-1] == 1:
            seeds = values[..., 0].astype(np.int32)
        else:
            seeds = _labels(stored, {})
            if seeds.max() > 1:
                raise ValueError(
                    "strokes in several colours do not say which is the background; save them "
                    "as grey or indexed values, 1 for the object and 2 for the background"
                )
    is_background = seeds == (2 if background is None else background)
    seeds = np.where(is_background, -1, lone_white_as_one(np.where(is_background, 0, seeds)))
    return _on_grid(dataclasses.replace(stored.image, pixels=seeds), like)


def read_probability(path: Path, like: Image) -> NDArray[np.float32]:
    """Read a probability map. Integers are scaled from 0..255 or 0..65535."""
    image = read(path)
    pixels = np.ma.filled(image.pixels, 0)
    if image.channel_axis is not None:
        if np.ptp(pixels, axis=-1).any():
            raise ValueError(f"{path} must have one band of probabilities, got {image.shape[-1]}")
        pixels = pixels[..., 0]
    if pixels.dtype.kind != "f" and pixels.max() > 1:
        pixels = pixels / (255 if pixels.max() <= 255 else 65535)
    return _on_grid(dataclasses.replace(image, pixels=np.nan_to_num(pixels).astype("f4")), like)


def _on_grid(layer: Image, like: Image) -> NDArray[Any]:
    pixels = layer.pixels
    if pixels.ndim == len(like.layout.shape) == 3 and _follows_indices(layer, like):
        pixels = like.layout.from_file(layer.layout.to_file(pixels))
    if pixels.shape != like.layout.shape:
        sizes = [" x ".join(map(str, shape[::-1])) for shape in (pixels.shape, like.layout.shape)]
        raise ValueError(f"{layer.path} is {sizes[0]}, but {like.path} is {sizes[1]}")
    return pixels


def _follows_indices(layer: Image, like: Image) -> bool:
    """Whether a volume matches another index for index, since its own orientation is not real."""
    own, other = layer.layout, like.layout
    if own.affine is None or other.affine is None:
        return True
    if (own.axes, own.flipped) == (other.axes, other.flipped):
        return False
    gap = np.linalg.norm(_world_centre(own) - _world_centre(other))
    if gap <= max(like.spacing or ()) or not other.affine[:3, 3].any():
        return False
    if own.affine[:3, 3].any():
        raise ValueError(
            f"{layer.path} and {like.path} are stored in different orientations and lie "
            f"{gap:.0f} mm apart; give the mask its image's affine"
        )
    return True  # Saved with a placeholder such as numpy.eye(4).


def _world_centre(layout: Any) -> NDArray[np.float64]:
    middle = layout.position_to_file(np.divide(layout.shape, 2)) - 0.5
    return layout.affine[:3] @ [*middle, 1]


def _labels(stored: Stored, colours: dict[Colour, int]) -> NDArray[Any]:
    values = _channels(stored)
    if stored.palette is not None:
        indices = values[..., 0]
        used = stored.palette[np.unique(indices)]
        if not stored.palette[0].any() and np.ptp(used, axis=1).any():
            return np.where((indices == VOID_INDEX) & (len(used) > 2), 0, indices)
        values = stored.palette[indices.astype(np.uint16)]
    if stored.alpha is not None and stored.alpha.min() < stored.alpha.max() / 2:
        opaque = stored.alpha > stored.alpha.max() / 2
        if not np.ptp(values[opaque], axis=0).any() and not values[opaque].any():
            return opaque  # Black on transparent.
        values = values * opaque[..., None]
    return clean_labels(values, colours)


def _channels(stored: Stored) -> NDArray[Any]:
    return fewest_channels(stored.image.pixels.reshape(*stored.image.layout.shape, -1))
