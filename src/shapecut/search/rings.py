"""Geometry of rings of corners, (..., corners, 2) as (x, y). Their steps are complex: x + iy."""

import numpy as np
import shapely

from ..image.frame import Frame

PARALLEL = 0.2  # Lines that cross at less than this sine meet too far off to make a corner.


def rings_of(polygon: shapely.Polygon) -> list[np.ndarray]:
    """The shell and then the holes, none repeating its first corner."""
    return [shapely.get_coordinates(ring)[:-1] for ring in shapely.get_rings(polygon)]


def steps_of(ring: np.ndarray) -> np.ndarray:
    return (np.roll(ring, -1, axis=-2) - ring) @ [1, 1j]


def as_xy(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)


def onto_grid(frame: Frame, xy: np.ndarray) -> np.ndarray:
    """From (x, y) at the image's pixel corners to the same on a working grid."""
    return frame.to_grid(xy[..., ::-1] - 0.5)[..., ::-1] + 0.5


def off_grid(frame: Frame, xy: np.ndarray) -> np.ndarray:
    return frame.to_image(xy[..., ::-1] - 0.5)[..., ::-1] + 0.5


def quad_areas(quads: np.ndarray) -> np.ndarray:
    first, second = quads[:, 2] - quads[:, 0], quads[:, 3] - quads[:, 1]
    return (first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2


def frame_angle(steps: np.ndarray) -> np.ndarray:
    """The direction modulo a right angle that the steps agree on, in radians from x towards y."""
    return np.angle((steps**4 / np.abs(steps) ** 3).sum(axis=-1)) / 4


def l2_over_l1(steps: np.ndarray, angle: np.ndarray) -> np.ndarray:
    """The rectilinearity of rings in the frame at `angle`."""
    upright = steps * np.exp(-1j * angle)[..., None]
    return np.abs(steps).sum(axis=-1) / (np.abs(upright.real) + np.abs(upright.imag)).sum(axis=-1)


def crossings(starts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """The ring where each complex line meets the one before, or its start if they are parallel."""
    before = np.roll(steps, 1)
    turns = (before.conj() * steps).imag
    sharp = np.abs(turns) > PARALLEL * np.abs(before * steps)
    along = (before.conj() * (np.roll(starts, 1) - starts)).imag / np.where(sharp, turns, np.inf)
    return as_xy(starts + along * steps)
