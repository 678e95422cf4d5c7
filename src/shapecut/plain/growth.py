"""A first mask from seeds alone: the best-outlined region that grows around them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..grid.neighbours import edge_ends
from .scene import EDGE_FLOOR, Scene

STAGES = 64
# An outline counts as having this share of the grid's side extra, on no edge. A speck then
# needs a far better outline than a whole object does.
DOUBT = 0.3
RIM_COST = 0.6  # Running along the window's edge is neither good nor bad; a flat area costs 1.


class Growth(NamedTuple):
    mask: NDArray[np.bool_]
    cost: float
    """Mean edge weight along the outline: 0 on strong edges, 1 on none."""


def grow(scene: Scene, seeds: NDArray[np.int32]) -> Growth:
    """Order the cells by how much nearer the object seeds are, and stop at the best outline."""
    to_object, to_background = scene.geodesics.distance(seeds > 0), scene.geodesics.distance(seeds < 0)
    nearness = to_object / np.maximum(to_object + to_background, 1e-30)
    open_to_object = nearness < 0.6
    farthest = max(float(nearness[open_to_object].max(initial=0)), 1e-30)
    stages = np.minimum(np.sqrt(nearness / farthest) * (STAGES - 1), STAGES).astype(np.intp)
    costs = _outline_costs(scene, stages)
    best = int(costs.argmin())
    return Growth(stages <= best, float(costs[best]))


def _outline_costs(scene: Scene, stages: NDArray[np.intp]) -> NDArray[np.float64]:
    """The cost of the cells up to each stage. An edge is cut from one end's stage to the other's."""

    def opened(first: NDArray[np.intp], weight: NDArray[np.float32] | None = None) -> NDArray[np.float64]:
        return np.bincount(first, weight, minlength=STAGES + 1).cumsum()[:STAGES].astype(float)

    length = opened(stages[scene.rim()])
    cost = RIM_COST * length
    for offset, weight in scene.weights.items():
        if sum(map(abs, offset)) > 1:
            continue
        here, there = edge_ends(offset, stages.shape)
        crossing = stages[here] != stages[there]
        ends = stages[here][crossing], stages[there][crossing]
        flatness = weight[here][crossing] * scene.length(offset) / min(scene.spacing) - EDGE_FLOOR
        cost += opened(np.minimum(*ends), flatness) - opened(np.maximum(*ends), flatness)
        length += opened(np.minimum(*ends)) - opened(np.maximum(*ends))
    doubt = DOUBT * stages.size ** (1 - 1 / stages.ndim)
    return (cost + doubt) / (length + doubt)
