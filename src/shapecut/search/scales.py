"""The search over scales: the whole picture first, then smaller windows while objects lack."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..grid.neighbours import Window
from ..image import windows
from ..image.picture import Picture
from .candidate import LEAST_SCORE, SURE_SCORE, Candidate, Limits
from .view import View
from .volume import VolumeView

SHRINK = 2.5  # From one scale's windows to the next.
STRIDE = 0.65  # Of a window, so that an object too small for the scale above fits in one of them.
SMALLEST_SHARE = {2: 1 / 12, 3: 1 / 5}  # Of a window's side: the least that it reliably finds.
LEVEL_COST = 1.0  # Each finer scale has many more chances of a look-alike.
PATIENCE = 2.0  # With each scale searched in vain, this much less is enough to stop at.
COVERED = 0.6  # A window this much taken up by objects already found is not searched.
RIVALS = 0.6  # Two candidates are one object if they share this much of the smaller,
NESTED = 0.05  # unless it is sure and under this share of the larger.


def search(picture: Picture, wanted: int, limits: Limits, *, finest: float) -> list[Any]:
    """Up to `wanted` candidates, best first, looking for objects down to `finest` pixels."""
    viewer = View if picture.ndim == 2 else VolumeView
    pool: list[Candidate] = []
    sure: list[Candidate] = []
    for level, tiles in enumerate(_levels(picture, viewer.side, finest)):
        views: Any = (viewer(picture, tile) for tile in tiles if not _covered(tile, sure))
        views = list(views) if len(tiles) == 1 else views
        # The whole picture is searched again, with what it gave hidden, until it gives no more.
        while len(sure) < wanted:
            for view in views:
                pool += _search_view(view, picture, sure, limits, wanted - len(sure), level)
            pool, before = select(pool), len(sure)
            sure = [candidate for candidate in pool if candidate.score > SURE_SCORE]
            if len(sure) <= before:
                break
        if sum(one.score > SURE_SCORE - PATIENCE * level for one in pool) >= wanted:
            break
    return pool


def _search_view(
    view: Any, picture: Picture, sure: list[Candidate], limits: Limits, wanted: int, level: int
) -> list[Candidate]:
    taken, window = np.zeros(view.frame.shape, bool), view.frame.window(picture.shape)
    for candidate in sure:
        if meet(candidate.window, window):
            taken |= candidate.cover(view.frame)
    found = view.candidates(taken, limits, wanted)
    found = [replace(one, score=one.score - LEVEL_COST * level) for one in found]
    return [one for one in found if one.score > LEAST_SCORE]


def select(pool: list[Candidate]) -> list[Candidate]:
    """The candidates, best first, that are no rival of a better one."""
    kept: list[Candidate] = []
    for candidate in sorted(pool, key=lambda candidate: -candidate.score):
        if candidate.area and not any(_rivals(candidate, other) for other in kept):
            kept.append(candidate)
    return kept


def meet(first: Window, second: Window) -> bool:
    return all(a.start <= b.stop and b.start <= a.stop for a, b in zip(first, second, strict=True))


def _rivals(first: Candidate, second: Candidate) -> bool:
    if not meet(first.window, second.window):
        return False
    smaller, larger = sorted((first, second), key=lambda candidate: candidate.area)
    if smaller.area < NESTED * larger.area and smaller.score > SURE_SCORE:
        return False
    return first.shared(second) > RIVALS * smaller.area


def _covered(tile: Window, found: list[Candidate]) -> bool:
    def share(candidate: Candidate) -> float:
        fill = candidate.area / math.prod(windows.shape_of(candidate.window))
        return fill * math.prod(windows.shape_of(windows.overlap(tile, candidate.window)))

    return sum(map(share, found)) > COVERED * math.prod(windows.shape_of(tile))


def _levels(picture: Picture, working_side: float, finest: float) -> Iterator[list[Window]]:
    """Overlapping windows, square on the ground, for each scale from the whole picture down."""
    yield [windows.whole(picture.shape)]
    pixel = np.divide(picture.spacing, math.prod(picture.spacing) ** (1 / picture.ndim))
    side, least = math.prod(picture.shape) ** (1 / picture.ndim), finest ** (1 / picture.ndim)
    while side > 1.2 * working_side and side * SMALLEST_SHARE[picture.ndim] > least:
        side = max(side / SHRINK, 0.7 * working_side)
        sizes = np.minimum(np.ceil(side / pixel), picture.shape).astype(int)
        counts = np.ceil((picture.shape - sizes) / (STRIDE * sizes)).astype(int) + 1
        starts = map(np.linspace, [0] * picture.ndim, picture.shape - sizes, counts)
        yield [windows.between(start, start + sizes) for start in itertools.product(*starts)]
