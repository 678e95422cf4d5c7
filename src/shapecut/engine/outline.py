"""What a prior answers, and what makes something a prior."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ..grid.neighbours import Window
from ..image.frame import Frame
from ..image.picture import Picture
from .prompt import Prompt

if TYPE_CHECKING:
    import shapely


class Round(NamedTuple):
    """One round of the loop on its working grid: the prior's probability, and the cut."""

    frame: Frame
    prior: NDArray[np.float32]
    labels: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Outline:
    """One object at full resolution: `labels` fills `window`, as a mask or with its parts."""

    window: Window
    labels: NDArray[Any]
    confidence: float
    converged: bool = True
    polygon: "shapely.Geometry | None" = None
    angle: float | None = None
    rectilinearity: float | None = None
    rounds: tuple[Round, ...] = ()

    @classmethod
    def nothing(cls, ndim: int) -> Self:
        return cls((slice(0, 0),) * ndim, np.zeros((0,) * ndim, bool), 0.0)


class Prior(Protocol):
    """Knowledge of shape, which turns a prompt into an outline by running the loop."""

    def outline(self, picture: Picture, prompt: Prompt) -> Outline: ...
