"""One window of a picture, prepared for any number of cuts."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..grid.contrast import contrast_weights, squared_steps
from ..grid.geodesic import Geodesics
from ..grid.graph import GridGraph
from ..grid.neighbours import Offset, Window
from ..image.colour import Histograms
from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture

CELLS = {2: 160**2, 3: 48**3}  # Finer grids gain little that the last, narrow cut does not.
EDGE_FLOOR = 0.05
# What crossing the whole window costs a path, beside 1 for a step from black to white.
PATH_LENGTH = 0.3
PATH_BLUR = 0.7  # In cells. Noise would otherwise make every path long.


class Scene:
    """The working grid, its graph and its colours. Corrections reuse the graph's flow."""

    def __init__(self, picture: Picture, window: Window) -> None:
        self.window = window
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
        return Histograms(self.values)

    @cached_property
    def geodesics(self) -> Geodesics:
        """Paths that are short within a region and long across an edge."""
        smooth = blur(self.values, (0, *[PATH_BLUR] * self.valid.ndim))
        across = np.linalg.norm(np.multiply(self.frame.shape, self.spacing))
        lengths = {}
        for offset in self.weights:
            squares = squared_steps(smooth, offset) / len(smooth)
            # Steps far below the typical one are noise or shading, and count for less.
            typical = np.float32(np.sqrt(squares.mean()) + 1e-6)
            walk = PATH_LENGTH * self.length(offset) / across
            lengths[offset] = squares / (np.sqrt(squares) + typical) + np.float32(walk)
        return Geodesics(lengths)

    def length(self, offset: Offset) -> float:
        return float(np.linalg.norm(np.multiply(offset, self.spacing)))

    def rim(self) -> NDArray[np.bool_]:
        """The cells on the edge of the grid."""
        rim = np.ones(self.frame.shape, bool)
        rim[tuple(slice(1, -1) if size > 2 else slice(None) for size in rim.shape)] = False
        return rim
