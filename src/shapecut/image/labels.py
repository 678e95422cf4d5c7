"""Labels from masks as people save them: 0/1, 0/255, coloured, smoothed or JPEG-noisy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Colour = tuple[int, ...]

LEVEL_GAP = 48  # Of 255. JPEG's ringing stays within this; colours meant to differ do not.
DRIFT = 12  # Of 255: how far compression moves a flat colour.
LEVEL_SHARE = 0.02  # Of the flat foreground: a rarer level is a compression artefact.
SOLID_SHARE = 0.3  # A real label has more of its pixels in flat areas; a blend has fewer.


def clean_labels(values: NDArray[Any], colours: dict[Colour, int]) -> NDArray[Any]:
    """Turn a (..., channels) mask into whole numbers, with 0 as the background.

    Grey values are kept, but a lone 255 becomes 1. Colours are numbered from 1 and noted in
    `colours`, so that one dict gives a colour the same label in every mask of a set.
    """
    values = fewest_channels(values)
    if values.dtype.kind == "f" and (values % 1).any():
        if values.min() < 0 or values.max() > 1:
            raise ValueError("a mask must hold whole numbers, or probabilities from 0 to 1")
        return values[..., 0] > 0.5
    if values.dtype.kind in "fb":
        values = values.astype(np.int32)
    if values.shape[-1] not in (1, 3):
        raise ValueError(f"a mask must be grey or RGB, got {values.shape[-1]} bands")
    if values.ndim == 3 and 2 * LEVEL_GAP < values.max() <= 255:
        values = fewest_channels(_snapped(values))
    if values.shape[-1] == 1:
        return lone_white_as_one(values[..., 0])
    return _number_colours(values, colours)


def fewest_channels(values: NDArray[Any]) -> NDArray[Any]:
    """The same (..., channels) values, with gaps as 0 and grey stored as RGB in one channel."""
    values = np.ma.filled(values, 0)
    values = np.nan_to_num(values) if values.dtype.kind == "f" else values
    is_grey = values.shape[-1] == 1 or (values == values[..., :1]).all()
    return values[..., :1] if is_grey else values


def has_blends(values: NDArray[Any], fewest: int = 4) -> bool:
    """Whether an array has `fewest` values or more, most of them steps in a gradient."""
    codes, which = np.unique(values, return_inverse=True)
    solid = np.bincount(which[_is_flat(values)], minlength=len(codes)) / np.bincount(which.ravel())
    return len(codes) >= fewest and bool(np.median(solid) < SOLID_SHARE)


def lone_white_as_one(labels: NDArray[Any]) -> NDArray[Any]:
    """Turn a mask of 0 and 255, or of 0 and 65535, into one of 0 and 1."""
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


def _snapped(values: NDArray[Any]) -> NDArray[Any]:
    """Move every pixel of a noisy or smoothed mask to the nearest of its main levels."""
    if np.count_nonzero(values) == np.count_nonzero(values == values.max()):
        return values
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
            levels.append(np.select([peak < DRIFT, peak > 255 - DRIFT], [0, 255], peak))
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
            if key not in earlier and min(gaps.values(), default=255) < DRIFT:
                key = min(gaps, key=gaps.__getitem__)  # The same colour, compressed differently.
            labels[index] = colours.setdefault(key, len(colours) + 1)
    return labels[which]
