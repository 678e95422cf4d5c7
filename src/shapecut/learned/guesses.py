"""The first guess: which learned shape, in which pose, a box was drawn round."""

import math

import numpy as np
from numpy.typing import NDArray

from .fields import Floats, affine, length, resize, slopes, smooth, spanning, warp
from .palette import COLOURS
from .pose import moments, placements
from .space import Explanation, ShapeSpace
from .view import MARGIN, View

SIDE = {2: 32, 3: 16}
COUNT = (1024, 6144)  # At least, and at most when there are many shapes and turns.
DRAWS_A_TURN = 4
MAX_CELLS = 2**24  # Over all guesses and labels.
SHORTLIST = 0.3  # The share, nearest the box's proportions, that is scored against the picture.
PROPORTION_TOLERANCE = 0.15  # In log aspect ratio.
# Evidence for a guess, per unit of its mutual information with the colours and of its edge support.
COLOUR_WEIGHT, EDGE_WEIGHT = 30.0, 12.0
TELLING_WEIGHT = (
    250.0  # More, per nat of the best guess: colours that tell much are worth believing.
)


def draw_margins(rng: np.random.Generator, count: int, ndim: int) -> NDArray[np.float64]:
    """How people overshoot an object's box, (count, 2, ndim): mostly a little, at times a lot."""
    kind = rng.random((count, 1, 1))
    careful = rng.uniform(-0.01, 0.13, (count, 2, ndim))
    even = rng.uniform(0, 0.3, (count, 1, 1)) + rng.normal(0, 0.02, (count, 2, ndim))
    careless = rng.exponential(0.15, (count, 2, ndim)).clip(max=0.5)
    return np.select([kind < 0.58, kind < 0.82], [careful, even], careless).clip(0)


class Guesses:
    """A random sample of the learned shapes as they might lie in a box."""

    def __init__(self, space: ShapeSpace) -> None:
        rng, ndim, turns = np.random.default_rng(0), space.ndim, space.freedom.turns
        self.space, self._grid = space, (SIDE[ndim],) * ndim
        wanted = np.clip(DRAWS_A_TURN * len(turns) * len(space.shapes), *COUNT)
        affordable = MAX_CELLS / (space.shapes.shape[1] * SIDE[ndim] ** ndim)
        each = math.ceil(min(wanted, affordable) / len(space.shapes))
        drawn = [
            self._draw(space, index, turns[np.resize(rng.permutation(len(turns)), each)], rng)
            for index in range(len(space.shapes))
        ]
        self._fields = np.concatenate([fields for fields, _ in drawn])
        self._proportions = np.concatenate([proportions for _, proportions in drawn])
        self._owners = np.repeat(np.arange(len(space.shapes)), each)
        self._unions = self._fields.sum(1).reshape(len(self._fields), -1)
        rims = np.array([length(slopes(union)).ravel() for union in self._fields.sum(1)])
        self._rims = rims / (rims.sum(1, keepdims=True) + np.float32(1e-6))

    def explain(self, view: View, without: int | None = None) -> Explanation:
        """Average the guesses: by the box's proportions alone, and by the picture as well."""
        mismatch = ((self._proportions - _log_proportions(view.step * view.shape)) ** 2).sum(1)
        fit = -mismatch / (2 * PROPORTION_TOLERANCE**2)
        if self._owners[-1]:
            fit[self._owners == without] = -np.inf
        count = round(SHORTLIST * len(fit))
        chosen = np.argpartition(-fit, count)[:count]
        scores = np.stack([fit[chosen], fit[chosen] + self._evidence(view, chosen)])
        weights = np.exp(np.maximum(scores - scores.max(1, keepdims=True), -30)).astype(np.float32)
        means = (weights / weights.sum(1, keepdims=True)) @ self._fields[chosen].reshape(count, -1)
        blind, seen = np.split(resize(means.reshape(-1, *self._grid), view.shape), 2)
        centre, root = moments(blind.sum(0), view.step)
        return Explanation(blind, seen, placements(root[None], centre, view.step)[0])

    def _evidence(self, view: View, chosen: NDArray) -> Floats:
        members = view.palette.codes.reshape(view.shape) == np.arange(COLOURS).reshape(
            -1, *(1,) * len(view.shape)
        )
        colours = resize((members & view.valid).astype(np.float32), self._grid).reshape(COLOURS, -1)
        inside = self._unions[chosen] @ colours.T
        joint = np.stack([inside, np.maximum(colours.sum(1) - inside, 0)]) + np.float32(0.1)
        joint /= joint.sum((0, 2), keepdims=True)
        apart = joint.sum(0) * joint.sum(2, keepdims=True)
        information = (joint * np.log(joint / apart)).sum((0, 2))
        edges = length(np.concatenate([slopes(c) for c in smooth(view.channels, 0.8)]))
        edges = resize(np.sqrt(edges)[None], self._grid).ravel()
        support = self._rims[chosen] @ (edges / (edges.mean() + np.float32(1e-6)))
        return (
            COLOUR_WEIGHT + TELLING_WEIGHT * information.max()
        ) * information + EDGE_WEIGHT * support

    def _draw(
        self, space: ShapeSpace, index: int, turns: NDArray, rng: np.random.Generator
    ) -> tuple[Floats, NDArray]:
        """One shape under each turn, each in a box of its own, and those boxes' proportions."""
        shape, cells = space.shapes[index], space.cells(space.grid)
        linear = turns @ space.stretches[index]
        points = linear @ space.points(index)
        low, high = points.min(2), points.max(2)
        margins = draw_margins(rng, len(turns), space.ndim) * (high - low)[:, None]
        low, high = low - margins[:, 0], high + margins[:, 1]
        pad = MARGIN * (high - low)
        frames = np.array(
            [spanning(*ends, self._grid) for ends in zip(low - pad, high + pad, strict=True)]
        )
        to_cells = np.linalg.inv(np.array([affine(one) for one in linear]) @ cells)
        return warp(smooth(shape, 0.7), to_cells @ frames, self._grid), _log_proportions(high - low)


def _log_proportions(sizes: NDArray) -> NDArray:
    logs = np.log(sizes + 1e-9)
    return logs - logs.mean(-1, keepdims=True)
