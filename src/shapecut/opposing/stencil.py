"""The edge families of the l1 and Euclidean graphs, and their geometric weights."""

import functools
import itertools
import math

import numpy as np

from ..grid.neighbours import Offset, forward_offsets

Stencil = dict[Offset, float]


def l1_stencil(ndim: int) -> Stencil:
    """Unit edges along each axis: a cut counts pixel faces, which is the l1 perimeter."""
    return dict.fromkeys(forward_offsets(ndim, diagonals=False), 1.0)


@functools.cache
def crofton_stencil(ndim: int, radius: int) -> Stencil:
    """Cauchy-Crofton edges: a cut approaches the Euclidean perimeter, or area in 3-D.

    One offset stands for each direction, the shortest, out to a squared length of
    ``radius**2 + 1``. Its weight is the share of all directions that lie nearest to it.
    """
    offsets = [
        offset
        for offset in itertools.product(range(-radius, radius + 1), repeat=ndim)
        if offset > (0,) * ndim
        and math.gcd(*offset) == 1
        and sum(step * step for step in offset) <= radius**2 + 1
    ]
    lengths = np.linalg.norm(offsets, axis=1)
    directions = np.array(offsets) / lengths[:, None]
    shares = _angles(directions) / 2 if ndim == 2 else _solid_angles(directions) / np.pi
    return dict(zip(offsets, (shares / lengths).tolist(), strict=True))


def _angles(directions: np.ndarray) -> np.ndarray:
    angles = np.arctan2(*directions.T)
    order = np.argsort(angles)
    gaps = np.diff(angles[order], append=angles[order[0]] + np.pi)
    return ((gaps + np.roll(gaps, 1)) / 2)[np.argsort(order)]


def _solid_angles(directions: np.ndarray) -> np.ndarray:
    from scipy.spatial import SphericalVoronoi

    cells = SphericalVoronoi(np.concatenate([directions, -directions]))
    return cells.calculate_areas()[: len(directions)]


@functools.cache
def line_steps(offset: Offset) -> list[tuple[Offset, Offset]]:
    """The moves between successive pixels along `offset`, each as (start, forward unit step)."""
    count = max(map(abs, offset))
    pixels = np.rint(np.outer(np.arange(count + 1), offset) / count).astype(int).tolist()
    pairs = (sorted(pair) for pair in itertools.pairwise(pixels))
    return [(tuple(start), tuple(np.subtract(end, start).tolist())) for start, end in pairs]
