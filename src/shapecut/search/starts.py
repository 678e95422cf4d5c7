"""Proposals in a 2-D working image, and a turned rectangle on each for the line fit to start at."""

import numpy as np

from ..image import windows
from ..image.frame import Frame
from .evidence import Evidence
from .proposals import propose
from .rings import as_xy

COARSE = 56  # The side of the grid on which eigenvectors are found.
TURNED = 8  # The best proposals also start at 45 degrees, since a patterned ground misleads.


def proposed_rectangles(evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """The rectangles, as (starts, 4, 2), and the coarse mask that each stands for."""
    coarse = Frame.over(windows.whole(evidence.valid.shape), cells=COARSE**2)
    alignment = evidence.alignment()
    planes = [*_despeckled(evidence.colours), alignment.real, alignment.imag, evidence.valid]
    means, on_means = coarse.reduce(np.stack(planes, axis=-1), coarse.picks(evidence.valid.shape))
    small = on_means.interpolate(means)
    masks = propose(small[:3], small[5] > 0.99)
    angles = _rim_angles(masks, small[3] + 1j * small[4])
    masks = np.concatenate([masks, masks[:TURNED]])
    axes = np.exp(1j * np.concatenate([angles, angles[:TURNED] + np.pi / 4]))
    points = (coarse.to_image(np.indices(coarse.shape).reshape(2, -1).T) + 0.5) @ [1j, 1]
    return _rectangles(masks.reshape(-1, points.size), points, axes), masks


def _despeckled(colours: np.ndarray) -> np.ndarray:
    """The median of three pixels down and then across, which removes print."""
    for _ in range(2):
        above, here, below = colours[:, :-2], colours[:, 1:-1], colours[:, 2:]
        colours = colours.copy()
        colours[:, 1:-1] = here.clip(np.minimum(above, below), np.maximum(above, below))
        colours = colours.mT
    return colours


def _rim_angles(masks: np.ndarray, alignment: np.ndarray) -> np.ndarray:
    """The angle modulo a right angle of the image's edges round each mask."""
    rims = np.zeros_like(masks)
    rims[:, 1:-1] = masks[:, 2:] != masks[:, :-2]
    rims[:, :, 1:-1] |= masks[:, :, 2:] != masks[:, :, :-2]
    return np.angle(np.tensordot(rims, alignment, 2)) / 4


def _rectangles(masks: np.ndarray, points: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Rectangles along complex `axes` with the same centre and variances as the flat `masks`."""
    powers = np.column_stack([points, points**2, np.abs(points) ** 2]).view(float)
    centres, squares, norms = (masks @ powers / masks.sum(axis=1)[:, None]).view(complex).T
    spread, stretch = norms.real - np.abs(centres) ** 2, ((squares - centres**2) / axes**2).real
    # A rectangle of half-width w has variance w**2 / 3.
    width, height = np.sqrt(np.maximum(1.5 * np.array([spread + stretch, spread - stretch]), 0)) + 1
    corners = np.outer(width, [-1, 1, 1, -1]) + 1j * np.outer(height, [-1, -1, 1, 1])
    return as_xy(centres[:, None] + axes[:, None] * corners)
