"""The caller's array, checked once and converted only where it is looked at."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._jit import kernel
from ..grid.neighbours import Window
from . import windows
from .filters import fill_missing
from .frame import Frame

ChannelAxis = int | Literal["auto"] | None

MAX_PIXELS = 2**31  # Per channel. The labels of a result alone would take 8 GB.
MAX_PLAIN_CHANNELS = 4  # Up to RGBA, a last axis is taken for channels without asking.
MAX_LIKELY_BANDS = 16
LEVEL_SAMPLES = 2**14
# Values are rounded to this many steps, so that the same picture in another dtype gives the same
# bits in spite of floating-point error.
LEVEL_STEPS = 4096


class Patch(NamedTuple):
    """A picture on a working grid."""

    values: NDArray[np.float32]
    """(C, ...), about 0 to 1 and never beyond -1 to 2; filled in where not `valid`."""
    valid: NDArray[np.bool_]
    """False on nodata and outside the image."""


@dataclass(frozen=True, eq=False)
class Picture:
    """An image as (..., C) `data` of the caller's dtype, which is never written.

    Only the first `bands` channels are sampled: the rest repeat them or are opaque alpha.
    """

    data: NDArray[Any]
    spacing: tuple[float, ...]
    bands: int
    nodata: NDArray[np.bool_] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape[:-1]

    @property
    def ndim(self) -> int:
        return self.data.ndim - 1

    def crop(self, window: Window) -> "Picture":
        """Cut out a window, as a picture with its own coordinates and its own `levels`."""
        nodata = None if self.nodata is None else self.nodata[window]
        return replace(self, data=self.data[window], nodata=nodata)

    @cached_property
    def levels(self) -> tuple[float, float]:
        """The values that `sample` maps to 0 and 1: the range of all but isolated pixels."""
        stride = max(round((math.prod(self.shape) / LEVEL_SAMPLES) ** (1 / self.ndim)), 1)
        first, second, third = (
            self.read(
                tuple(
                    slice(step, size - 2 + step, stride) if size > 2 else slice(0, size)
                    for size in self.shape
                )
            )
            for step in range(3)
        )
        median = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
        low, high = _finite_range(median)
        if not low < high:
            low, high = _finite_range(self.read(windows.whole(self.shape)))
        return (low, high) if low < high else (low, low + max(abs(low), 1.0))

    def read(self, picks: Any) -> NDArray[Any]:
        """Copy the pixels at a spatial index as (..., bands) floats, with NaN for nodata."""
        chosen = self.data[picks][..., : self.bands]
        pixels = np.array(chosen, np.promote_types(chosen.dtype, np.float32), order="C")
        if self.nodata is not None:
            pixels[self.nodata[picks][..., : self.bands]] = np.nan
        if chosen.dtype.kind == "f":
            pixels[np.isinf(pixels)] = np.nan
        return pixels

    def scaled(self, picks: Any) -> NDArray[np.float32]:
        """Read the pixels at a spatial index on the scale of `levels`, hot pixels mended."""
        low, high = self.levels
        pixels = self.read(picks)
        if pixels.dtype != np.float32:
            pixels = np.clip((pixels - low) / (high - low), -1, 2).astype(np.float32)
            low, high = 0.0, 1.0
        if _rescale(pixels.reshape(-1), low, high):
            _mend_hot_pixels(pixels)
        return pixels

    def sample(self, frame: Frame) -> Patch:
        """Average the picture over each cell of a working grid."""
        picks = frame.picks(self.shape)
        means, on_means = frame.reduce(self.scaled(picks), picks)
        valid = frame.covers(windows.whole(self.shape))
        if np.isnan(means.sum()):
            known = ~np.isnan(means.sum(axis=0))
            means = fill_missing(means, known)
            valid &= on_means.interpolate(known[np.newaxis])[0] > 0.5
        return Patch(on_means.interpolate(means), valid)


@kernel
def _rescale(values: NDArray[np.float32], low: float, high: float) -> bool:
    """Map `low` to 0 and `high` to 1 in place, and tell whether anything had to be clipped."""
    scale, clipped = LEVEL_STEPS / (high - low), False
    for at in range(values.size):
        value = np.rint((values[at] - low) * scale) * (1 / LEVEL_STEPS)
        clipped |= (value <= -1) | (value >= 2)
        values[at] = -1 if value < -1 else 2 if value > 2 else value
    return clipped


def _mend_hot_pixels(pixels: NDArray[np.float32]) -> None:
    """Replace each clipped value of (..., C) `pixels` by the median around it."""
    hot = np.argwhere((pixels <= -1) | (pixels >= 2))
    steps = np.eye(pixels.ndim, dtype=int)[:-1]
    around = hot[:, np.newaxis] + np.concatenate([steps, -steps, 0 * steps[:1]])
    around = np.clip(around, 0, np.subtract(pixels.shape, 1))
    pixels[tuple(hot.T)] = np.median(pixels[tuple(np.moveaxis(around, -1, 0))], axis=1)


def _finite_range(values: NDArray[Any]) -> tuple[float, float]:
    low, high = float(np.fmin.reduce(values, None)), float(np.fmax.reduce(values, None))
    return (0.0, 0.0) if math.isnan(low) else (low, high)


def as_picture(
    image: ArrayLike | Picture,
    *,
    ndim: int | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
) -> Picture:
    """Check an image and sort out its axes.

    `ndim` is the number of spatial axes, where a prompt or a prior tells it. An image from
    `shapecut.read` brings its own channel axis and spacing. Masked pixels are nodata.
    """
    if isinstance(image, Picture):
        return image
    if hasattr(image, "pixels"):
        source: Any = image
        spacing = source.spacing if spacing is None else spacing
        channel_axis = source.channel_axis if channel_axis == "auto" else channel_axis
        image = source.pixels
    array = np.asarray(image)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"image must be an array of real numbers, got dtype {array.dtype}")
    if array.ndim not in (2, 3, 4) or array.size == 0:
        raise ValueError(f"image must be a non-empty 2-D or 3-D array, got shape {array.shape}")
    axis = _channel_axis(array.shape, ndim, channel_axis)

    def channels_last(values: NDArray[Any]) -> NDArray[Any]:
        return values[..., np.newaxis] if axis is None else np.moveaxis(values, axis, -1)

    data, hidden = channels_last(array), np.ma.getmask(image)
    shape = data.shape[:-1]
    if len(shape) not in (2, 3) or len(shape) != (ndim or len(shape)):
        raise ValueError(
            f"image must have {ndim or '2 or 3'} spatial axes, got shape {array.shape} with "
            f"channel_axis={axis}"
        )
    if math.prod(shape) > MAX_PIXELS:
        raise ValueError(
            f"an image of {shape} is over the limit of {MAX_PIXELS:,} pixels; pass a part of it"
        )
    nodata = None if hidden is np.ma.nomask else channels_last(np.asarray(hidden))
    return Picture(data, checked_spacing(spacing, len(shape)), _telling_bands(data), nodata)


def checked_spacing(spacing: Sequence[float] | None, ndim: int) -> tuple[float, ...]:
    steps = np.ones(ndim) if spacing is None else np.asarray(spacing, np.float64)
    if steps.shape != (ndim,) or not np.all(np.isfinite(steps) & (steps > 0)):
        raise ValueError(f"spacing must be {ndim} positive finite numbers, got {spacing!r}")
    return tuple(steps.tolist())


def _channel_axis(shape: tuple[int, ...], ndim: int | None, given: ChannelAxis) -> int | None:
    if given != "auto":
        if given is not None and given not in range(-len(shape), len(shape)):
            raise ValueError(f"channel_axis must be an axis of {shape} or None, got {given!r}")
        return given
    if len(shape) in (2, ndim):
        return None
    first, last = shape[0], shape[-1]
    if last <= MAX_PLAIN_CHANNELS:
        return -1
    if ndim is None and len(shape) == 3:
        if min(first, last) > MAX_LIKELY_BANDS:
            return None
    elif last < min(shape[:-1]):
        return -1
    elif (first <= MAX_LIKELY_BANDS) != (last <= MAX_LIKELY_BANDS):
        return 0 if first < last else -1
    raise ValueError(
        f"cannot tell which axis of an image of shape {shape} holds channels; pass "
        "channel_axis=0 or -1, or None for a volume"
    )


def _telling_bands(data: NDArray[Any]) -> int:
    """Count the channels left without a constant alpha, and with grey stored as RGB undone."""

    def same(first: NDArray[Any], second: NDArray[Any]) -> bool:
        # A glance settles it for nearly every real colour image.
        glance = tuple(slice(None, None, size // 16 + 1) for size in first.shape)
        return all(
            np.array_equal(first[part], second[part], equal_nan=data.dtype.kind == "f")
            for part in (glance, ...)
        )

    bands = data.shape[-1]
    last = data[..., -1]
    if bands in (2, 4) and same(last, np.broadcast_to(last[(0,) * last.ndim], last.shape)):
        bands -= 1
    if bands == 3 and same(data[..., 0], data[..., 1]) and same(data[..., 0], data[..., 2]):
        bands = 1
    return bands
