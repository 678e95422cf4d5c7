"""One picture's own colours, and how they divide between object and background."""

import math

import numpy as np
from numpy.typing import NDArray

from .fields import Floats, Shape, lattice, smooth
from .kernel_pca import squared_distances

COLOURS = 32
SAMPLE = 800  # Pixels that the k-means sees.
REFINEMENTS = 3
SIMILARITY = 0.6  # Counts are shared between colours this many typical gaps apart.
ZONES = {2: 12, 3: 5}  # Along each axis, for the local histograms.
ZONE_BLUR = 0.11  # Of the grid's side.
GLOBAL_SHARE = 0.03  # Of the whole picture's counts, added to each zone's to steady them.
FLOOR = 0.02  # Of a uniform density: keeps the log-ratio of an unseen colour finite.


class Palette:
    """Pixels sorted into a few colours by k-means, for any number of channels."""

    def __init__(self, channels: Floats, valid: NDArray[np.bool_]) -> None:
        self.shape: Shape = valid.shape
        self._valid = valid.ravel().astype(np.float32)
        pixels = channels.reshape(len(channels), -1).T
        centres = _centres(pixels[:: max(len(pixels) // SAMPLE, 1) | 1])
        self.codes = _nearest(pixels, centres)
        gaps = squared_distances(centres, centres)
        typical = np.median(np.sort(gaps, axis=1)[:, 2]) + np.float32(1e-4)
        similarity = np.exp(-np.minimum(gaps / (2 * SIMILARITY**2 * typical), 30))
        self._sharing = similarity / similarity.sum(1, keepdims=True)
        self._zones = (ZONES[valid.ndim],) * valid.ndim
        zone = (lattice(self.shape)[:-1].T * np.divide(self._zones, self.shape)).astype(np.intp)
        self._bins = np.ravel_multi_index((self.codes, *zone.T), (COLOURS, *self._zones))
        self._everything = self._count(self._valid)

    def odds(self, belief: Floats) -> Floats:
        """Each pixel's log-likelihood ratio by overall and by local histograms, (2, *grid)."""
        inside = self._count(belief.ravel() * self._valid)
        counts = np.stack([inside, np.maximum(self._everything - inside, 0)])
        overall = counts.mean(2, keepdims=True)
        ratios = [
            _log_ratio(overall)[self.codes],
            _log_ratio(counts + GLOBAL_SHARE * overall)[self._bins],
        ]
        return (np.stack(ratios) * self._valid).reshape(2, *self.shape)

    def _count(self, weights: Floats) -> Floats:
        counts = np.bincount(self._bins, weights, COLOURS * math.prod(self._zones))
        counts = self._sharing.T @ counts.astype(np.float32).reshape(COLOURS, -1)
        return smooth(counts.reshape(-1, *self._zones), ZONE_BLUR * self._zones[0]).reshape(
            COLOURS, -1
        )


def _log_ratio(counts: Floats) -> Floats:
    density = counts / (counts.sum(1, keepdims=True) + np.float32(1e-6)) + FLOOR / COLOURS
    return np.log(density[0] / density[1]).ravel()


def _nearest(pixels: Floats, centres: Floats) -> NDArray[np.intp]:
    closeness = np.dot(pixels, centres.T)
    closeness -= np.vecdot(centres, centres) / 2
    return closeness.argmax(1)


def _centres(pixels: Floats) -> Floats:
    """K-means from evenly spaced ranks of brightness, so that it needs no random start."""
    ranks = np.linspace(0, len(pixels) - 1, COLOURS).astype(int)
    centres = pixels[np.argsort(pixels[:, 0], kind="stable")[ranks]]
    for _ in range(REFINEMENTS):
        members = (_nearest(pixels, centres) == np.arange(COLOURS)[:, None]).astype(np.float32)
        centres = (members @ pixels + centres) / (members.sum(1, keepdims=True) + 1)
    return centres
