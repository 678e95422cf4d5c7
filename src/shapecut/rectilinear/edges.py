"""Evidence of walls on a working grid: which way they run, and where they lie."""

import numpy as np
from numpy.typing import NDArray

from ..image.filters import blur

Floats = NDArray[np.float32]

# Ridges and shadows change brightness, while a wall also changes hue. Whitening the steps between
# cells lets hue count; this share of the largest variance is added so that noise does not.
WHITENING_FLOOR = 0.03
FAINTEST_STEP = 1e-3  # Of the picture's range. Anything less is rounding.
COHERENCE = 1.2  # Cells over which gradients must agree to vote for an angle.
ANGLE_SMOOTHING = 2.5  # Degrees.
ALONG_WALL = 1.5  # Cells over which signed steps are averaged: texture cancels, walls do not.
THINNING = 0.5  # The share of its two neighbours taken from a step, which sharpens blurred edges.
HALF_STRENGTH = 1.0  # The step, over the usual one around it, that counts as half a wall.
LOCAL_REACH, LOCAL_SHARE = 4.0, 0.7  # How much of "usual" is measured nearby, and how near.


def whitening(values: Floats) -> Floats:
    """Find the matrix that gives the steps between cells of (C, ...) `values` unit spread."""
    steps = [np.diff(values, axis=axis).reshape(len(values), -1) for axis in range(1, values.ndim)]
    scatter = sum(step @ step.T for step in steps) / sum(step.shape[1] for step in steps)
    variances, axes = np.linalg.eigh(scatter)
    floor = WHITENING_FLOOR * variances[-1] + FAINTEST_STEP**2
    return (axes / np.sqrt(variances + floor)).T[-3:].astype(np.float32)


def mix(matrix: Floats, values: Floats) -> Floats:
    """Apply a matrix to the channels of (C, ...) `values`."""
    return (matrix @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


def dominant_angle(values: Floats, weight: NDArray) -> float:
    """Find the direction of most straight edges, modulo a quarter turn.

    It is in radians from the grid's x axis towards its y axis, within an eighth of a turn.
    """
    smooth = blur(values, (0, 0.7, 0.7))
    diagonal, anti = (
        smooth[:, 1:, 1:] - smooth[:, :-1, :-1],
        smooth[:, 1:, :-1] - smooth[:, :-1, 1:],
    )
    # The structure tensor's doubled angle, from differences that share one centre.
    tensor = np.stack([-2 * diagonal * anti, diagonal**2 - anti**2]).sum(axis=1)
    cosine, sine = blur(tensor, (0, COHERENCE, COHERENCE))
    strength = np.sqrt(np.sqrt(cosine**2 + sine**2))
    votes = strength**1.5 / (strength + 2 * strength.mean() + 1e-9) * weight[1:, 1:]
    degrees = np.rint(np.arctan2(sine, cosine) * (90 / np.pi)).astype(np.intp) % 90
    counts = np.bincount(degrees.ravel(), votes.ravel(), minlength=90)
    peak = int(blur(np.tile(counts, 3), ANGLE_SMOOTHING)[90:180].argmax())
    return float(np.radians((peak + 45) % 90 - 45))


def wall_strength(values: Floats) -> Floats:
    """Rate from 0 to 1, as (ndim, ...), the wall between each cell and its next along each axis."""
    ndim = values.ndim - 1
    strength = np.zeros((ndim, *values.shape[1:]), np.float32)
    for axis in range(ndim):
        along = [0.0] + [0.0 if other == axis else ALONG_WALL for other in range(ndim)]
        steps = blur(np.diff(values, axis=axis + 1), along)
        size = np.sqrt(np.einsum("c...,c...->...", steps, steps))
        usual = (1 - LOCAL_SHARE) * size.mean() + LOCAL_SHARE * blur(size, LOCAL_REACH)
        lines = size.swapaxes(0, axis)
        lines[1:-1] -= THINNING / 2 * (lines[:-2] + lines[2:])
        ratio = (np.maximum(size, 0) / (HALF_STRENGTH * usual + 1e-2)) ** 2
        strength[axis].swapaxes(0, axis)[:-1] = (ratio / (1 + ratio)).swapaxes(0, axis)
    return strength


def steepness(values: Floats, valid: NDArray[np.bool_]) -> tuple[Floats, float]:
    """The squared slope of (C, rows, cols) `values` in any direction, and its median."""
    smooth = blur(values, (0, 1.0, 1.0))
    squares = np.full(values.shape[1:], 1e-4, np.float32)
    squares[1:-1] += ((smooth[:, 2:] - smooth[:, :-2]) ** 2).sum(axis=0)
    squares[:, 1:-1] += ((smooth[..., 2:] - smooth[..., :-2]) ** 2).sum(axis=0)
    typical = np.sort(squares[valid][::7] if valid.any() else squares.ravel())
    return squares, float(typical[len(typical) // 2])
