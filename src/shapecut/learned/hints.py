"""What a prompt adds to a round's log-odds: another model's guess, and the pull of seeds."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from ..engine.prompt import Prompt
from ..grid.contrast import squared_steps
from ..grid.geodesic import Geodesics
from ..grid.neighbours import forward_offsets
from .fields import Floats, logit, smooth
from .model import Model
from .view import View

GUESS_WEIGHT = {False: 0.75, True: 0.4}  # By whether the prior has learned appearance of its own.
CRISP_DISCOUNT = 0.8  # Of a guess's weight, where the picture leaves no doubt.
GUESS_FLOOR = 0.03
MASK_DOUBT = 0.02  # Of the grid's side: how far a rough mask's outline is distrusted.
SEED_ODDS = 2.5  # What a seed makes of the odds round it, as far as an edge.
# A path's length is its cells plus this for each step of the usual contrast, squared.
EDGE_LENGTH = 2.5
DEPTH_REACH = 1.2  # Of a background click's depth in the object, where that is further.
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

    def __init__(self, prompt: Prompt, view: View, model: Model) -> None:
        labels, weight = model.labels, GUESS_WEIGHT[model.appearance is not None]
        self.seeds = prompt.seeds.on(view.frame) if prompt.seeds else None
        if self.seeds is not None:
            place = np.searchsorted(labels, self.seeds).clip(max=len(labels) - 1) + 1
            self.seeds = np.where(self.seeds > 0, place, self.seeds)
        self._view = view
        guesses = []
        if prompt.probability:
            guesses.append(logit(prompt.probability.on(view.frame).clip(0, 1), GUESS_FLOOR))
        if prompt.mask:
            soft = smooth(prompt.mask.on(view.frame)[None], MASK_DOUBT * max(view.shape))[0]
            guesses.append(logit(soft, GUESS_FLOOR))
        self.guess: Floats | None = weight * np.sum(guesses, axis=0) if guesses else None

    def added_to(self, odds: Floats, crispness: float = 0.0) -> Floats:
        """Combine with a judge's log-odds (labels, *grid). Crisp colours outrank a guess."""
        if self.guess is not None:
            odds = odds + self.guess * np.float32(1 - CRISP_DISCOUNT * crispness)
        if self.seeds is None:
            return odds
        nearness = self._nearness(self.seeds, odds)
        background, labels = nearness[0], nearness[1:]
        odds = odds - background * np.maximum(odds + SEED_ODDS, 0)
        return (
            odds
            + labels * (np.maximum(odds.max(0), SEED_ODDS) + 1 - odds)
            - (labels.max(0) - labels) * SEED_ODDS
        )

    def _nearness(self, seeds: NDArray[np.int32], odds: Floats) -> Floats:
        """How far each cell belongs with the seeds of the background, then of each label."""
        reach = SEED_REACH * seeds.size ** (1 / seeds.ndim)
        values = (-1, *range(1, len(odds) + 1))
        spans = np.stack([self._paths.distance(seeds == value) / reach for value in values])
        inside = odds.max(0) > 0
        if (wrong := (seeds < 0) & inside).any():
            # A click deep in the object marks a large error, about as far across as it is deep.
            depth = np.median(self._paths.distance(~inside)[wrong])
            spans[0] = np.minimum(spans[0], self._paths.distance(wrong) / (DEPTH_REACH * depth + 1))
        nearness = np.exp(-(np.minimum(spans, 5) ** 2), dtype=np.float32)
        rival = np.sort(nearness, axis=0)[-2]
        return (nearness - rival).clip(0) / (1 - rival + np.float32(1e-3)) * nearness.max(0)

    @functools.cached_property
    def _paths(self) -> Geodesics:
        """Short within a region and long across an edge."""
        blurred, ndim = smooth(self._view.channels, 0.6), len(self._view.shape)
        squares = {
            offset: squared_steps(blurred, offset)
            for offset in forward_offsets(ndim, diagonals=ndim == 2)
        }
        usual = np.mean([np.sqrt(square).mean() for square in squares.values()]) ** 2 + 1e-9
        return Geodesics(
            {
                offset: math.hypot(*offset) + EDGE_LENGTH * square / usual
                for offset, square in squares.items()
            }
        )
