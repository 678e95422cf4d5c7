"""Windows: tuples of slices with explicit ends, which say where in an image an array lies."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..grid.neighbours import Window


def between(starts: Iterable[Any], stops: Iterable[Any]) -> Window:
    """Build a window from its ends; a stop before its start makes it empty."""
    return tuple(slice(int(a), int(max(a, b))) for a, b in zip(starts, stops, strict=True))


def whole(shape: Sequence[int]) -> Window:
    return tuple(slice(0, size) for size in shape)


def starts(window: Window) -> NDArray[np.int64]:
    return np.array([axis.start for axis in window])


def stops(window: Window) -> NDArray[np.int64]:
    return np.array([axis.stop for axis in window])


def shape_of(window: Window) -> tuple[int, ...]:
    return tuple(axis.stop - axis.start for axis in window)


def grow(window: Window, margin: ArrayLike, shape: Sequence[int]) -> Window:
    """Add `margin` pixels on each side, as far as an image of `shape` reaches."""
    pad = np.ceil(margin).astype(int)
    return between(np.maximum(starts(window) - pad, 0), np.minimum(stops(window) + pad, shape))


def union(windows: Iterable[Window]) -> Window:
    axes = zip(*windows, strict=True)
    return tuple(slice(min(s.start for s in axis), max(s.stop for s in axis)) for axis in axes)


def overlap(first: Window, second: Window) -> Window:
    pairs = list(zip(first, second, strict=True))
    return between(
        (max(a.start, b.start) for a, b in pairs), (min(a.stop, b.stop) for a, b in pairs)
    )


def within(window: Window, outer: Window) -> Window:
    """Express `window` relative to the start of `outer`."""
    pairs = zip(window, outer, strict=True)
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in pairs)


def shift(window: Window, outer: Window) -> Window:
    """Express a window relative to `outer` in the coordinates that `outer` has."""
    pairs = zip(window, outer, strict=True)
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in pairs)


def bounds(mask: NDArray[Any]) -> Window | None:
    """Find the smallest window that holds every non-zero pixel, if there is one."""
    window: list[slice] = []
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        used = np.flatnonzero(mask[tuple(window)].any(axis=others))
        if not used.size:
            return None
        window.append(slice(int(used[0]), int(used[-1]) + 1))
    return tuple(window)


def move(array: NDArray[Any], source: Window, target: Window) -> NDArray[Any]:
    """Copy an array that fills `source` into a new one that fills `target`, zero elsewhere."""
    moved = np.zeros(shape_of(target), array.dtype)
    common = overlap(source, target)
    if all(shape_of(common)):
        moved[within(common, target)] = array[within(common, source)]
    return moved
