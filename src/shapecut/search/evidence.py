"""What a small working image says about straight edges and colours, ready for fast look-up."""

from typing import NamedTuple, Self

import numpy as np

from .._jit import kernel
from ..image.colour import Histograms
from ..image.filters import blur
from ..image.picture import Patch

DIRECTIONS = 16  # Edge directions over half a turn; finer than the filters below can tell apart.
REACH = 3  # Signed differences are averaged this far each way along an edge, so texture cancels.
FAINT = 0.025  # The step per pixel, in a range of 1, at which an edge on flat ground half counts.
CLUTTER = 4.0  # How far an edge must stand above the other edges round it.
CLUTTER_WIDTH = 2.5  # How far "round it" reaches, in pixels.
CHROMA = 3.0  # Light and shadow change brightness far more than hue, so hue counts for more.
DARK = 0.1  # Added before the square root that lifts shadows, so that their noise stays small.
UNKNOWN = 0.3  # The support granted where nothing can be seen. Stored negated, to tell it apart.
RIM = 10  # Pixels along the border that are taken to show the ground.
RARE = 3.0  # The log-ratio at which a colour is certainly not the ground's.
LEVELS = 6  # Histogram bins along each colour axis.


class Evidence(NamedTuple):
    """Look-up tables over a working image."""

    colours: np.ndarray
    """(3, H, W) opponent colours."""
    valid: np.ndarray
    support: np.ndarray
    """(DIRECTIONS, H, W): from 0 to 1, how clearly an edge runs through a pixel in a direction."""
    bins: np.ndarray
    """The histogram bin of each pixel's colour."""

    @classmethod
    def of(cls, patch: Patch) -> Self:
        colours = opponent_colours(patch.values)
        used = colours[: len(patch.values)]
        energy = _oriented_energy(np.pad(used, ((0, 0), *[(REACH + 1, REACH + 1)] * 2), "edge"))
        clutter = blur(energy.mean(axis=0), CLUTTER_WIDTH)
        support = energy / (energy.max(axis=0) + CLUTTER * clutter + FAINT**2)
        # Look-ups beyond the image land on its rim.
        support[:, [0, -1]] = support[:, :, [0, -1]] = -UNKNOWN
        return cls(colours, patch.valid, support, _bins(colours)).hiding(~patch.valid)

    def hiding(self, hidden: np.ndarray) -> Self:
        """The same with the pixels of `hidden` unknown, as when another object lies over them."""
        if not hidden.any():
            return self
        support = np.where(hidden, np.float32(-UNKNOWN), self.support)
        return self._replace(valid=self.valid & ~hidden, support=support)

    def against_ground(self) -> Self:
        """The evidence of a feature image: how much rarer each colour is at the rim than within.

        On a patterned ground every edge is strong, but in this image the pattern is flat.
        """
        within = np.zeros_like(self.valid)
        within[RIM:-RIM, RIM:-RIM] = True
        histograms = Histograms(self.colours, smoothing=0.5)
        rarity = histograms.log_ratio(within & self.valid, ~within & self.valid) / RARE
        return self.of(Patch(blur(rarity.clip(0, 1), 0.7)[None], self.valid))

    def alignment(self) -> np.ndarray:
        """Each pixel's edge as a complex number at four times its angle, so right angles agree."""
        doubled = 2 * np.pi * np.arange(DIRECTIONS) / DIRECTIONS
        waves = np.array([np.cos(doubled), np.sin(doubled)], np.float32)
        real, imaginary = np.tensordot(waves, self.support, 1)
        return (real + 1j * imaginary) ** 2


def opponent_colours(values: np.ndarray) -> np.ndarray:
    """Three channels in which distance follows how different two surfaces look."""
    count = len(values)
    lifted = np.sqrt(values.clip(0, None) + np.float32(DARK)).reshape(count, -1)
    # Cosines across the bands: brightness first, then the two broadest changes of hue.
    axes = np.cos(np.outer(np.arange(3), np.arange(count) + 0.5) * np.pi / count)
    axes *= np.array([[1], [CHROMA * 2**0.5], [CHROMA * 2**0.5]]) * 1.4 / count
    axes[count:] = 0
    return (axes.astype(np.float32) @ lifted).reshape(3, *values.shape[1:])


def _bins(colours: np.ndarray) -> np.ndarray:
    sample = colours[:, ::3, ::3].reshape(3, -1)
    middle, spread = sample.mean(axis=1), sample.std(axis=1)
    width = 0.8 * np.maximum(spread, spread.max() / 3 + FAINT)
    levels = (colours - middle[:, None, None]) / width[:, None, None] + LEVELS / 2
    first, second, third = levels.clip(0, LEVELS - 1).astype(np.uint8)
    return (first * LEVELS + second) * LEVELS + third


@kernel(fastmath=True)
def _oriented_energy(padded: np.ndarray) -> np.ndarray:
    """The squared colour slope across each direction, after averaging along that direction."""
    channels, height, width = padded.shape
    margin = REACH + 1
    first = margin * width + margin
    size = height * width - 2 * first
    energy = np.zeros((DIRECTIONS, height * width), np.float32)
    slope = np.zeros(height * width, np.float32)
    total = np.empty(size, np.float32)
    for direction in range(DIRECTIONS):
        dx, dy = np.cos(np.pi * direction / DIRECTIONS), np.sin(np.pi * direction / DIRECTIONS)
        across_x, across_y = np.float32(-dy / (4 * REACH + 2)), np.float32(dx / (4 * REACH + 2))
        for channel in range(channels):
            above = padded[channel].reshape(-1)
            left, right, below = above[width - 1 :], above[width + 1 :], above[2 * width :]
            middle = slope[width:]
            for i in range(below.size):
                middle[i] = across_x * (right[i] - left[i]) + across_y * (below[i] - above[i])
            total[:] = 0
            for tap in range(-REACH, REACH + 1):
                shifted = slope[first + round(tap * dy) * width + round(tap * dx) :]
                for i in range(size):
                    total[i] += shifted[i]
            plane = energy[direction, first:]
            for i in range(size):
                plane[i] += total[i] * total[i]
    return energy.reshape(DIRECTIONS, height, width)[:, margin:-margin, margin:-margin]
