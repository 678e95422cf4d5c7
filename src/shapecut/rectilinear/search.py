"""From each kind of prompt to a view, and a belief of where on it the object lies."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.prompt import Prompt, Region
from ..grid.neighbours import Window
from ..image import windows
from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture
from . import frames, merit
from .cuboids import best_cuboids
from .edges import Floats
from .view import Mask, View, width

# Sizes of grids, by the number of axes. Finer ones see more texture than wall, and detail comes
# back when the walls are fitted.
BOX_CELLS = {2: 50, 3: 24}  # Along the side of a box.
SEED_CELLS = {2: 64, 3: 32}  # Along the side of each square around the seeds.
GUESS_CELLS = {2: 38, 3: 26}  # Along the side of a square of a guess's area.
WIDTH_CELLS = 16  # At least, across a thin guess.
MOST_CELLS = {2: 256, 3: 64}  # Along the side of a guess's bounds, however thin it is.
SMALLEST_CELL = 0.5  # Pixels.
BOX_MARGIN, GUESS_MARGIN = 4, 6  # Cells around the prompt, which show the background.
FIRST_CELL, GROWTH = 0.75, 2.0  # Seeds give no size, so cells from this many pixels up are tried.
CLOSER = 2.5  # How much finer the grid of a second look is.
START_BLUR = 4.0  # Cells over which the pull towards a start fades.
CORE = 0.97  # The blurred start's level from which a cell lies deep inside.


class Trial(NamedTuple):
    """One cut from the `start`-th best cuboid. A weak `pull` lets it add wings and notches."""

    start: int
    pull: float
    colour: float
    core: float
    """Extra pull deep inside, which keeps a patchy roof whole but would close a courtyard."""
    rounds: int = 1


# No one balance suits every roof. Each of these won the cases that those before it lost.
TRIALS = (
    Trial(0, pull=0.01, colour=0.04, core=0.3),
    Trial(1, pull=0.02, colour=0.06, core=0.0),
    Trial(2, pull=0.03, colour=0.02, core=0.3),
    Trial(3, pull=0.01, colour=0.04, core=0.3),
    Trial(0, pull=0.01, colour=0.12, core=0.0, rounds=2),
    Trial(4, pull=0.02, colour=0.06, core=0.0),
)
ALIKE = 0.02  # Results that differ in less than this share of their cells are one candidate.
SEED_TRIALS = 5  # At each scale.


class Belief(NamedTuple):
    view: View
    angle: float
    inside: Floats
    """From 0 to 1 for each cell."""
    detailed: bool = False
    """Whether even its small parts and holes are meant."""


class Candidate(NamedTuple):
    mask: Mask
    traits: merit.Traits


def near_guess(
    picture: Picture, prompt: Prompt, ground: NDArray, extent: Window, guesses: Sequence[Region]
) -> Belief:
    """Believe the mean of the guesses, on a grid that is fine enough for their thin parts."""
    ndim, upright = picture.ndim, frames.survey(extent, ground)
    guess = _mean_on(guesses, upright)
    angle = frames.wall_angle(picture, upright, guess)
    likely = np.where(guess > min(0.25, guess.max() / 2), guess, 0)
    across = min(likely.sum() ** (1 / ndim) / GUESS_CELLS[ndim], width(likely) / WIDTH_CELLS)
    cell = max(
        float(across) * frames.pixel_size(ground @ upright.matrix),
        frames.side_of(extent, ground) / MOST_CELLS[ndim],
        SMALLEST_CELL * frames.pixel_size(ground),
    )
    points = upright.to_image(np.argwhere(likely))
    if prompt.box or prompt.seeds or not len(points):
        points = frames.corners_of(extent)
    frame = frames.covering(points, ground, angle, cell, GUESS_MARGIN)
    if upright.steps.max() <= max(frame.steps.max(), 1.001):  # The survey lost nothing.
        inside = frame.on(upright).interpolate(guess[np.newaxis])[0]
    else:
        inside = _mean_on(guesses, frame)
    return Belief(View(picture, prompt, frame), angle, inside, detailed=True)


def _mean_on(guesses: Sequence[Region], frame: Frame) -> Floats:
    first, *others = (one.on(frame) for one in guesses)
    return sum(others, first) / np.float32(len(guesses))


def closer(picture: Picture, ground: NDArray, belief: Belief, mask: Mask) -> Belief:
    """Believe a mask on a finer grid."""
    coarse = belief.view.frame
    cell = frames.pixel_size(ground @ coarse.matrix) / CLOSER
    points = coarse.to_image(np.argwhere(mask))
    frame = frames.covering(points, ground, belief.angle, cell, BOX_MARGIN * CLOSER)
    inside = frame.on(coarse).interpolate(mask[np.newaxis])[0]
    return Belief(View(picture, belief.view.prompt, frame), belief.angle, inside, detailed=True)


def in_box(picture: Picture, prompt: Prompt, ground: NDArray, box: Window) -> Belief:
    """Cut from several cuboids, and let the results vote by their merit."""
    angle = frames.wall_angle(picture, frames.survey(box, ground))
    cell = frames.side_of(box, ground) / BOX_CELLS[picture.ndim]
    cell = max(cell, SMALLEST_CELL * frames.pixel_size(ground))
    frame = frames.covering(frames.corners_of(box), ground, angle, cell, BOX_MARGIN)
    view = View(picture, prompt, frame)
    found = candidates(view, TRIALS)
    return Belief(view, angle, _vote(view, found, _shares(found, merit.IN_BOX)))


def at_seeds(picture: Picture, prompt: Prompt, ground: NDArray, extent: Window) -> Belief:
    """Do as `in_box` at every scale, and gather the votes on the view that got most."""
    scales = [
        (view, angle, candidates(view, TRIALS[:SEED_TRIALS]))
        for view, angle in ladder(picture, prompt, ground, extent)
    ]
    shares = _shares([one for *_, found in scales for one in found], merit.AT_SEEDS)
    by_scale = np.split(shares, np.cumsum([len(found) for *_, found in scales])[:-1])
    best, angle, _ = scales[int(np.argmax([part.sum() for part in by_scale]))]
    inside = np.zeros(best.frame.shape, np.float32)
    for (view, _, found), part in zip(scales, by_scale, strict=True):
        inside += best.frame.on(view.frame).interpolate(_vote(view, found, part)[np.newaxis])[0]
    return Belief(best, angle, inside / max(inside.max(), 1e-9))


def ladder(
    picture: Picture, prompt: Prompt, ground: NDArray, extent: Window
) -> Iterator[tuple[View, float]]:
    """Views centred on the seeds, from the smallest that holds them to one that holds the image."""
    centre = (windows.starts(extent) + windows.stops(extent) - 1) / 2
    cells = SEED_CELLS[picture.ndim]
    widest = 2 * (np.abs(ground) @ np.maximum(centre, picture.shape - centre)).max()
    around_seeds = float(np.linalg.norm(ground @ windows.shape_of(extent))) * cells / (cells - 8)
    side = max(FIRST_CELL * cells * frames.pixel_size(ground), around_seeds)
    while True:
        reach = np.abs(np.linalg.inv(ground)).sum(axis=1) * side / 3
        middle = frames.survey(windows.grow(extent, reach, picture.shape), ground)
        angle = frames.wall_angle(picture, middle)
        yield View(picture, prompt, frames.centred(centre, ground, angle, side, cells)), angle
        if side >= widest:
            return
        side *= GROWTH


def candidates(view: View, trials: Sequence[Trial]) -> list[Candidate]:
    """The best cuboid and the distinct results of the trials; none on a view without an edge."""
    if view.is_blank():
        return []
    whole = windows.whole(view.frame.shape)
    cuboids = best_cuboids(view, max(trial.start for trial in trials) + 1)
    starts = [windows.move(view.allowed[one], one, whole) for one in cuboids] or [view.allowed]
    blurred = [blur(start, START_BLUR) for start in starts]
    masks = starts[:1]
    for trial in trials:
        start, near = starts[trial.start % len(starts)], blurred[trial.start % len(starts)]
        prior = 2 * trial.pull * near - trial.pull
        if trial.core:
            prior[near > CORE] += trial.core
        masks.append(view.cut(prior, start, trial.colour, trial.rounds).mask)
    distinct: list[Mask] = []
    for mask in masks:
        if np.count_nonzero(mask) >= 3**mask.ndim and not _among(mask, distinct, ALIKE):
            distinct.append(mask)
    return [Candidate(mask, merit.traits(view, mask)) for mask in distinct]


def _among(mask: Mask, others: list[Mask], share: float) -> bool:
    """Whether one of `others` differs from a mask in no more than a share of its cells."""
    size = np.count_nonzero(mask)
    return any(np.count_nonzero(mask != other) <= share * size for other in others)


def _shares(found: list[Candidate], weights: merit.Traits) -> NDArray[np.float64]:
    scores = np.array([one.traits.score(weights) for one in found])
    odds = np.exp(scores - scores.max(initial=-np.inf))
    return odds / odds.sum()


def _vote(view: View, found: list[Candidate], shares: NDArray[np.float64]) -> Floats:
    inside = np.zeros(view.frame.shape, np.float32)
    for one, share in zip(found, shares.tolist(), strict=True):
        inside += np.float32(share) * one.mask
    return inside
