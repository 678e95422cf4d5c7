"""A picture seen in an object's own frame, where a 4-connected cut measures the l1 perimeter."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..engine.loop import Run, iterate
from ..engine.prompt import Prompt
from ..grid.graph import GridGraph
from ..grid.neighbours import Window
from ..image import windows
from ..image.colour import Histograms
from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture
from .edges import Floats, dominant_angle, mix, wall_strength, whitening

Mask = NDArray[np.bool_]

MARGIN = 4  # Cells around a window, which show what the background looks like.
ANGLE_CELLS = 48  # A side of the grid on which the angle is found.
BORDER_STRENGTH = 0.3  # The image's border may hide a wall, so it counts as a faint one.
# An edge of the graph costs FLOOR + (1 - strength) ** SHARPNESS.
FLOOR, SHARPNESS = 0.02, 4
COLOUR_SMOOTHING, COLOUR_RARITY, COLOUR_LIMIT = 1.0, 0.1, 2.0
SEED_REACH, SEED_GAIN = 3.0, 0.3  # A seed also speaks for the cells around it.


class View:
    """The evidence on one working grid, and the cut that weighs it against a prior."""

    def __init__(self, picture: Picture, prompt: Prompt, frame: Frame) -> None:
        self.frame, self.prompt = frame, prompt
        self.values, self.valid = picture.sample(frame)
        self.guides = prompt.on(frame)
        self.whitening = whitening(self.values)
        self.strength = wall_strength(mix(self.whitening, self.values))
        self.blank = not self.strength.any()
        self.allowed = np.zeros(frame.shape, bool)
        self.allowed[(slice(1, -1),) * picture.ndim] = True
        if not self.valid.all():
            in_image = frame.covers(windows.whole(picture.shape))
            self.allowed &= in_image
            self._discount_unseen(in_image)
        if self.guides.box is not None:
            self.allowed &= frame.covers(prompt.extent or windows.whole(picture.shape))
        self.colours = Histograms(self.values, smoothing=COLOUR_SMOOTHING, rarity=COLOUR_RARITY)

    def _discount_unseen(self, in_image: Mask) -> None:
        for axis, strength in enumerate(self.strength):
            lines, valid, inside = (a.swapaxes(0, axis) for a in (strength, self.valid, in_image))
            lines[:-1] *= valid[:-1] & valid[1:]
            lines[:-1][inside[:-1] != inside[1:]] = BORDER_STRENGTH

    @cached_property
    def graph(self) -> GridGraph:
        offsets = np.eye(len(self.strength), dtype=int).tolist()
        weights = FLOOR + (1 - self.strength) ** SHARPNESS
        return GridGraph(dict(zip(map(tuple, offsets), weights, strict=True)))

    @cached_property
    def clutter(self) -> Floats:
        return self.strength.mean(axis=0)

    @cached_property
    def seeds(self) -> NDArray[np.int32] | None:
        """The prompt's seeds, without object seeds on the grid's rim."""
        seeds = self.guides.seeds
        return None if seeds is None else np.where(self.allowed | (seeds < 0), seeds, 0)

    @cached_property
    def _fixed_gain(self) -> Floats:
        gain = np.where(self.allowed, np.float32(0), np.float32(-np.inf))
        if self.seeds is not None:
            lone_seed = (2 * np.pi * SEED_REACH**2) ** (-self.seeds.ndim / 2)
            gain += SEED_GAIN * np.tanh(blur(np.sign(self.seeds), SEED_REACH) / lone_seed)
        return gain

    def colour_ratio(self, mask: Mask) -> Floats:
        """How much likelier each cell's colour is inside a mask than outside it, as a logarithm."""
        ratio = self.colours.log_ratio(mask & self.valid, ~mask & self.valid)
        return ratio.clip(-COLOUR_LIMIT, COLOUR_LIMIT) * self.valid

    def cut(self, prior: Floats, start: Mask, colour_gain: float, rounds: int) -> Run:
        """Run the loop with a fixed `prior` gain, and colours learned from each round's mask."""
        fixed = prior + self._fixed_gain
        return iterate(
            self.graph,
            lambda labels: fixed + colour_gain * self.colour_ratio(labels > 0),
            start,
            seeds=self.seeds,
            rounds=rounds,
        )


def wall_angle(picture: Picture, window: Window, ground: NDArray, weight: Prompt | None) -> float:
    """Find the direction of the walls in a window; volumes are taken to be axis-aligned.

    `ground` turns steps in pixels into steps on the ground. Given a prompt with a mask or a
    probability, only edges on or near it vote.
    """
    if picture.ndim != 2:
        return 0.0
    cell = max(side_of(window, ground) / ANGLE_CELLS, pixel_size(ground))
    frame = covering(window, ground, 0.0, cell, margin=2)
    values, valid = picture.sample(frame)
    values, votes = mix(whitening(values), values), valid.astype(np.float32)
    if guess := weight and (weight.mask or weight.probability):
        near = blur(guess.on(frame), 2.0)
        votes *= np.minimum(5 * near, 1) * (1.2 - near)
        # On a picture that shows no walls, the guess's own outline decides.
        values = np.concatenate([values, [GUESS_CONTRAST * near]])
    return dominant_angle(values, votes)


GUESS_CONTRAST = 5.0


def covering(
    window: Window, ground: NDArray, angle: float, cell: float, margin: float = MARGIN
) -> Frame:
    """Lay a turned grid over a window, with cells that are square on the ground."""
    matrix = _steps(ground, angle, cell)
    sizes = np.array(windows.shape_of(window))
    shape = np.ceil(np.abs(np.linalg.inv(matrix)) @ sizes + 2 * margin - 1e-6)
    return Frame.around(windows.starts(window) + (sizes - 1) / 2, matrix, shape.tolist())


def centred(centre: ArrayLike, ground: NDArray, angle: float, side: float, cells: int) -> Frame:
    """Lay a turned square or cube of `cells` a side around a pixel position."""
    return Frame.around(centre, _steps(ground, angle, side / cells), (cells,) * len(ground))


def _steps(ground: NDArray, angle: float, cell: float) -> NDArray[np.float64]:
    turn = np.eye(len(ground))
    turn[:2, :2] = [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
    return np.linalg.solve(ground, cell * turn)


def pixel_size(ground: NDArray) -> float:
    """The side of a square or cube as large as a pixel."""
    return float(abs(np.linalg.det(ground)) ** (1 / len(ground)))


def side_of(window: Window, ground: NDArray) -> float:
    """The side of a square or cube as large as a window."""
    return math.prod(windows.shape_of(window)) ** (1 / len(window)) * pixel_size(ground)
