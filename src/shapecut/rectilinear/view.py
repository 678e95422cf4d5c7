"""A picture seen in an object's own frame, where a 4-connected cut measures the l1 perimeter."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..engine.loop import Run, iterate
from ..engine.prompt import Prompt
from ..grid.graph import GridGraph
from ..image import windows
from ..image.colour import Histograms
from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture
from .edges import FAINTEST_STEP, Floats, mix, wall_strength, whitening

Mask = NDArray[np.bool_]

BORDER_STRENGTH = 0.3  # The image's border may hide a wall, so it counts as a faint one.
# An edge of the graph costs FLOOR + (1 - strength) ** SHARPNESS.
FLOOR, SHARPNESS = 0.02, 2.5
# Roofs share colours with the ground, so no colour may count as proof.
COLOUR_SMOOTHING, COLOUR_RARITY, COLOUR_LIMIT = 0.6, 0.03, 3.0
SETTLED = 0.03  # A round that changes no more than this share moves walls by under a cell.
SEED_REACH, SEED_GAIN = 3.0, 0.3  # A seed also speaks for the cells around it.


class View:
    """The evidence on one working grid, and the cut that weighs it against a prior.

    `strength` rates the wall between each cell and its next along each axis. `allowed` marks the
    cells that the object may take: in the image, in the box, and off the grid's rim.
    """

    def __init__(self, picture: Picture, prompt: Prompt, frame: Frame) -> None:
        self.frame, self.prompt = frame, prompt
        self.values, self.valid = picture.sample(frame)
        self.whitening = whitening(self.values)
        self.strength = wall_strength(mix(self.whitening, self.values))
        self.allowed = np.zeros(frame.shape, bool)
        self.allowed[(slice(1, -1),) * picture.ndim] = True
        self.in_image = self.valid
        if not self.valid.all():
            self.in_image = frame.covers(windows.whole(picture.shape))
            self.allowed &= self.in_image
            self._discount_unseen()
        if prompt.box and prompt.extent:
            self.allowed &= frame.covers(prompt.extent)
        self.colours = Histograms(self.values, smoothing=COLOUR_SMOOTHING, rarity=COLOUR_RARITY)
        self._ratios: dict[bytes, Floats] = {}

    def _discount_unseen(self) -> None:
        for axis, strength in enumerate(self.strength):
            arrays = (strength, self.valid, self.in_image)
            lines, valid, inside = (array.swapaxes(0, axis) for array in arrays)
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
        """The prompt's seeds, without the object's where it is not `allowed`."""
        if self.prompt.seeds is None:
            return None
        seeds = self.prompt.seeds.on(self.frame)
        return np.where(self.allowed | (seeds < 0), seeds, 0)

    @cached_property
    def _fixed_gain(self) -> Floats:
        gain = np.where(self.allowed, np.float32(0), np.float32(-np.inf))
        if self.seeds is not None:
            lone_seed = (2 * np.pi * SEED_REACH**2) ** (-self.seeds.ndim / 2)
            gain += SEED_GAIN * np.tanh(blur(np.sign(self.seeds), SEED_REACH) / lone_seed)
        return gain

    def is_blank(self) -> bool:
        """Whether there is nothing to see, or nowhere for an object to be."""
        spans = np.ptp(self.values.reshape(len(self.values), -1), axis=1)
        return not self.allowed.any() or spans.max() < FAINTEST_STEP

    def width_in_pixels(self, inside: NDArray) -> float:
        """The side of a square or cube as stout as a mask; at least 1."""
        return max(width(inside) * float(self.frame.steps.min()), 1.0)

    def colour_ratio(self, mask: Mask) -> Floats:
        """How much likelier each cell's colour is inside a mask than outside it, as a logarithm."""
        key = mask.tobytes()  # Several cuts start from one mask.
        if key not in self._ratios:
            ratio = self.colours.log_ratio(mask & self.valid, ~mask & self.valid)
            self._ratios[key] = ratio.clip(-COLOUR_LIMIT, COLOUR_LIMIT) * self.valid
        return self._ratios[key]

    def cut(self, prior: Floats, start: Mask, colour_gain: float, rounds: int) -> Run:
        """Run the loop with a fixed `prior` gain, and colours learned from each round's mask."""
        fixed = prior + self._fixed_gain
        return iterate(
            self.graph,
            lambda labels: fixed + colour_gain * self.colour_ratio(labels > 0),
            start,
            seeds=self.seeds,
            rounds=rounds,
            settled=SETTLED,
        )


def width(inside: NDArray) -> float:
    """The side in cells of a square or cube with a soft mask's ratio of area to perimeter."""
    perimeter = sum(np.abs(np.diff(inside, axis=axis)).sum() for axis in range(inside.ndim))
    return float(2 * inside.ndim * inside.sum() / max(perimeter, 1e-9))
