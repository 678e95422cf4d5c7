"""A square root of the l1 Laplacian plus its border term, with no sparse factorisation.

Counting a pixel's faces on the border makes that matrix a Kronecker sum of tridiagonal ones.
In the eigenbasis of all axes but the longest it falls apart into independent tridiagonal
systems, whose Cholesky factors are bidiagonal.
"""

import functools

import numpy as np
from scipy.linalg import eigh_tridiagonal

from .._jit import kernel


class SeparableRoot:
    """The matrix R with ``R.T @ R == L1 + gamma * I_b`` on a 2-D or 3-D grid."""

    def __init__(self, shape: tuple[int, ...], gamma: float) -> None:
        self._shape = shape
        self._longest = int(np.argmax(shape))
        self._swapped = np.broadcast_to(0, shape).swapaxes(0, self._longest).shape
        modes = [_axis_modes(size, gamma) for size in self._swapped[1:]]
        self._bases = [basis for _, basis in modes]
        shifts = functools.reduce(np.add.outer, [spectrum for spectrum, _ in modes]).ravel()
        self._inverse_pivots = _inverse_pivots(_diagonal(max(shape), gamma), shifts)

    def solve(self, vector: np.ndarray) -> np.ndarray:
        """``inv(R) @ vector``, flat float32."""
        modes = _substitute(self._inverse_pivots, vector.reshape(self._swapped[0], -1), True)
        pixels = self._transform(modes, [basis.T for basis in self._bases])
        return pixels.reshape(self._swapped).swapaxes(0, self._longest).ravel()

    def solve_transposed(self, vector: np.ndarray) -> np.ndarray:
        """``inv(R.T) @ vector``, flat float32."""
        pixels = vector.reshape(self._shape).swapaxes(0, self._longest)
        modes = self._transform(pixels, self._bases).reshape(self._swapped[0], -1)
        return _substitute(self._inverse_pivots, modes, False).ravel()

    def _transform(self, array: np.ndarray, bases: list[np.ndarray]) -> np.ndarray:
        array = array.reshape(-1, self._swapped[-1]) @ bases[-1]
        return array if len(bases) == 1 else bases[0].T @ array.reshape(self._swapped)


def border_faces(shape: tuple[int, ...]) -> np.ndarray:
    """How many faces each pixel has on the border of the grid: the diagonal of I_b."""
    return functools.reduce(np.add.outer, map(_ends, shape)).astype(np.float32)


def _ends(size: int) -> np.ndarray:
    return np.bincount([0, size - 1], minlength=size)


def _diagonal(size: int, gamma: float) -> np.ndarray:
    return 2.0 + (gamma - 1.0) * _ends(size)


@functools.lru_cache(maxsize=8)
def _axis_modes(size: int, gamma: float) -> tuple[np.ndarray, np.ndarray]:
    spectrum, basis = eigh_tridiagonal(_diagonal(size, gamma), -np.ones(size - 1))
    return spectrum, np.ascontiguousarray(basis, np.float32)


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
