"""What a prompt adds to a round's log-odds: another model's guess, and the pull of seeds."""

import math

import numpy as np
from numpy.typing import NDArray

from ..engine.prompt import Prompt
from ..grid.contrast import squared_steps
from ..grid.geodesic import Geodesics
from ..grid.neighbours import forward_offsets
from .fields import Floats, logit, smooth
from .view import View

PROBABILITY_WEIGHT, MASK_WEIGHT = 0.7, 0.7
GUESS_FLOOR = 0.03
MASK_DOUBT = 0.02  # Of the grid's side: how far a rough mask's outline is distrusted.
SEED_ODDS = 2.5  # What a seed makes of the odds round it, as far as an edge.
# A path's length is its cells plus this for each step of the usual contrast, squared.
EDGE_LENGTH = 2.5
SEED_REACH = 0.08  # In path length, as a share of the grid's side.


class Hints:
    """A prompt on one view.

    Attributes
    ----------
    seeds : (*grid) ndarray or None
        -1 for background, or the position of a label counted from 1.
    guess : (*grid) ndarray or None
        The log-odds of the object by the mask and the probability.
    """

    def __init__(self, prompt: Prompt, view: View, labels: tuple[int, ...]) -> None:
        self.seeds = prompt.seeds.on(view.frame) if prompt.seeds else None
        if self.seeds is not None:
            place = np.searchsorted(labels, self.seeds).clip(max=len(labels) - 1) + 1
            self.seeds = np.where(self.seeds > 0, place, self.seeds)
        self._nearness = None if self.seeds is None else _nearness(self.seeds, view, len(labels))
        guesses = []
        if prompt.probability:
            guesses.append(
                PROBABILITY_WEIGHT
                * logit(prompt.probability.on(view.frame).clip(0, 1), GUESS_FLOOR)
            )
        if prompt.mask:
            soft = smooth(prompt.mask.on(view.frame)[None], MASK_DOUBT * max(view.shape))[0]
            guesses.append(MASK_WEIGHT * logit(soft, GUESS_FLOOR))
        self.guess: Floats | None = np.sum(guesses, axis=0) if guesses else None

    def added_to(self, odds: Floats) -> Floats:
        """Combine with a judge's log-odds (labels, *grid)."""
        if self.guess is not None:
            odds = odds + self.guess
        if self._nearness is None:
            return odds
        background, labels = self._nearness[0], self._nearness[1:]
        odds = odds - background * np.maximum(odds + SEED_ODDS, 0)
        return (
            odds
            + labels * (np.maximum(odds.max(0), SEED_ODDS) + 1 - odds)
            - (labels.max(0) - labels) * SEED_ODDS
        )


def _nearness(seeds: NDArray[np.int32], view: View, labels: int) -> Floats:
    """How far each cell belongs with the seeds of the background, then of each label: 0 to 1."""
    offsets = forward_offsets(seeds.ndim, diagonals=seeds.ndim == 2)
    blurred = smooth(view.channels, 0.6)
    squares = {offset: squared_steps(blurred, offset) for offset in offsets}
    usual = np.mean([np.sqrt(square).mean() for square in squares.values()]) ** 2 + 1e-9
    paths = Geodesics(
        {
            offset: math.hypot(*offset) + EDGE_LENGTH * square / usual
            for offset, square in squares.items()
        }
    )
    reach = SEED_REACH * seeds.size ** (1 / seeds.ndim)
    distances = np.stack([paths.distance(seeds == value) for value in (-1, *range(1, labels + 1))])
    nearness = np.exp(-(np.minimum(distances / reach, 5) ** 2), dtype=np.float32)
    rival = np.sort(nearness, axis=0)[-2]
    return (nearness - rival).clip(0) / (1 - rival + np.float32(1e-3)) * nearness.max(0)
