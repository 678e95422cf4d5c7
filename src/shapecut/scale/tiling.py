"""`find_rectilinear` on a raster too large for one look."""

import dataclasses
import functools
import itertools
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely

import shapecut

from ..grid.neighbours import Window
from ..image import windows
from ..io.errors import reading
from ..io.image import Image, Layout
from ..io.raster import open_picture
from ..result import Result, Segment
from .workers import Progress, Workers

WINDOW_SIDE = 512
WIDEST_WINDOW = 8192  # 200 MB of RGB.
OVERLAP = 0.25  # Of a window's side. An object this wide lies whole in at least one window.
OBJECTS_PER_WINDOW = 200
CUT_OFF_OBJECTS = 4  # Asked for in addition, since those on a window's edge are dropped.
WINDOWS_PER_TASK = 4
EDGE = 2  # Pixels. An object this near a window's edge may go on beyond it.
SAME_OBJECT = 0.5  # Of the smaller outline: with more in common, two windows saw one object.

View = tuple[Window, float | None]  # With the least area to look for in it.


def find_in_windows(
    path: str | os.PathLike[str],
    max_objects: int | None = None,
    *,
    min_area: float | None = None,
    max_area: float | None = None,
    window: int | None = None,
    bands: Sequence[int] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Result:
    """Find rectilinear objects in a raster of any size, through overlapping windows.

    An object on a seam comes out once and whole, if it is at most a quarter of a window wide.
    The result is the same for any number of workers.

    Parameters
    ----------
    path : path-like
    max_objects : int, optional
        Keep only this many of the most confident objects.
    min_area, max_area : float, optional
        In square metres on a map, otherwise in pixels.
    window : int, optional
        A window's side in pixels: by default one that suits `max_area` or, without that, both
        512 and 2048.
    bands, workers, scheduler, progress
        As for `footprints`.

    Returns
    -------
    Result
        Its image holds the raster's grid but no pixels; `overview` draws it.
    """
    path = Path(path).absolute()
    with reading(path), open_picture(path, bands) as raster:
        shape, place = raster.shape, raster.georeference
    spacing = place.spacing(shape) if place else (1.0, 1.0)
    grid = _grid(shape, spacing, window, min_area, max_area)
    tasks = [grid[at : at + WINDOWS_PER_TASK] for at in range(0, len(grid), WINDOWS_PER_TASK)]
    wanted = max_objects or OBJECTS_PER_WINDOW
    wanted += CUT_OFF_OBJECTS if len(grid) > 1 else 0
    options = {"max_objects": wanted, "max_area": max_area, "spacing": spacing}
    with Workers(workers, scheduler) as pool:
        seen = pool.map(functools.partial(_search, path, bands, options), tasks, progress)
    kept = _once_each([objects for task in seen for objects in task])[:max_objects]
    blank = np.broadcast_to(np.uint8(0), shape)
    return Result(
        objects=[dataclasses.replace(each, id=k) for k, each in enumerate(kept, start=1)],
        shape=shape,
        spacing=spacing,
        image=Image(blank, path, Layout.row_major(shape), spacing, "m" if place else "px", place),
    )


def _grid(
    shape: tuple[int, int],
    spacing: tuple[float, float],
    side: int | None,
    min_area: float | None,
    max_area: float | None,
) -> list[View]:
    """Windows of one side if it, or a greatest area, is given; otherwise of two."""
    if side is not None and side < 8 * EDGE:
        raise ValueError(f"window must be at least {8 * EDGE} pixels, got {side}")
    levels = [(side or WINDOW_SIDE, min_area)]
    if side is None and max_area is not None:
        longest = math.sqrt(2 * max(max_area, 0)) / min(spacing)  # A square's diagonal.
        levels = [(int(np.clip(longest / OVERLAP, WINDOW_SIDE, WIDEST_WINDOW)), min_area)]
    elif side is None and max(shape) > WINDOW_SIDE:
        may_cross_seams = (WINDOW_SIDE * OVERLAP / 3) ** 2 * math.prod(spacing)
        levels.append((int(WINDOW_SIDE / OVERLAP), max(min_area or 0, may_cross_seams)))
    return [
        (window, least)
        for width, least in levels
        for window in itertools.product(*(_spans(length, width) for length in shape))
    ]


def _spans(length: int, side: int) -> list[slice]:
    """Evenly spread spans that cover `length`, each overlapping the next by `OVERLAP` or more."""
    if length <= side:
        return [slice(0, length)]
    count = math.ceil((length - side) / (side * (1 - OVERLAP) - 2 * EDGE)) + 1
    return [slice(at, at + side) for at in np.linspace(0, length - side, count, dtype=int).tolist()]


def _search(
    path: Path, bands: Sequence[int] | None, options: dict[str, Any], some: list[View]
) -> list[list[Segment]]:
    seen = []
    with open_picture(path, bands) as raster:
        for window, min_area in some:
            with reading(path):
                pixels = raster.read(window)
            axis = -1 if pixels.ndim == 3 else None
            found = shapecut.find_rectilinear(
                pixels, min_area=min_area, channel_axis=axis, **options
            )
            placed = [_placed(each, window, raster.shape) for each in found]
            seen.append([each for each in placed if _is_whole(each, window)])
    return seen


def _placed(found: Segment, window: Window, shape: tuple[int, int]) -> Segment:
    corner = windows.starts(window)[::-1]
    return dataclasses.replace(
        found,
        window=windows.shift(found.window, window),
        image_shape=shape,
        fitted=found.fitted and shapely.transform(found.fitted, lambda xy: xy + corner),
    )


def _is_whole(found: Segment, window: Window) -> bool:
    """Whether an object keeps clear of the window's edges, but for those of the raster."""
    reach = windows.grow(found.window, EDGE, found.image_shape)
    return windows.overlap(reach, window) == reach


def _once_each(seen: list[list[Segment]]) -> list[Segment]:
    """The objects, most confident first, without the less confident sightings of the same one."""
    sightings = [(each, view) for view, objects in enumerate(seen) for each in objects]
    sightings.sort(key=lambda sighting: -sighting[0].confidence)
    outlines = np.array([each.polygon for each, _ in sightings], dtype=object)
    better, worse = shapely.STRtree(outlines).query(outlines)
    views = np.array([view for _, view in sightings])
    rivals = (better < worse) & (views[better] != views[worse])
    better, worse = better[rivals], worse[rivals]
    areas = shapely.area(outlines)
    common = shapely.area(shapely.intersection(outlines[better], outlines[worse]))
    same = common > SAME_OBJECT * np.minimum(areas[better], areas[worse])
    dropped = set()
    for first, second in sorted(zip(better[same].tolist(), worse[same].tolist(), strict=True)):
        if first not in dropped:
            dropped.add(second)
    return [each for place, (each, _) in enumerate(sightings) if place not in dropped]
