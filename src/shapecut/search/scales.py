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
from .candidate import LEAST_SCORE, SURE_SCORE, Candidate, Crowd, Limits
from .view import View
from .volume import VolumeView

SHRINK = 2.5  # From one scale's windows to the next.
STRIDE = 0.65  # Of a window, so that an object too small for the scale above fits in one of them.
SMALLEST_SHARE = {2: 1 / 12, 3: 1 / 5}  # Of a window's side: the least that it reliably finds.
LEVEL_COST = 1.0  # Each finer scale has many more chances of a look-alike.
PATIENCE = 1.5  # With each scale searched, this much less is enough to stop at.
COVERED = 0.6  # A window this much taken up by objects already found is not searched.
RIVALS = 0.6  # Two candidates are one object if they share this much of the smaller,
NESTED = 0.05  # unless that is sure and under this share of the larger.
LEANING = 4.0  # What a candidate loses for touching a better one, whose edges it may have used.
BORROWED = 10.0  # An unsure candidate this far behind one that it touches has no edges of its own.


def search(picture: Picture, wanted: int, limits: Limits, *, finest: float) -> list[Any]:
    """Distinct candidates, best first: at least `wanted` if there are so many.

    Windows shrink until they are fine enough for objects of `finest` pixels.
    """
    viewer = View if picture.ndim == 2 else VolumeView
    pool = _search_whole(viewer(picture, windows.whole(picture.shape)), wanted, limits)
    for level, tiles in enumerate(_levels(picture, viewer.side, finest), 1):
        if sum(one.score > SURE_SCORE - PATIENCE * level for one in pool) >= wanted:
            break
        sure = Crowd(one for one in pool if one.score > SURE_SCORE)
        for tile in tiles:
            near = sure.near(tile)
            if not _covered(tile, near):
                found = _look(viewer(picture, tile), near, limits, wanted - len(sure.members))
                pool += [_lowered(one, LEVEL_COST * level) for one in found]
        pool = _select(pool)
    return pool


def _search_whole(view: View | VolumeView, wanted: int, limits: Limits) -> list[Candidate]:
    """Search again and again with what was found hidden, which completes objects lying under it."""
    pool: list[Candidate] = []
    sure: list[Candidate] = []
    while len(sure) < wanted:
        pool, before = _select(pool + _look(view, sure, limits, wanted - len(sure))), len(sure)
        fresh: list[Candidate] = []
        for index, one in enumerate(pool):
            if one not in sure and any(map(one.touches, fresh)):
                pool[index] = _lowered(one, LEANING)
            elif one not in sure and one.score > SURE_SCORE:
                fresh.append(one)
        sure = [one for one in pool if one in sure or one in fresh]
        if len(sure) <= before:
            break
    return _select(pool)


def _look(view: View | VolumeView, sure: list[Candidate], limits: Limits, wanted: int) -> list[Any]:
    taken = np.zeros(view.frame.shape, bool)
    for one in sure:
        taken |= one.cover(view.frame)
    # With an object hidden its rivals look better than they are, so none may now displace it.
    found = (one for one in view.candidates(taken, limits, wanted) if one.score > LEAST_SCORE)
    return [one for one in found if one.area and not any(_beats(k, one) for k in sure)]


def _lowered(candidate: Any, cost: float) -> Candidate:
    return replace(candidate, score=candidate.score - cost)


def _select(pool: list[Candidate]) -> list[Candidate]:
    """The likely candidates, best first, that are no rival of a better one."""
    kept = Crowd()
    for one in sorted(pool, key=lambda candidate: -candidate.score):
        if one.score > LEAST_SCORE and not any(_beats(k, one) for k in kept.near(one.window)):
            kept.add(one)
    return kept.members


def _beats(better: Candidate, worse: Candidate) -> bool:
    if not better.touches(worse):
        return False
    smaller, larger = sorted((better, worse), key=lambda candidate: candidate.area)
    if smaller.area < NESTED * larger.area and smaller.score > SURE_SCORE:
        return False
    borrowed = worse.score < min(SURE_SCORE, better.score - BORROWED)
    return borrowed or better.shared(worse) > RIVALS * smaller.area


def _covered(tile: Window, found: list[Candidate]) -> bool:
    def share(candidate: Candidate) -> float:
        fill = candidate.area / math.prod(windows.shape_of(candidate.window))
        return fill * math.prod(windows.shape_of(windows.overlap(tile, candidate.window)))

    return sum(map(share, found)) > COVERED * math.prod(windows.shape_of(tile))


def _levels(picture: Picture, working_side: float, finest: float) -> Iterator[list[Window]]:
    """Overlapping windows, square on the ground, for each scale below the whole picture."""
    pixel = np.divide(picture.spacing, math.prod(picture.spacing) ** (1 / picture.ndim))
    side, least = math.prod(picture.shape) ** (1 / picture.ndim), finest ** (1 / picture.ndim)
    while side > 1.2 * working_side and side * SMALLEST_SHARE[picture.ndim] > least:
        side = max(side / SHRINK, 0.7 * working_side)
        sizes = np.minimum(np.ceil(side / pixel), picture.shape).astype(int)
        counts = np.ceil((picture.shape - sizes) / (STRIDE * sizes)).astype(int) + 1
        starts = map(np.linspace, [0] * picture.ndim, picture.shape - sizes, counts)
        yield [windows.between(start, start + sizes) for start in itertools.product(*starts)]
