"""Several labels at once, by expansion moves (Boykov, Veksler and Zabih, 2001)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .graph import GridGraph
from .neighbours import Offset, edge_ends

MAX_CYCLES = 3  # Later cycles move a handful of pixels.
HARD_GAIN = 1e12  # Stands in for infinity, which cannot be subtracted from itself.


def cut_labels(graph: GridGraph, gains: NDArray[Any]) -> NDArray[np.uint16]:
    """Give each pixel a label in 0..K, at the price of an edge's weight where labels differ.

    `gains` is (K, ...), relative to label 0. One label takes one cut and is exact; several end
    within a factor of two of the optimum.
    """
    if len(gains) == 1:
        return graph.cut(gains[0]).astype(np.uint16)
    weights = graph.weights()
    gains = np.concatenate([np.zeros_like(gains[:1]), np.clip(gains, -HARD_GAIN, HARD_GAIN)])
    labels = gains.argmax(axis=0).astype(np.uint16)
    held = gains.max(axis=0)
    settled = 0
    for move in range(MAX_CYCLES * len(gains)):
        label = move % len(gains)
        won = _expand(weights, labels, label, gains[label] - held)
        labels[won], held[won] = label, gains[label][won]
        settled = 1 if won.any() else settled + 1
        if settled == len(gains):
            break
    return labels


def _expand(
    weights: Mapping[Offset, NDArray[np.float32]],
    labels: NDArray[np.uint16],
    label: int,
    gain: NDArray[Any],
) -> NDArray[np.bool_]:
    """Find the best set of pixels to hand to `label`; `gain` is overwritten."""
    others = labels != label
    halved = {}
    for offset, weight in weights.items():
        here, there = edge_ends(offset, labels.shape)
        # An edge between two other labels stops costing only if both ends move, which equals
        # half its weight as an edge plus half as a gain at each end.
        half = weight[here] / 2 * ((labels[here] != labels[there]) & others[here] & others[there])
        halved[offset] = weight.copy()
        halved[offset][here] -= half
        gain[here] += half
        gain[there] += half
    gain[~others] = np.inf
    return GridGraph(halved).cut(gain) & others
