"""Pictures of a shape space: its mean, and local means along its kernel principal components."""

from typing import TYPE_CHECKING

import numpy as np

from ..plot import COLOURS, new_figure
from .fields import Floats, affine, spanning, warp
from .kernel_pca import mean_pair_distance, squared_distances
from .space import ShapeSpace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIDE = {2: 96, 3: 48}
QUANTILES = (0.05, 0.3, 0.7, 0.95)
BANDWIDTH = 0.35  # In standard deviations of a component: which shapes stand for a point on it.


def in_proportion(space: ShapeSpace, fields: Floats) -> Floats:
    """Undo the normalising of (labels, *grid) `fields`, by the shapes' mean stretch."""
    sizes = np.linalg.det(space.stretches) ** (1 / space.ndim)
    stretch = (space.stretches / sizes[:, None, None]).mean(0)
    half = np.abs(stretch) @ space.reach[1]
    shape = tuple(np.ceil(SIDE[space.ndim] * half / half.max()).astype(int).tolist())
    to_grid = np.linalg.inv(affine(stretch) @ space.cells(space.grid))
    return warp(fields, to_grid @ spanning(-half, half, shape), shape)


def components(space: ShapeSpace, count: int) -> Floats:
    """Each shape's score on the leading kernel principal components, with unit variance."""
    rows = space.shapes.reshape(len(space.shapes), -1)
    among = squared_distances(rows, rows)
    centring = np.eye(len(rows)) - 1 / len(rows)
    gram = np.exp(-among / (2 * mean_pair_distance(among) + 1e-3))
    values, vectors = np.linalg.eigh(centring @ gram @ centring)
    return vectors.T[values > 1e-3][::-1][:count] * np.sqrt(len(rows))


def plot_modes(space: ShapeSpace, count: int) -> "Figure":
    """One row for each mode, with the mean in the middle."""
    scores, middle = components(space, count), len(QUANTILES) // 2
    figure, axes = new_figure(max(len(scores), 1), len(QUANTILES) + 1 if len(scores) else 1)
    rows = [[np.ones(len(space.shapes))] for _ in axes]
    for row, score in zip(rows, scores, strict=False):
        at = np.quantile(score, QUANTILES, method="nearest")
        near = list(np.exp(-0.5 * ((score - at[:, None]) / BANDWIDTH) ** 2))
        row[:] = [*near[:middle], *row, *near[middle:]]
    for mode, (row, panels) in enumerate(zip(rows, axes, strict=True), 1):
        for place, (weights, panel) in enumerate(zip(row, panels, strict=True)):
            shape = in_proportion(space, np.tensordot(weights / weights.sum(), space.shapes, 1))
            panel.imshow(_coloured(shape.max(1) if space.ndim == 3 else shape))
            sign = np.sign(place - len(row) // 2)
            panel.set_title(f"mode {mode} {'+' if sign > 0 else '-'}" if sign else "mean")
    return figure


def _coloured(shape: Floats) -> Floats:
    colours = np.resize(np.array(COLOURS) / 255, (len(shape), 3))
    return np.tensordot(shape, colours, (0, 0)).clip(0, 1)
