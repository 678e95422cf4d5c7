"""Pose: position and stretch from moments, orientations to try, and their refinement."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .fields import Floats, Matrix, affine, lattice, slopes

# Degrees between the orientations tried, in 2-D and 3-D. Registration closes the gaps.
TURN_STEP = {2: 10.0, 3: 24.0}
# Holds back the directions of pose that a shape leaves open, such as the rotation of a disc.
REGISTRATION_DAMPING = 0.05


@dataclass(frozen=True)
class Freedom:
    """How far a shape may turn, and along which axes it may be mirrored."""

    ndim: int
    degrees: float
    mirrors: tuple[int, ...]

    @functools.cached_property
    def turns(self) -> Matrix:
        """Orthogonal matrices (M, ndim, ndim) that cover this freedom; the identity is first."""
        return self._every(TURN_STEP[self.ndim])

    @functools.cached_property
    def sparse_turns(self) -> Matrix:
        """Fewer of them, for a search that only has to come near."""
        return self._every(2 * TURN_STEP[self.ndim])

    def _every(self, step: float) -> Matrix:
        rotations = _rotations(self.ndim, self.degrees, step)
        # With every rotation allowed, one mirror gives all the others.
        axes = self.mirrors[:1] if self.degrees >= 180 else self.mirrors
        return np.concatenate([rotations, *(rotations @ flip(self.ndim, axis) for axis in axes)])


def flip(ndim: int, axis: int) -> Matrix:
    """The reflection along one axis."""
    return np.diag(np.where(np.arange(ndim) == axis, -1.0, 1.0))


def rotation(vectors: NDArray) -> Matrix:
    """Rotation matrices from angles (..., 1), or rotation vectors (..., 3), in degrees."""
    radians = np.radians(vectors)
    angle = np.linalg.norm(radians, axis=-1)[..., None, None]
    if radians.shape[-1] == 1:
        cross = radians[..., None] * np.array([[0.0, -1.0], [1.0, 0.0]])
    else:
        cross = np.cross(np.eye(3), radians[..., None, :])
    sine, versine = np.sinc(angle / np.pi), np.sinc(angle / (2 * np.pi)) ** 2 / 2
    return np.eye(cross.shape[-1]) + sine * cross + versine * cross @ cross


def degrees_of(rotations: Matrix) -> NDArray[np.float64]:
    """The unsigned angle of each rotation."""
    cosine = (np.trace(rotations, axis1=-2, axis2=-1) - rotations.shape[-1] + 2) / 2
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))


def _rotations(ndim: int, degrees: float, step: float) -> Matrix:
    reach = round(degrees / step)
    ticks = np.array(list(itertools.product(range(-reach, reach + 1), repeat=2 * ndim - 3)))
    sizes = np.linalg.norm(ticks, axis=1)
    return rotation(step * ticks[np.argsort(sizes, kind="stable")[: np.sum(sizes <= reach)]])


def symmetric_function(matrices: Matrix, function: np.ufunc) -> Matrix:
    """Apply a function to the eigenvalues of symmetric matrices."""
    values, vectors = np.linalg.eigh(matrices)
    return (vectors * function(values)[..., None, :]) @ vectors.swapaxes(-1, -2)


def moments(field: Floats, step: NDArray) -> tuple[NDArray[np.float64], Matrix]:
    """Find a region's centroid, as an index, and the square root of its physical covariance."""
    points = lattice(field.shape)
    sums = ((points * (field.ravel() + np.float32(1e-9))) @ points.T).astype(np.float64)
    centre = sums[:-1, -1] / sums[-1, -1]
    covariance = sums[:-1, :-1] / sums[-1, -1] - np.outer(centre, centre) + np.eye(field.ndim) / 12
    return centre, symmetric_function(covariance * np.outer(step, step), np.sqrt)


def placements(linear: Matrix, centre: NDArray, step: NDArray) -> Matrix:
    """Turn physical linear maps (M, ndim, ndim) about `centre` into maps onto a grid's indices."""
    matrices = np.repeat(affine(np.ones(len(centre)), centre)[None], len(linear), axis=0)
    matrices[:, :-1, :-1] = linear / step[:, None]
    return matrices


def registration_step(moving: Floats, template: Floats, points: Floats) -> Matrix:
    """One Gauss-Newton step: the affine change of `points` that brings `moving` onto `template`.

    `points` (ndim + 1, pixels) are the homogeneous coordinates of both, in steps of one pixel
    about the shape's centre.
    """
    ndim = template.ndim
    gradient = slopes((moving + template) / 2).reshape(ndim, 1, -1)
    jacobian = (gradient * points).reshape(ndim * (ndim + 1), -1)
    normal = (jacobian @ jacobian.T).astype(np.float64)
    normal += np.diag(REGISTRATION_DAMPING * normal.diagonal() + 1e-3)
    change = np.eye(ndim + 1)
    change[:-1] += np.linalg.solve(normal, jacobian @ (template - moving).ravel()).reshape(ndim, -1)
    return change
