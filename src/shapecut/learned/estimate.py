"""The state that the rounds refine: a belief on a view, and the shape that explains it."""

import functools
from collections.abc import Callable

import numpy as np

from . import features
from .fields import Floats, warp
from .guesses import Guesses
from .network import probabilities
from .space import Explanation, ShapeSpace
from .view import Box, Source, View

# The first rounds find the pose on a coarse grid; the last find the outline on a fine one.
COARSE_CELLS = {2: 48**2, 3: 18**3}
FINE_CELLS = {2: 88**2, 3: 30**3}
COARSE_ROUNDS, FINE_ROUNDS = 2, 2


class Estimate:
    """Where one object is believed to be.

    Attributes
    ----------
    belief : (labels, *view.shape) ndarray
        Each label's probability.
    """

    def __init__(self, space: ShapeSpace, source: Source, view: View, without: int | None) -> None:
        self.space, self.source, self.view, self.without = space, source, view, without
        self.belief: Floats
        self._shape: Explanation | None = None

    @classmethod
    def in_box(
        cls, guesses: Guesses, source: Source, box: Box, without: int | None = None
    ) -> "Estimate":
        """Start on the coarse grid. `without` names a training shape that must not be used."""
        view = View(source, box, box, COARSE_CELLS[len(box.low)])
        estimate = cls(guesses.space, source, view, without)
        estimate._shape = guesses.explain(view, without)
        estimate.belief = estimate._shape.whole
        return estimate

    def closer(self, limit: Box) -> "Estimate":
        """Move to the fine grid, round what is now believed. The object stays within `limit`."""
        view = View(self.source, self.box, limit, FINE_CELLS[self.space.ndim])
        estimate = Estimate(self.space, self.source, view, self.without)
        estimate.belief = warp(
            self.belief, np.linalg.inv(self.view.matrix) @ view.matrix, view.shape
        )
        return estimate

    @property
    def box(self) -> Box:
        return self.view.box_of(self.belief.sum(0))

    @property
    def shape(self) -> Explanation:
        """The learned shape that explains the belief."""
        if self._shape is None:
            self._shape = self.space.explain(self.belief, self.view.step, self.without)
        return self._shape

    def believe(self, odds: Floats) -> None:
        """Take up a judge's log-odds."""
        self.belief, self._shape = probabilities(odds) * self.view.allowed, None

    def features(self) -> Floats:
        return features.round_features(self.view, self._fixed, self.belief, self.shape)

    @functools.cached_property
    def _fixed(self) -> Floats:
        return features.picture_features(self.view)


# Weighs appearance against shape for one round: each label's log-odds, (labels, *view.shape).
Judge = Callable[[Estimate], Floats]
