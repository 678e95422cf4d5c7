"""One window of a picture, prepared for any number of cuts."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..engine.loop import Labels, Run, iterate
from ..grid.contrast import contrast_weights, squared_steps
from ..grid.geodesic import Geodesics
from ..grid.graph import GridGraph
from ..grid.neighbours import Offset, Window, edge_ends
from ..image.colour import Histograms
from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture

CELLS = {2: 160**2, 3: 48**3}  # Finer grids gain little that the last, narrow cut does not.
EDGE_FLOOR = 0.05  # Beside edge weights of at most 1: even the best outline should be short.
# A cell's log-odds weigh this much over the grid's side, which keeps area and outline in balance
# on a grid of any size.
ODDS_WEIGHT = 20.0
ODDS_LIMIT = 5.0  # Neighbouring pixels are not independent evidence.
COLOUR_SMOOTHING = 0.55  # In bins, on a full 2-D grid. Fewer cells need more.
GUESSED_BACKGROUND = 0.3  # What it counts for in the histogram, beside background that is given.
ROUNDS = 5
PATH_LENGTH = 1.0  # What crossing the window costs a path, beside 1 for a step from black to white.
PATH_BLUR = 0.7  # In cells. Noise would otherwise make every path long.


class Scene:
    """The working grid, its graph and its colours. Each cut starts from the last one's flow."""

    def __init__(self, picture: Picture, window: Window) -> None:
        self.frame = Frame.over(window, picture.spacing, CELLS[picture.ndim])
        self.values, self.valid = picture.sample(self.frame)
        self.spacing = self.frame.spacing(picture.spacing)
        self.weights = contrast_weights(
            self.values, diagonals=picture.ndim == 2, spacing=self.spacing, floor=EDGE_FLOOR
        )

    @cached_property
    def graph(self) -> GridGraph:
        return GridGraph(self.weights)

    @cached_property
    def colours(self) -> Histograms:
        sparsity = max(CELLS[2] / self.valid.size, 1) ** (1 / 6)
        return Histograms(self.values, smoothing=COLOUR_SMOOTHING * sparsity)

    @cached_property
    def geodesics(self) -> Geodesics:
        """Paths that are short within a region and long across an edge."""
        smooth = blur(self.values, (0, *[PATH_BLUR] * self.valid.ndim))
        across = self._length(self.frame.shape)
        lengths = {}
        for offset in self.weights:
            squares = squared_steps(smooth, offset) / len(smooth)
            # Steps far below the typical one are noise or shading, and count for less.
            typical = np.float32(np.sqrt(squares.mean()) + 1e-6)
            walk = np.float32(PATH_LENGTH * self._length(offset) / across)
            lengths[offset] = squares / (np.sqrt(squares) + typical) + walk
        return Geodesics(lengths)

    @cached_property
    def rim(self) -> NDArray[np.bool_]:
        """The cells on the edge of the grid."""
        rim = np.ones(self.frame.shape, bool)
        rim[tuple(slice(1, -1) if size > 2 else slice(None) for size in rim.shape)] = False
        return rim

    def colour_odds(self, mask: NDArray[np.bool_], given: NDArray[np.bool_]) -> NDArray[np.float32]:
        """Give each cell's log-odds of having a colour of `mask`; `given` is sure background."""
        # Where the object fills the grid, only the rim can stand for the background.
        outside = self.rim if mask.all() else ~mask
        counted = np.where(given, 1, GUESSED_BACKGROUND * outside) * self.valid
        odds = self.colours.log_ratio(mask & self.valid, counted)
        return odds.clip(-ODDS_LIMIT, ODDS_LIMIT) * self.valid

    def settle(
        self,
        odds: NDArray[np.float32],
        start: NDArray[np.bool_],
        seeds: NDArray[np.int32],
        trust: NDArray[np.float32] | float = 1.0,
    ) -> Run:
        """Run the loop on the prompt's log-`odds`, and on colour as far as it has `trust`."""
        weight = np.float32(ODDS_WEIGHT / self.valid.size ** (1 / self.valid.ndim))
        given = seeds < 0

        def gain(labels: Labels) -> NDArray[np.float32]:
            return weight * (trust * self.colour_odds(labels > 0, given) + odds)

        return iterate(self.graph, gain, start, seeds=seeds, rounds=ROUNDS)

    def crossings(self, labels: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """List the pixel faces between different labels.

        Gives the label on each side, and the face's flatness: 0 on a strong edge, 1 on none.
        """
        faces = []
        for offset, weight in self.weights.items():
            if sum(map(abs, offset)) == 1:
                here, there = edge_ends(offset, labels.shape)
                crossing = labels[here] != labels[there]
                unit = self._length(offset) / min(self.spacing)
                flatness = weight[here][crossing] * unit - EDGE_FLOOR
                faces.append((labels[here][crossing], labels[there][crossing], flatness))
        return tuple(np.concatenate(column) for column in zip(*faces, strict=True))

    def flatness(self, mask: NDArray[np.bool_]) -> float:
        """Average the flatness along a mask's outline."""
        faces = self.crossings(mask)[2]
        return float(faces.mean()) if faces.size else 1.0

    def _length(self, offset: Offset) -> float:
        return math.hypot(*np.multiply(offset, self.spacing))
