"""What the search weighs: a scored outline in 2-D, or a scored box in 3-D."""

import math
from collections.abc import Iterable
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


class Crowd:
    """Candidates that can be looked up by place, without visiting each in Python."""

    def __init__(self, members: Iterable[Candidate] = ()) -> None:
        self.members: list[Candidate] = []
        self._ends: np.ndarray | None = None
        for member in members:
            self.add(member)

    def add(self, member: Candidate) -> None:
        ends = np.array([[(axis.start, -axis.stop) for axis in member.window]])
        self._ends = ends if self._ends is None else np.concatenate([self._ends, ends])
        self.members.append(member)

    def near(self, window: Window) -> list[Candidate]:
        """Those whose windows overlap or abut `window`."""
        if self._ends is None:
            return []
        meeting = np.all(self._ends <= [(axis.stop, -axis.start) for axis in window], axis=(1, 2))
        return [self.members[index] for index in np.flatnonzero(meeting)]
