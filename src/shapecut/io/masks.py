"""Label images as people save them: 0/1, 0/255, coloured, indexed, transparent or JPEG."""

import dataclasses
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .formats import identify, reading
from .image import Image, Stored
from .pictures import read, read_stored

Colour = tuple[int, ...]

LEVEL_GAP = 48  # Of 255. JPEG's ringing stays within this; colours meant to differ do not.
LEVEL_SHARE = 0.02  # Of the flat foreground: a rarer level is a compression artefact.
SOLID_SHARE = 0.3  # A real label has more of its pixels in flat areas; a blend has fewer.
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
        values = _without_empty_channels(stored)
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
    seeds = np.where(is_background, -1, _lone_white_as_one(np.where(is_background, 0, seeds)))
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


def has_blends(values: NDArray[Any]) -> bool:
    """Whether most of an array's values are steps in a gradient, and so are not labels."""
    codes, which = np.unique(values, return_inverse=True)
    solid = np.bincount(which[_is_flat(values)], minlength=len(codes)) / np.bincount(which.ravel())
    return len(codes) > 3 and bool(np.median(solid) < SOLID_SHARE)


def _on_grid(layer: Image, like: Image) -> NDArray[Any]:
    pixels = layer.pixels
    if layer.layout.affine is None and like.layout.affine is not None and pixels.ndim == 3:
        pixels = like.layout.from_file(layer.layout.to_file(pixels))
    if pixels.shape != like.layout.shape:
        sizes = [" x ".join(map(str, shape[::-1])) for shape in (pixels.shape, like.layout.shape)]
        raise ValueError(f"{layer.path} is {sizes[0]}, but {like.path} is {sizes[1]}")
    return pixels


def _labels(stored: Stored, colours: dict[Colour, int]) -> NDArray[Any]:
    values = _without_empty_channels(stored)
    if stored.palette is not None:
        indices = values[..., 0]
        used = stored.palette[np.unique(indices)]
        if not stored.palette[0].any() and np.ptp(used, axis=1).any():
            return np.where((indices == VOID_INDEX) & (len(used) > 2), 0, indices)
        values = stored.palette[indices] if np.ptp(used, axis=1).any() else stored.palette[values, 0]
    if stored.alpha is not None and stored.alpha.min() < stored.alpha.max() / 2:
        opaque = stored.alpha > stored.alpha.max() / 2
        if not np.ptp(values[opaque], axis=0).any() and not values[opaque].any():
            return opaque  # Black on transparent.
        values = values * opaque[..., None]
    if values.dtype.kind == "f" and (values % 1).any():
        if values.min() < 0 or values.max() > 1:
            raise ValueError("a mask must hold whole numbers, or probabilities from 0 to 1")
        return values[..., 0] > 0.5
    if values.shape[-1] not in (1, 3):
        raise ValueError(f"a mask must be grey or RGB, got {values.shape[-1]} bands")
    if values.dtype == np.uint8 and values.max() > 2 * LEVEL_GAP and values.ndim == 3:
        values = _snapped(values)
    if values.shape[-1] == 1 or np.ptp(values.astype(int), axis=-1).max() < LEVEL_GAP / 4:
        return _lone_white_as_one(values[..., 0])
    return _number_colours(values, colours)


def _without_empty_channels(stored: Stored) -> NDArray[Any]:
    """The values as (..., channels), with gaps as 0 and grey stored as RGB in one channel."""
    values = np.ma.filled(stored.image.pixels, 0).reshape(*stored.image.layout.shape, -1)
    values = np.nan_to_num(values) if values.dtype.kind == "f" else values
    is_grey = values.shape[-1] == 1 or (values == values[..., :1]).all()
    return values[..., :1] if is_grey else values


def _lone_white_as_one(labels: NDArray[Any]) -> NDArray[Any]:
    top = labels.max()
    is_binary = top in (255, 65535) and ((labels == 0) | (labels == top)).all()
    return labels // top if is_binary else labels


def _is_flat(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Pixels equal to their successor along every axis."""
    flat = np.ones(values.shape, bool)
    for axis in range(values.ndim):
        flat &= np.diff(values, axis=axis, append=np.take(values, [-1], axis)) == 0
    return flat


def _pack(colours: NDArray[Any]) -> NDArray[np.int64]:
    return colours.astype(np.int64) @ (1 << 16 * np.arange(colours.shape[-1]))


def _unpack(codes: NDArray[np.int64], channels: int) -> NDArray[np.int64]:
    return (codes[..., None] >> 16 * np.arange(channels)) & 0xFFFF


def _snapped(values: NDArray[np.uint8]) -> NDArray[Any]:
    """Move every pixel of a noisy or smoothed mask to the nearest of its main levels."""
    codes = _pack(values)
    if not has_blends(codes):
        return values
    common, counts = np.unique(codes[_is_flat(codes)], return_counts=True)
    candidates = _unpack(common, values.shape[-1])
    levels: list[NDArray[np.int64]] = []
    rarest = 0.0
    while counts.sum() > rarest:
        peak = candidates[counts.argmax()]
        near = abs(candidates - peak).max(axis=1) < LEVEL_GAP
        if counts[near].sum() > rarest:
            levels.append(np.where(peak < LEVEL_GAP / 4, 0, np.where(peak > 243, 255, peak)))
        counts = counts * ~near
        rarest = rarest or LEVEL_SHARE * counts.sum()
    if len(levels) < 2:  # An object too small to have a flat interior.
        return np.where(values.max(axis=-1, keepdims=True) > values.max() / 2, 255, 0)
    distances = [np.square(values - level.astype("f4")).sum(axis=-1) for level in levels]
    return np.array(levels)[np.argmin(distances, axis=0)]


def _number_colours(values: NDArray[Any], colours: dict[Colour, int]) -> NDArray[np.int32]:
    """Black is the background or, failing that, the commonest colour along the first row."""
    packed = _pack(values)
    codes, which = np.unique(packed, return_inverse=True)
    background = 0 if codes[0] == 0 else np.bincount(which[0].ravel()).argmax()
    earlier = dict(colours)
    labels = np.zeros(len(codes), np.int32)
    for index, colour in enumerate(_unpack(codes, 3)):
        if index != background:
            gaps = {known: abs(colour - known).max() for known in earlier}
            key: Colour = tuple(colour.tolist())
            if key not in earlier and min(gaps.values(), default=255) < LEVEL_GAP / 4:
                key = min(gaps, key=gaps.__getitem__)  # The same colour, compressed differently.
            labels[index] = colours.setdefault(key, len(colours) + 1)
    return labels[which]
