"""The ratio of the two perimeters: its relaxation to eigenvectors, and the sweep back to masks."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh_tridiagonal

from .metric import Metric
from .separable import SeparableRoot, border_faces
from .stencil import l1_stencil

CHECK_EVERY = 4  # Lanczos steps between convergence checks, which cost about one step each.
BREAKDOWN = 1e-5  # A new direction this much shorter than the last product is rounding error.
MAX_PIXELS = 2**24  # The sweep holds ranks in float32, which is exact up to here.


class Sweep(NamedTuple):
    """Nested regions: the k-th is ``order[: k + 1]``, flat indices, and has ``ratios[k]``."""

    order: np.ndarray
    ratios: np.ndarray

    def region(self, index: int, shape: tuple[int, ...]) -> np.ndarray:
        """The `index`-th region as a mask."""
        mask = np.zeros(self.order.size, bool)
        mask[self.order[: index + 1]] = True
        return mask.reshape(shape)


class OpposingRatio:
    """The objective ``x.T (L1 + gamma I_b) x / x.T L2 x`` on one grid, for any L2."""

    def __init__(self, shape: tuple[int, ...], gamma: float) -> None:
        self.shape = shape
        self._root = SeparableRoot(shape, gamma)
        self._l1 = Metric(shape, l1_stencil(len(shape)))
        self._border = gamma * border_faces(shape).ravel()
        self._start = np.random.default_rng(0).standard_normal(math.prod(shape), np.float32)

    def eigenvectors(
        self, l2: Metric, count: int, *, tolerance: float, max_steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `count` smallest generalized eigenvalues, ascending, and their flat vectors.

        Lanczos runs on ``inv(R.T) L2 inv(R)`` until every residual is within `tolerance` of its
        eigenvalue, or for `max_steps`.
        """
        basis = np.empty((max_steps, self._start.size), np.float32)  # Unused rows stay unmapped.
        diagonal, lengths = np.zeros(max_steps), np.zeros(max_steps)
        vector, length = self._start, math.sqrt(self._start @ self._start)
        for step in range(max_steps):
            np.divide(vector, length, out=basis[step])
            vector = self._root.solve_transposed(l2.laplacian(self._root.solve(basis[step])))
            # The leading vector converges before the basis loses its orthogonality.
            recent = basis[max(step - 1, 0) : step + 1]
            overlaps = recent @ vector
            vector -= overlaps @ recent
            if count > 1:
                vector -= (basis[: step + 1] @ vector) @ basis[: step + 1]
            diagonal[step] = overlaps[-1]
            lengths[step] = length = math.sqrt(vector @ vector)
            last = step == max_steps - 1 or length <= BREAKDOWN * diagonal[step]
            if last or (tolerance and step % CHECK_EVERY == CHECK_EVERY - 1):
                values, mixes = eigh_tridiagonal(
                    diagonal[: step + 1], lengths[:step], check_finite=False
                )
                values, mixes = values[::-1][:count], mixes[:, ::-1][:, :count]
                if last or (length * np.abs(mixes[-1]) <= tolerance * values).all():
                    break
        vectors = mixes.T.astype(np.float32) @ basis[: step + 1]
        return 1 / values, np.array([self._root.solve(vector) for vector in vectors])

    def sweeps(self, l2: Metric, vector: np.ndarray) -> tuple[Sweep, Sweep]:
        """The objective at every threshold of `vector`: of what lies below it, and above it."""
        order = np.argsort(vector)
        ranks = np.empty(order.size, np.float32)
        ranks[order] = np.arange(order.size, 0, -1, dtype=np.float32)
        l1_cuts, l2_cuts, borders = (
            np.cumsum(growth[order[:-1]], dtype=np.float64)
            for growth in (self._l1.growth(ranks), l2.growth(ranks), self._border)
        )
        others = borders[-1] + self._border[order[-1]] - borders
        # With a decay of zero a cut can be free, and rounding can then leave it negative.
        l2_cuts = np.maximum(l2_cuts, np.finfo(np.float32).tiny)
        below, above = (l1_cuts + borders) / l2_cuts, (l1_cuts + others) / l2_cuts
        return Sweep(order, below), Sweep(order[::-1], above[::-1])
