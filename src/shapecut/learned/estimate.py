"""The state that the rounds refine: a belief on a view, and the shape that explains it."""

import functools
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from . import features
from .detector import Detector
from .fields import Floats, Matrix, smooth, warp
from .guesses import Guesses
from .network import probabilities
from .space import Explanation, ShapeSpace
from .view import Box, Source, View

# The first rounds find the pose on a coarse grid; the last find the outline on a fine one.
COARSE_CELLS = {2: 48**2, 3: 18**3}
FINE_CELLS = {2: 88**2, 3: 30**3}
CRISP_SEPARATION = (0.5, 0.75)
COARSE_ROUNDS, FINE_ROUNDS = 2, 2


class Estimate:
    """Where one object is believed to be.

    Attributes
    ----------
    belief : (labels, *view.shape) ndarray
        Each label's probability.
    """

    def __init__(
        self,
        space: ShapeSpace,
        source: Source,
        view: View,
        drawn: Box,
        first: Floats,
        belief: Floats,
        without: int | None,
    ) -> None:
        self.space, self.source, self.view, self.without = space, source, view, without
        self.drawn, self.first, self.belief = drawn, first, belief
        self._shape: Explanation | None = None
        self._colour_odds: Floats | None = None

    @classmethod
    def in_box(
        cls, guesses: Guesses, source: Source, box: Box, without: int | None = None
    ) -> "Estimate":
        """Start on the coarse grid. `without` names a training shape that must not be used."""
        view = View(source, box, box, COARSE_CELLS[len(box.low)])
        guess = guesses.explain(view, without)
        estimate = cls(guesses.space, source, view, box, guess.patchwise, guess.patchwise, without)
        estimate._shape = guess
        return estimate

    def closer(self, limit: Box, detail: float = 1.0) -> "Estimate":
        """Move to the fine grid, round what is now believed. The object stays within `limit`."""
        view = View(self.source, self.box, limit, round(detail * FINE_CELLS[self.space.ndim]))
        change = np.linalg.inv(self.view.matrix) @ view.matrix
        first, belief = (warp(field, change, view.shape) for field in (self.first, self.belief))
        return Estimate(self.space, self.source, view, self.drawn, first, belief, self.without)

    @property
    def box(self) -> Box:
        return self.view.box_of(self.belief.sum(0))

    @property
    def points(self) -> NDArray[np.float64]:
        """Where in the picture the likely cells lie, (ndim, count)."""
        return self.view.points_of(self.belief.sum(0))

    @property
    def turn(self) -> Matrix:
        """The allowed turn that is nearest to the shape's pose."""
        turns = self.space.freedom.turns
        if len(turns) == 1:  # Spares posing the shape.
            return turns[0]
        return turns[
            np.tensordot(turns, self.view.step[:, None] * self.shape.pose[:-1, :-1]).argmax()
        ]

    def rated_by(self, detector: Detector) -> float:
        return detector.score(self.source, self.points, self.turn)

    @property
    def shape(self) -> Explanation:
        """The learned shape that explains the belief."""
        if self._shape is None:
            self._shape = self.space.explain(self.belief, self.view.step, self.without)
        return self._shape

    @property
    def colour_odds(self) -> Floats:
        """The log-odds by colour alone, over the whole view and locally, as the belief has them."""
        if self._colour_odds is None:
            self._colour_odds = self.view.palette.odds(self.belief.sum(0))
        return self._colour_odds

    @property
    def separation(self) -> float:
        """From 0 to 1: how well colour alone tells what is believed object from the rest."""
        union, vote = self.belief.sum(0), np.tanh(smooth(self.colour_odds[:1], 1.0)[0] / 2)
        inside, outside = (np.vdot(vote, side) / (side.sum() + 1e-6) for side in (union, 1 - union))
        return max(float(inside - outside) / 2, 0.0)

    @property
    def crispness(self) -> float:
        """0 where colours overlap, as in a radiograph, rising to 1 where they do not."""
        return float(np.interp(self.separation, CRISP_SEPARATION, (0, 1)))

    def believe(self, odds: Floats) -> None:
        """Take up a judge's log-odds."""
        self.belief = probabilities(odds) * self.view.allowed
        self._shape = self._colour_odds = None

    def features(self, cells: NDArray[np.intp] | None = None) -> Floats:
        """What the networks see, (F, cells): of some cells, or of all."""
        changing = features.round_features(
            self.view, self._fixed, self.belief, self.shape, self.first, self.colour_odds
        )
        rows = [part.reshape(len(part), -1) for part in (self._fixed, *changing)]
        return np.concatenate(rows if cells is None else [part[:, cells] for part in rows])

    @functools.cached_property
    def _fixed(self) -> Floats:
        return features.picture_features(self.view)


# Weighs appearance against shape for one round: each label's log-odds, (labels, *view.shape).
Judge = Callable[[Estimate], Floats]
