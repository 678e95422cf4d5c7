"""A square root of the l1 Laplacian plus its border term, with no sparse factorisation.

Counting a pixel's faces on the border makes that matrix a Kronecker sum of tridiagonal ones.
In the eigenbasis of all axes but the longest it falls apart into independent tridiagonal
systems, whose Cholesky factors are bidiagonal.
"""

import functools
from collections.abc import Callable

import numpy as np
from scipy.linalg import eigh_tridiagonal

from .._jit import kernel

Change = Callable[[np.ndarray], np.ndarray]

FOLD_FROM = 300  # On a shorter axis, folding costs more than the products that it saves.


class SeparableRoot:
    """The matrix R with ``R.T @ R == L1 + gamma * I_b`` on a 2-D or 3-D grid."""

    def __init__(self, shape: tuple[int, ...], gamma: float) -> None:
        self._shape = shape
        self._longest = int(np.argmax(shape))
        self._swapped = np.broadcast_to(0, shape).swapaxes(0, self._longest).shape
        self._axes = [_axis_modes(size, gamma) for size in self._swapped[1:]]
        shifts = functools.reduce(np.add.outer, [axis.spectrum for axis in self._axes]).ravel()
        self._inverse_pivots = _inverse_pivots(_diagonal(max(shape), gamma), shifts)

    def solve(self, vector: np.ndarray) -> np.ndarray:
        """``inv(R) @ vector``, flat float32."""
        modes = _substitute(self._inverse_pivots, vector.reshape(self._swapped[0], -1), True)
        pixels = self._transform(modes, [axis.to_pixels for axis in self._axes])
        return pixels.reshape(self._swapped).swapaxes(0, self._longest).ravel()

    def solve_transposed(self, vector: np.ndarray) -> np.ndarray:
        """``inv(R.T) @ vector``, flat float32."""
        pixels = vector.reshape(self._shape).swapaxes(0, self._longest)
        modes = self._transform(pixels, [axis.to_modes for axis in self._axes])
        return _substitute(self._inverse_pivots, modes.reshape(len(pixels), -1), False).ravel()

    def _transform(self, array: np.ndarray, changes: list[Change]) -> np.ndarray:
        array = changes[-1](array.reshape(-1, self._swapped[-1]))
        if len(changes) == 1:
            return array
        return np.ascontiguousarray(changes[0](array.reshape(self._swapped).mT).mT)


class Modes:
    """The eigenbasis of one axis, applied along the last axis of an array."""

    def __init__(self, spectrum: np.ndarray, basis: np.ndarray) -> None:
        self.spectrum, self._basis = spectrum, np.ascontiguousarray(basis, np.float32)

    def to_modes(self, pixels: np.ndarray) -> np.ndarray:
        return pixels @ self._basis

    def to_pixels(self, modes: np.ndarray) -> np.ndarray:
        return modes @ self._basis.T


class FoldedModes:
    """The same at half the cost, for modes that are each `even` or odd about the middle."""

    def __init__(self, spectrum: np.ndarray, basis: np.ndarray, even: np.ndarray) -> None:
        self.spectrum = np.concatenate([spectrum[even], spectrum[~even]])
        self._half, self._has_middle = (len(basis) + 1) // 2, len(basis) % 2
        self._even, self._odd = (
            np.ascontiguousarray(basis[: self._half, kind], np.float32) for kind in (even, ~even)
        )

    def to_modes(self, pixels: np.ndarray) -> np.ndarray:
        front, back = pixels[..., : self._half], pixels[..., : -self._half - 1 : -1]
        sums = front + back
        if self._has_middle:
            sums[..., -1] /= 2
        return np.concatenate([sums @ self._even, (front - back) @ self._odd], axis=-1)

    def to_pixels(self, modes: np.ndarray) -> np.ndarray:
        even, odd = modes[..., : self._half] @ self._even.T, modes[..., self._half :] @ self._odd.T
        pixels = np.empty(modes.shape, np.float32)
        np.add(even, odd, out=pixels[..., : self._half])
        np.subtract(even, odd, out=pixels[..., : -self._half - 1 : -1])
        return pixels


def border_faces(shape: tuple[int, ...]) -> np.ndarray:
    """How many faces each pixel has on the border of the grid: the diagonal of I_b."""
    return functools.reduce(np.add.outer, map(_ends, shape)).astype(np.float32)


def _ends(size: int) -> np.ndarray:
    return np.bincount([0, size - 1], minlength=size)


def _diagonal(size: int, gamma: float) -> np.ndarray:
    return 2.0 + (gamma - 1.0) * _ends(size)


@functools.lru_cache(maxsize=8)
def _axis_modes(size: int, gamma: float) -> Modes | FoldedModes:
    spectrum, basis = eigh_tridiagonal(_diagonal(size, gamma), -np.ones(size - 1))
    parity = (basis * basis[::-1]).sum(axis=0)
    # A large gamma gives each end a mode of the same eigenvalue, and those two come mixed.
    if size >= FOLD_FROM and np.allclose(np.abs(parity), 1, rtol=0, atol=1e-10):
        return FoldedModes(spectrum, basis, parity > 0)
    return Modes(spectrum, basis)


def _inverse_pivots(diagonal: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    squares = diagonal[:, None] + shifts
    for row in range(1, len(squares)):
        squares[row] -= 1 / squares[row - 1]
    return (1 / np.sqrt(squares)).astype(np.float32)


@kernel(fastmath=True)
def _substitute(inverse_pivots: np.ndarray, right: np.ndarray, backward: bool) -> np.ndarray:
    """Solve every column's bidiagonal system, from the last row or from the first."""
    rows, columns = right.shape
    solution = np.empty((rows, columns), np.float32)
    carried = np.zeros(columns, np.float32)
    for step in range(rows):
        row = rows - 1 - step if backward else step
        inverse, given, solved = inverse_pivots[row], right[row], solution[row]
        if backward:
            for i in range(columns):
                carried[i] = (given[i] + inverse[i] * carried[i]) * inverse[i]
                solved[i] = carried[i]
        else:
            for i in range(columns):
                solved[i] = (given[i] + carried[i]) * inverse[i]
                carried[i] = solved[i] * inverse[i]
    return solution
