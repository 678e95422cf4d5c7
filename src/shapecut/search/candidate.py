"""What the search weighs: a scored outline in 2-D, or a scored box in 3-D."""

import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from ..grid.neighbours import Window
from ..image.frame import Frame
from ..image.picture import Picture
from ..result import Segment

# Scores are log-odds against there being no object at all.
LEAST_SCORE = -2.5  # Below this a candidate is no better than the best in noise or grass.
SURE_SCORE = 1.0  # Above this the search need not look for a better rival at a finer scale.
SCORE_SCALE = 3.0  # Being the right object is less sure than being an object.


def confidence(score: float) -> float:
    return 0.5 + 0.5 * math.tanh((score - SURE_SCORE) / SCORE_SCALE / 2)


def meet(first: Window, second: Window) -> bool:
    """Whether two windows overlap or abut."""
    return all(a.start <= b.stop and b.start <= a.stop for a, b in zip(first, second, strict=True))


@dataclass(frozen=True)
class Limits:
    """What may be returned: areas or volumes in pixels, and whether more than four sides."""

    least: float
    most: float
    notches: bool = True

    def admit(self, area: np.ndarray | float) -> np.ndarray:
        return np.logical_and(self.least <= area, area <= self.most)


class Candidate(Protocol):
    @property
    def score(self) -> float: ...

    @property
    def area(self) -> float:
        """In pixels, holes included."""

    @property
    def window(self) -> Window: ...

    def shared(self, other: Self) -> float:
        """The area in common, holes included."""

    def touches(self, other: Self) -> bool: ...

    def cover(self, frame: Frame) -> np.ndarray:
        """The cells of an upright working grid that it takes up."""

    def finish(self, picture: Picture, neighbours: list[Self]) -> Segment | None:
        """Fit it at full resolution, given the other objects that it meets."""
