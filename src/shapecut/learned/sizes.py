"""The sizes and proportions that an object may have."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..image.picture import Picture
from .space import ShapeSpace

SIZE_STEP = 1.17
SIZE_SLACK = 1.25  # Beyond the smallest and the largest training object.
SMALLEST_SIDE = 6  # Pixels; nothing can be recognised in fewer.


@dataclass(frozen=True)
class Sizes:
    """The range of the geometric mean of an object's sides."""

    physical: tuple[float, float]
    relative: tuple[float, float]  # To the picture's: photographs come at any resolution.

    def ladder(self, picture: Picture) -> NDArray[np.float64]:
        """The physical sizes to look for in a picture."""
        pixel = np.prod(picture.spacing) ** (1 / picture.ndim)
        canvas = pixel * np.prod(picture.shape, dtype=float) ** (1 / picture.ndim)
        sizes = (
            1.2 * canvas / SIZE_STEP ** np.arange(np.log(canvas / pixel) / np.log(SIZE_STEP) + 1)
        )
        ranges = np.array([self.physical, canvas * np.array(self.relative)])
        wanted = (sizes >= ranges[:, :1] / SIZE_SLACK) & (sizes <= ranges[:, 1:] * SIZE_SLACK)
        wanted[0] &= sizes >= SMALLEST_SIDE * pixel
        return sizes[wanted.any(0)] if wanted.any() else sizes[:1]


def proportions(space: ShapeSpace) -> NDArray[np.float64]:
    """A few typical ratios of the sides, each with a geometric mean of 1."""
    logs = np.log(space.sides)
    logs -= logs.mean(1, keepdims=True)
    mean = logs.mean(0)
    _, spreads, axes = np.linalg.svd((logs - mean) / np.sqrt(len(logs)), full_matrices=False)
    steps = [0.0] if spreads[0] < 0.12 else [0.0, -1.2, 1.2]
    return np.exp(mean + np.outer(steps, spreads[0] * axes[0]))
