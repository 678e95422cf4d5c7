"""From a prompt to a belief, on a view, of where the object lies."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.prompt import Prompt
from ..grid.neighbours import Window
from ..image import windows
from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture
from . import merit
from .cuboids import best_cuboids
from .edges import Floats
from .view import Mask, View, centred, covering, pixel_size, side_of, wall_angle

# Cells along the side of an object's box, by the number of axes. Finer grids see more texture
# than wall; detail comes back when the walls are fitted.
BOX_CELLS = {2: 44, 3: 24}
SMALLEST_CELL = 0.5  # Pixels.
STARTS = 6
# Each start pulls weakly towards its rectangle, so that the cut can add wings and notches.
START_BLUR, START_GAIN, COLOUR_GAIN = 4.0, 0.03, 0.02
CORE, CORE_GAIN = 0.97, 0.3
FIRST_SIDE, GROWTH = 48, 2.0  # Seeds give no size, so squares from this many pixels up are tried.
SEED_CELLS = {2: 64, 3: 32}
SEED_STARTS = 4


class Belief(NamedTuple):
    view: View
    angle: float
    inside: Floats
    """From 0 to 1 for each cell."""


class Candidate(NamedTuple):
    mask: Mask
    traits: merit.Traits


def in_box(picture: Picture, prompt: Prompt, ground: NDArray, box: Window) -> Belief:
    """Cut from several rectangles, and let the results vote by their merit."""
    angle = wall_angle(picture, box, ground, None)
    cell = max(side_of(box, ground) / BOX_CELLS[picture.ndim], SMALLEST_CELL * pixel_size(ground))
    view = View(picture, prompt, covering(box, ground, angle, cell))
    found = candidates(view, STARTS)
    shares = _shares(found, merit.IN_BOX)
    return Belief(view, angle, _vote(view, found, shares))


def at_seeds(picture: Picture, prompt: Prompt, ground: NDArray, extent: Window) -> Belief:
    """Do as `in_box` at every scale, and gather the votes on the view that got most."""
    scales = [
        (view, angle, candidates(view, SEED_STARTS))
        for view, angle in ladder(picture, prompt, ground, extent)
    ]
    shares = _shares([one for *_, found in scales for one in found], merit.AT_SEEDS)
    by_scale = np.split(shares, np.cumsum([len(found) for *_, found in scales])[:-1])
    best, angle, _ = scales[int(np.argmax([part.sum() for part in by_scale]))]
    inside = np.zeros(best.frame.shape, np.float32)
    for (view, _, found), part in zip(scales, by_scale, strict=True):
        inside += carry(_vote(view, found, part), view.frame, best.frame)
    return Belief(best, angle, inside / max(inside.max(), 1e-9))


def ladder(
    picture: Picture, prompt: Prompt, ground: NDArray, extent: Window
) -> list[tuple[View, float]]:
    """Views centred on the seeds, from the smallest that holds them to one that holds the image."""
    centre = (windows.starts(extent) + windows.stops(extent) - 1) / 2
    cells = SEED_CELLS[picture.ndim]
    seeds_reach = np.linalg.norm(ground @ windows.shape_of(extent))
    farthest = np.abs(ground) @ np.maximum(centre, picture.shape - centre)
    side = max(FIRST_SIDE * cells / SEED_CELLS[2] * pixel_size(ground), 1.2 * seeds_reach)
    views = []
    while True:
        middle = np.abs(np.linalg.inv(ground)).sum(axis=1) * side / 3
        angle = wall_angle(picture, windows.grow(extent, middle, picture.shape), ground, None)
        views.append((View(picture, prompt, centred(centre, ground, angle, side, cells)), angle))
        if side >= 2 * farthest.max():
            return views
        side *= GROWTH


def candidates(view: View, starts: int) -> list[Candidate]:
    """Each starting rectangle, and the cut that grows from it."""
    masks = {}
    for place, cuboid in enumerate(best_cuboids(view, starts)):
        start = np.zeros(view.frame.shape, bool)
        start[cuboid] = view.allowed[cuboid]
        near = blur(start, START_BLUR)
        prior = START_GAIN * (2 * near - 1)
        if place % 2:
            prior[near > CORE] += CORE_GAIN
        for mask in (start, view.cut(prior, start, COLOUR_GAIN, rounds=1).mask):
            if np.count_nonzero(mask) >= 3**mask.ndim:
                masks[mask.tobytes()] = mask
    return [Candidate(mask, merit.traits(view, mask)) for mask in masks.values()]


def carry(array: NDArray, source: Frame, target: Frame) -> Floats:
    """Interpolate an array on one grid at the cells of another."""
    matrix = np.linalg.solve(source.matrix, target.matrix)
    return Frame(source.to_grid(target.origin), matrix, target.shape).interpolate(array[None])[0]


def _shares(found: list[Candidate], weights: merit.Traits) -> NDArray[np.float64]:
    scores = np.array([one.traits.score(weights) for one in found])
    odds = np.exp(scores - scores.max(initial=-np.inf))
    return odds / odds.sum()


def _vote(view: View, found: list[Candidate], shares: NDArray[np.float64]) -> Floats:
    inside = np.zeros(view.frame.shape, np.float32)
    for one, share in zip(found, shares.tolist(), strict=True):
        inside += np.float32(share) * one.mask
    return inside
