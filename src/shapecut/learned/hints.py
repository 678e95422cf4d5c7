"""What a prompt adds to a round's log-odds: another model's guess, and the pull of seeds."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..engine.prompt import Prompt
from .fields import Floats, logit, smooth
from .view import View

PROBABILITY_WEIGHT, MASK_WEIGHT = 0.7, 0.7
GUESS_FLOOR = 0.03
MASK_DOUBT = 0.02  # Of the grid's side: how far a rough mask's outline is distrusted.
SEED_ODDS = 4.0  # What a seed makes of the odds at its own cell.
# A correcting click lands mid-error, so its distance from the outline tells the error's size.
SEED_REACH = 1.3
SEED_SPREAD = (6.0, 4.0)  # Reach, and blocking by edges.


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
        self._view = view
        self.seeds = prompt.seeds.on(view.frame) if prompt.seeds else None
        if self.seeds is not None:
            place = np.searchsorted(labels, self.seeds).clip(max=len(labels) - 1) + 1
            self.seeds = np.where(self.seeds > 0, place, self.seeds)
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
        if self.seeds is None:
            return odds
        odds = odds - self._pull(self.seeds < 0, -odds.max(0))
        for label in range(len(odds)):
            rival = np.delete(odds, label, axis=0).max(0, initial=0)
            odds[label] += self._pull(self.seeds == label + 1, odds[label] - rival)
        return odds

    def _pull(self, seeds: NDArray[np.bool_], lead: Floats) -> Floats | float:
        """Raise `lead` round the seeds where it is lacking: further where it is more wrong."""
        doubted = seeds & (lead < SEED_ODDS / 2)
        if not doubted.any():
            return 0.0
        distance, nearest = ndimage.distance_transform_edt(~doubted, return_indices=True)
        depth = ndimage.distance_transform_edt(np.pad(lead < 0, 1))[(slice(1, -1),) * lead.ndim]
        radius = SEED_REACH * depth.clip(1.5, max(lead.shape) / 8)[tuple(nearest)]
        lack = (SEED_ODDS - lead)[tuple(nearest)]
        bump = lack * np.exp(-0.5 * (distance / radius) ** 2)
        return np.where(doubted, lack, self._view.spread(bump, *SEED_SPREAD)).astype(np.float32)
