"""Working grids that are turned to an object's walls, with cells that are square on the ground.

`ground` is the matrix that turns a step in pixels, row first, into a step on the ground. Angles
are in radians from the ground's last axis towards its first: clockwise as displayed.
"""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..grid.neighbours import Window
from ..image import windows
from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture
from .edges import Floats, dominant_angle, mix, whitening
from .geometry import rotation

SURVEY_CELLS = 48  # A side of the upright grid on which the angle is found.
SURVEY_MARGIN = 3  # Cells, so that walls on the window's edge vote too.
GUESS_REACH = 2.0  # Cells. Edges this near a guess's outline count most towards the angle.
GUESS_CONTRAST = 5.0  # In usual steps. On a picture without walls, the guess's outline decides.


def survey(window: Window, ground: NDArray) -> Frame:
    """Lay a small upright grid over a window."""
    cell = max(side_of(window, ground) / SURVEY_CELLS, pixel_size(ground))
    return covering(corners_of(window), ground, 0.0, cell, SURVEY_MARGIN)


def wall_angle(picture: Picture, upright: Frame, guess: Floats | None = None) -> float:
    """Find the direction of the walls on a `survey` grid; those of a volume follow its axes."""
    if picture.ndim != 2:
        return 0.0
    values, valid = picture.sample(upright)
    values, votes = mix(whitening(values), values), valid.astype(np.float32)
    if guess is not None:
        near = blur(guess, GUESS_REACH)
        votes *= np.minimum(5 * near, 1) * (1.2 - near)
        values = np.concatenate([values, [GUESS_CONTRAST * near]])
    return dominant_angle(values, votes)


def covering(points: NDArray, ground: NDArray, angle: float, cell: float, margin: float) -> Frame:
    """Lay a turned grid over (n, ndim) pixel positions, with a margin of so many cells."""
    matrix = _steps(ground, angle, cell)
    cells = np.linalg.inv(matrix) @ points.T
    low, high = cells.min(axis=1), cells.max(axis=1)
    shape = np.ceil(high - low + 2 * margin - 1e-6)
    return Frame.around(matrix @ (low + high) / 2, matrix, shape.tolist())


def centred(centre: ArrayLike, ground: NDArray, angle: float, side: float, cells: int) -> Frame:
    """Lay a turned square or cube of `cells` a side around a pixel position."""
    return Frame.around(centre, _steps(ground, angle, side / cells), (cells,) * len(ground))


def _steps(ground: NDArray, angle: float, cell: float) -> NDArray[np.float64]:
    turn = np.eye(len(ground))
    turn[:2, :2] = rotation(-angle)
    return np.linalg.solve(ground, cell * turn).astype(np.float64)


def corners_of(window: Window) -> NDArray[np.float64]:
    """The outer corners of a window, as pixel positions."""
    return np.array(list(itertools.product(*((axis.start, axis.stop) for axis in window)))) - 0.5


def pixel_size(ground: NDArray) -> float:
    """The side of a square or cube as large as a pixel."""
    return float(abs(np.linalg.det(ground)) ** (1 / len(ground)))


def side_of(window: Window, ground: NDArray) -> float:
    """The side of a square or cube as large as a window."""
    return math.prod(windows.shape_of(window)) ** (1 / len(window)) * pixel_size(ground)
