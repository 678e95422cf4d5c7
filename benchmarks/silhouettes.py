"""MPEG-7 silhouettes, split by class, and noisy cluttered scenes rendered from them."""

import numpy as np
from scipy import ndimage

from .harness import Case, load
from .recipes import box_with_margin

TRAINING = 15  # Of each class's 20.
SIDE = 320
USUAL_SIZE = 110  # The longer side, in pixels.
CLUTTER = 14
NOISE = 0.12  # Against a contrast of 0.3.


def classes(options):
    """Give each class's training masks and held-out masks, at about the usual size."""
    by_class = {}
    for path in sorted((options.data / "mpeg7" / "masks").glob("*.png")):
        by_class.setdefault(path.stem.rsplit("-", 1)[0], []).append(_placed(load(path) > 0))
    return {name: (masks[:TRAINING], masks[TRAINING:]) for name, masks in by_class.items()}


def scene(mask, others, rng):
    """Render a mask at any rotation and half to double size, among small pieces of `others`."""
    truth = _placed(mask, 2 ** rng.uniform(-1, 1), rng.uniform(0, 360), rng.uniform(-30, 30, 2))
    levels = np.full(truth.shape, 0.35)
    for pick in rng.integers(len(others), size=CLUTTER):
        piece = _placed(
            others[pick], rng.uniform(0.2, 0.6), rng.uniform(0, 360), rng.uniform(-130, 130, 2)
        )
        levels[piece] = rng.uniform(0.1, 0.9)
    levels[truth] = 0.65
    image = ndimage.gaussian_filter(levels, 0.7) + rng.normal(0, NOISE, truth.shape)
    box = np.add(
        box_with_margin(truth, 0.02), 0.1 * np.sqrt(truth.sum()) * rng.random(4) * [-1, -1, 1, 1]
    )
    return Case(
        "", image.astype(np.float32), truth, tuple(box.clip(0, SIDE).round().astype(int)), (0, 0)
    )


def _placed(mask, scale=1.0, degrees=0.0, shift=(0, 0)):
    where = np.argwhere(mask)
    low, high = where.min(0), where.max(0)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix = np.array([[cos, -sin], [sin, cos]]) * (high - low).max() / (USUAL_SIZE * scale)
    offset = (low + high) / 2 - matrix @ (SIDE / 2 + np.array(shift))
    return (
        ndimage.affine_transform(mask.astype(np.float32), matrix, offset, (SIDE, SIDE), order=1)
        > 0.5
    )
