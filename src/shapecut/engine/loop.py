"""The loop: labels give gains, gains give a cut, and the cut gives new labels."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..grid.graph import GridGraph
from ..grid.multilabel import cut_labels

Labels = NDArray[np.uint16]

SETTLED = 0.005  # The share of the object that may still change in a round that counts as the last.


class Run(NamedTuple):
    """Where the loop ended, and each round's labels on the way."""

    labels: Labels
    gains: NDArray[Any]
    """(K, ...): the gains behind `labels`, before the seeds were imposed."""
    converged: bool
    history: tuple[Labels, ...]

    @property
    def mask(self) -> NDArray[np.bool_]:
        return self.labels > 0


def iterate(
    graph: GridGraph,
    gain: Callable[[Labels], NDArray[Any]],
    start: NDArray[Any],
    *,
    seeds: NDArray[Any] | None = None,
    rounds: int = 4,
    settled: float = SETTLED,
) -> Run:
    """Cut again and again until the labels settle or vanish, or `rounds` is used up.

    `gain` maps the last labels (0 is background) to the gain of each pixel for being object:
    the grid's shape for one label, (K, ...) for K. `seeds` are obeyed: negative for background,
    k for label k, and any positive value where there is one label.
    """
    labels, history = start.astype(np.uint16), []
    for _ in range(rounds):
        gains = gain(labels).reshape(-1, *graph.shape)
        previous, labels = labels, cut_labels(graph, _seeded(gains, seeds))
        history.append(labels)
        size = np.count_nonzero(labels)
        converged = np.count_nonzero(labels != previous) <= settled * size or not size
        if converged:
            break
    return Run(labels, gains, bool(converged), tuple(history))


def log_odds(probability: NDArray[Any], doubt: float) -> NDArray[Any]:
    """Turn a probability into a gain, leaving each outcome a chance of at least `doubt`."""
    clipped = probability.clip(doubt, 1 - doubt)
    return np.log(clipped / (1 - clipped))


def _seeded(gains: NDArray[Any], seeds: NDArray[Any] | None) -> NDArray[Any]:
    if seeds is None:
        return gains
    seeded = np.where(seeds != 0, np.float32(-np.inf), gains)
    for label, gain in enumerate(seeded, 1):
        gain[seeds == label if len(gains) > 1 else seeds > 0] = np.inf
    return seeded
