"""Practice pictures for learning appearance: cases turned, relit, loosely boxed and occluded."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..image.frame import Frame
from ..image.picture import Patch, Picture
from .fields import Floats, Matrix
from .guesses import draw_margins
from .pose import rotation
from .view import Box

WOBBLE_DEGREES = 5.0
WOBBLE_STRETCH = 0.07
RELIGHTING = 0.25  # Spread of the log gamma.
TINT = 0.04  # Spread of each band's log gain.
# A few photographs do not show all the shades that their objects come in. Grey pictures are mostly
# from instruments, in which what is bright stays bright, and are spared this.
INVERTED_SHARE = 0.3
OCCLUDED_SHARE = 0.7
PLAIN_SHARE = 0.4  # Of the occluders; the others are cut from the picture beside the object.
OCCLUDER_WIDTH = (0.06, 0.2)  # Of the object.


class Case(NamedTuple):
    """One training object and its surroundings."""

    picture: Picture
    truth: Floats  # (labels, *picture.shape)
    place: int  # Of its own shape in the shape space.
    turn: Matrix  # From the shape space's orientation to its own.


class Occluder(NamedTuple):
    """A bar across the object, filled with `colour` or else from `shift` pixels away."""

    bar: Box
    shift: NDArray[np.float64]
    colour: Floats | None


class Practice:
    """A random variation of a case, under a given turn, that can be sampled like a picture.

    Attributes
    ----------
    tight, box : Box
        Round the object: exactly, and as a person might draw it.
    """

    def __init__(self, case: Case, turn: Matrix, rng: np.random.Generator) -> None:
        self.case, self.spacing = case, case.picture.spacing
        ndim, spacing = case.picture.ndim, np.array(self.spacing)
        wobble = rotation(rng.normal(0, WOBBLE_DEGREES / (2 * ndim - 3), 2 * ndim - 3))
        linear = turn @ case.turn.T @ wobble * np.exp(rng.normal(0, WOBBLE_STRETCH, ndim))
        forward = linear * spacing / spacing[:, None]
        self._back = np.linalg.inv(forward)
        union = case.truth.sum(0)
        self.tight = Box.round(forward @ np.array(np.nonzero(union >= union.max() / 2)))
        corners = np.array(list(itertools.product(*((0, size - 1) for size in union.shape))))
        self.box = self.tight.grown(draw_margins(rng, 1, ndim)[0]).within(
            Box.round(forward @ corners.T)
        )
        self._gamma = np.float32(np.exp(rng.normal(0, RELIGHTING)))
        self._tint = np.exp(rng.normal(0, TINT, (case.picture.bands,) + (1,) * ndim)).astype(
            np.float32
        )
        self._inverted = case.picture.bands == 3 and rng.random() < INVERTED_SHARE
        self._occluder = self._draw_occluder(rng) if rng.random() < OCCLUDED_SHARE else None

    def sample(self, frame: Frame) -> Patch:
        values, valid = self.case.picture.sample(self._on_case(frame))
        if self._occluder:
            bar, shift, cover = self._occluder
            if cover is None:
                cover = self.case.picture.sample(self._on_case(frame, shift)).values
            values = values + bar.covers(frame) * (cover - values)
        if self._inverted:
            values = values + (1 - 2 * values.mean(0))
        return Patch(np.maximum(values + 0.05, 1e-3) ** self._gamma * self._tint, valid)

    def truth(self, frame: Frame) -> Floats:
        """Each label's share of each cell."""
        on_case = self._on_case(frame)
        return on_case.interpolate(self.case.truth)

    def _on_case(self, frame: Frame, shift: NDArray | float = 0.0) -> Frame:
        return Frame(self._back @ (frame.origin + shift), self._back @ frame.matrix, frame.shape)

    def _draw_occluder(self, rng: np.random.Generator) -> Occluder:
        tight, picture = self.tight, self.case.picture
        axis = rng.integers(picture.ndim)
        width = rng.uniform(*OCCLUDER_WIDTH) * tight.size[axis]
        low, high = tight.grown(2.0)
        low[axis] = tight.low[axis] + rng.uniform(0.05, 0.95) * (tight.size[axis] - width)
        high[axis] = low[axis] + width
        beside = (tight.low[axis] - width, tight.high[axis])[rng.integers(2)]
        shift = np.eye(picture.ndim)[axis] * (beside - low[axis] + rng.normal(0, width / 3))
        colour = np.nan_to_num(picture.data[tuple(rng.integers(picture.shape))])
        plain = colour.reshape(self._tint.shape) if rng.random() < PLAIN_SHARE else None
        return Occluder(Box(low, high), shift, plain)
