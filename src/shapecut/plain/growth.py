"""A first mask from seeds alone: the best-outlined region that grows around them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .scene import Scene

STAGES = 64
REACH = 0.6  # The region stops a little past halfway to the background seeds.
# An outline counts as having this share of the grid's side extra, on no edge. A speck then
# needs a far better outline than a whole object does.
DOUBT = 0.7


class Growth(NamedTuple):
    mask: NDArray[np.bool_]
    flatness: float


def grow(scene: Scene, seeds: NDArray[np.int32]) -> Growth:
    """Order the cells by how much nearer the object seeds are, and stop at the best outline."""
    to_object, to_background = (scene.geodesics.distance(side) for side in (seeds > 0, seeds < 0))
    remoteness = to_object / np.maximum(to_object + to_background, 1e-30)
    farthest = max(float(remoteness[remoteness < REACH].max(initial=0)), 1e-30)
    stages = np.minimum(np.sqrt(remoteness / farthest) * (STAGES - 1), STAGES).astype(np.intp)
    flatness = _flatness_by_stage(scene, stages)
    best = int(flatness.argmin())
    return Growth(stages <= best, float(flatness[best]))


def _flatness_by_stage(scene: Scene, stages: NDArray[np.intp]) -> NDArray[np.float64]:
    """A face is on the outline from the stage of its earlier side until that of its later one."""

    def reached(stage: NDArray[np.intp], weight: Any = None) -> NDArray[np.float64]:
        return np.bincount(stage, weight, minlength=STAGES).cumsum()[:STAGES].astype(float)

    first, second, flatness = scene.crossings(stages)
    earlier, later = np.minimum(first, second), np.maximum(first, second)
    on_rim = reached(stages[scene.rim])  # The window's edge is no edge of the object.
    total = reached(earlier, flatness) - reached(later, flatness) + on_rim
    length = reached(earlier) - reached(later) + on_rim
    doubt = DOUBT * stages.size ** (1 - 1 / stages.ndim)
    return (total + doubt) / (length + doubt)
