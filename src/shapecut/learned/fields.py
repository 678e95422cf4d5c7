"""Stacks of small float32 grids, shaped (count, *grid), and affine maps between grids."""

import functools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..image.frame import Frame
from . import _kernels

Floats = NDArray[np.float32]
Matrix = NDArray[np.float64]
Shape = tuple[int, ...]


@functools.lru_cache(maxsize=32)
def lattice(shape: Shape) -> Floats:
    """Every index of a grid in homogeneous coordinates, (ndim + 1, pixels). Read-only."""
    points = np.ones((len(shape) + 1, math.prod(shape)), np.float32)
    points[:-1] = np.indices(shape).reshape(len(shape), -1)
    points.flags.writeable = False
    return points


def affine(linear: ArrayLike, offset: ArrayLike = 0.0) -> Matrix:
    """The homogeneous matrix of ``x -> linear @ x + offset``; a vector is a diagonal."""
    linear = np.asarray(linear, dtype=np.float64)
    matrix = np.eye(len(linear) + 1)
    matrix[:-1, :-1] = np.diag(linear) if linear.ndim == 1 else linear
    matrix[:-1, -1] = offset
    return matrix


def spanning(low: ArrayLike, high: ArrayLike, shape: Shape) -> Matrix:
    """Map a grid's indices to the centres of equal cells that fill the box from `low` to `high`."""
    step = (np.asarray(high) - np.asarray(low)) / shape
    return affine(step, low + step / 2)


def frame_of(matrix: Matrix, shape: Shape) -> Frame:
    """The working grid whose indices `matrix` maps to a picture's."""
    return Frame(matrix[:-1, -1], matrix[:-1, :-1], shape)


def read(fields: Floats, points: NDArray) -> Floats:
    """Interpolate each field at `points` (ndim, ...), giving (count, ...)."""
    flat = np.ascontiguousarray(points, dtype=np.float32).reshape(len(points), -1)
    out = np.empty((len(fields), flat.shape[1]), np.float32)
    for field, row in zip(np.ascontiguousarray(fields, dtype=np.float32), out, strict=True):
        _kernels.interpolate(field.reshape(-1, *field.shape[-2:]), flat, row)
    return out.reshape(len(fields), *points.shape[1:])


def warp(fields: Floats, matrix: NDArray, shape: Shape) -> Floats:
    """Resample onto a grid whose indices `matrix` maps into `fields`.

    Matrices (M, ndim + 1, ndim + 1) give (M, count, *shape).
    """
    points = matrix[..., :-1, :].astype(np.float32) @ lattice(shape)
    values = read(fields, points.swapaxes(0, -2)).swapaxes(0, -2)
    return values.reshape(*matrix.shape[:-2], len(fields), *shape)


def across(fields: Floats, normals: Floats, taps: Floats) -> Floats:
    """Read each field at the distances `taps` along every cell's normal, as one longer stack."""
    shape = fields.shape[1:]
    points = lattice(shape)[:-1, None] + taps[:, None] * normals.reshape(len(shape), 1, -1)
    return read(fields, points).reshape(-1, *shape)


def along_axes(fields: Floats, matrices: list[Floats]) -> Floats:
    """Apply one (new length, old length) matrix to each of the trailing axes."""
    for axis, matrix in enumerate(matrices[:-1], fields.ndim - len(matrices)):
        before, after = fields.shape[:axis], fields.shape[axis + 1 :]
        product = matrix @ fields.reshape(-1, fields.shape[axis], math.prod(after))
        fields = product.reshape(*before, len(matrix), *after)
    return (fields.reshape(-1, fields.shape[-1]) @ matrices[-1].T).reshape(*fields.shape[:-1], -1)


@functools.lru_cache(maxsize=512)
def _gaussian(old: int, new: int, sigma: float) -> Floats:
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    weights = np.exp(-0.5 * ((centres[:, None] - np.arange(old)) / sigma) ** 2)
    weights[weights < 1e-6] = 0  # Subnormal numbers would slow every product.
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def smooth(fields: Floats, sigma: float, shape: Shape | None = None) -> Floats:
    """Blur a stack, and optionally resize it. On small grids this beats a sliding filter."""
    sizes = zip(fields.shape[1:], shape or fields.shape[1:], strict=True)
    return along_axes(fields, [_gaussian(old, new, sigma) for old, new in sizes])


def resize(fields: Floats, shape: Shape) -> Floats:
    """Resize a stack smoothly, with no aliasing."""
    sizes = zip(fields.shape[1:], shape, strict=True)
    return along_axes(fields, [_gaussian(old, new, 0.45 * max(old / new, 1)) for old, new in sizes])


def slopes(field: Floats) -> Floats:
    """Central differences of one field along each axis, (ndim, *grid); zero on the border."""
    out = np.zeros((field.ndim, *field.shape), np.float32)
    for axis, slope in enumerate(out):
        along = field.swapaxes(0, axis)
        np.subtract(along[2:], along[:-2], out=slope.swapaxes(0, axis)[1:-1])
    out *= 0.5
    return out


def length(vectors: Floats) -> Floats:
    """The Euclidean norm over the first axis."""
    return np.sqrt(np.einsum("i...,i...->...", vectors, vectors))


def logit(probability: Floats, floor: float) -> Floats:
    """Log-odds, kept finite by a floor under both outcomes."""
    return np.log((probability + floor) / (1 + floor - probability))


def soft_iou(first: NDArray, second: NDArray) -> float:
    """Intersection over union of two probability maps."""
    return float(np.minimum(first, second).sum() / max(np.maximum(first, second).sum(), 1e-6))
