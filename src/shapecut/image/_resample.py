"""Resampling kernels. They see every grid as 3-D; a 2-D one is a single plane."""

import numpy as np
from numpy import uint64 as index
from numpy.typing import NDArray

from .._jit import kernel

Floats = NDArray[np.float32]


@kernel(fastmath=True)
def block_means(pixels: Floats, factors: NDArray[np.int64]) -> Floats:
    """Average (Z, Y, X, C) `pixels` over blocks into (C, z, y, x), passing over NaN."""
    depth, height, width, channels = pixels.shape
    planes, rows, cols = -(-depth // factors[0]), -(-height // factors[1]), -(-width // factors[2])
    means = np.empty((channels, planes, rows, cols), np.float32)
    lines = pixels.reshape(depth, height, width * channels)
    sums, counts = np.empty(width * channels, np.float32), np.empty(width * channels, np.float32)
    for plane in range(planes):
        for row in range(rows):
            for at in range(sums.size):
                sums[at] = counts[at] = 0
            for z in range(plane * factors[0], min((plane + 1) * factors[0], depth)):
                for y in range(row * factors[1], min((row + 1) * factors[1], height)):
                    for at in range(sums.size):
                        value = lines[index(z), index(y), at]
                        sums[at] += value if value == value else np.float32(0)
                        counts[at] += np.float32(value == value)
            for channel in range(channels):
                for col in range(cols):
                    total = count = np.float32(0)
                    for x in range(col * factors[2], min((col + 1) * factors[2], width)):
                        total += sums[index(x * channels + channel)]
                        count += counts[index(x * channels + channel)]
                    means[channel, plane, row, col] = total / count
    return means


@kernel(fastmath=True, inline=True, borrows=True)
def _straddle(position: float, size: int) -> tuple[np.uint64, np.uint64, np.float32]:
    """The samples on each side of a position, and the second one's share."""
    clamped = min(max(position, 0.0), size - 1.0)
    below = int(clamped)
    return index(below), index(min(below + 1, size - 1)), np.float32(clamped - below)


@kernel(fastmath=True, borrows=True)
def _warp_one(source: Floats, affine: NDArray[np.float64], target: Floats) -> None:
    """Fill (C, z, y, x) `target` from `source` at ``affine @ (z, y, x, 1)``, edges repeated."""
    channels, depth, height, width = source.shape
    for plane in range(target.shape[1]):
        for row in range(target.shape[2]):
            z_start = affine[0, 0] * plane + affine[0, 1] * row + affine[0, 3]
            y_start = affine[1, 0] * plane + affine[1, 1] * row + affine[1, 3]
            x_start = affine[2, 0] * plane + affine[2, 1] * row + affine[2, 3]
            for col in range(target.shape[3]):
                z0, z1, dz = _straddle(z_start + affine[0, 2] * col, depth)
                y0, y1, dy = _straddle(y_start + affine[1, 2] * col, height)
                x0, x1, dx = _straddle(x_start + affine[2, 2] * col, width)
                for channel in range(channels):
                    value = _in_plane(source, channel, z0, y0, y1, dy, x0, x1, dx)
                    if dz > 0:
                        above = _in_plane(source, channel, z1, y0, y1, dy, x0, x1, dx)
                        value += dz * (above - value)
                    target[channel, plane, row, col] = value


@kernel(borrows=True)
def warp(source: Floats, affines: NDArray[np.float64], targets: Floats) -> None:
    for at in range(len(affines)):
        _warp_one(source, affines[at], targets[at])


@kernel(fastmath=True, inline=True, borrows=True)
def _in_plane(
    source: Floats,
    channel: int,
    z: np.uint64,
    y0: np.uint64,
    y1: np.uint64,
    dy: np.float32,
    x0: np.uint64,
    x1: np.uint64,
    dx: np.float32,
) -> np.float32:
    top, bottom = source[channel, z, y0, x0], source[channel, z, y1, x0]
    top += dx * (source[channel, z, y0, x1] - top)
    bottom += dx * (source[channel, z, y1, x1] - bottom)
    return top + dy * (bottom - top)
