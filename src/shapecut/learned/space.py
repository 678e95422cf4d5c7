"""The space of learned shapes, and how it explains a soft mask."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .fields import Floats, Matrix, Shape, affine, lattice, resize, smooth, spanning, warp
from .kernel_pca import mean_pair_distance, preimage_weights, squared_distances
from .pose import Freedom, moments, placements, registration_step, symmetric_function

# Cells along each axis of the grid that holds a shape, of its thumbnail, and of its patches.
GRID = {2: 56, 3: 24}
THUMBNAIL = {2: 20, 3: 10}
PATCHES = {2: 7, 3: 3}
# Shapes beyond the nearest few get no weight to speak of; leaving them out keeps the cost flat.
NEIGHBOURS = 16
KERNEL_WIDTH = 0.5  # Of the paper's variance: sharper pre-images of varied shapes.
RIDGE = 0.05  # Stops the pre-image from extrapolating to follow a mask's errors.
PATCH_OVERLAP = 0.8  # In patches: how far each one's neighbours count in its distances.
REGISTRATION_STEPS = 2
# How far a log-stretch may stray from the mean: this factor on the training set's, plus this.
STRETCH_SLACK = (1.2, 0.25)


class Explanation(NamedTuple):
    """The learned shape nearest to a soft mask, on that mask's grid."""

    whole: Floats  # (labels, *grid): the pre-image.
    patchwise: Floats  # The same with weights of its own for each patch, which follows limbs.
    pose: Matrix  # From shape coordinates to the grid's indices.


@dataclass(frozen=True)
class ShapeSpace:
    """Aligned shapes. Shape coordinates give each one zero mean and unit covariance.

    Attributes
    ----------
    shapes : (N, labels, *grid) ndarray
        Each label's share of each cell.
    reach : (2, ndim) ndarray
        The grid's lower and upper corner in shape coordinates.
    stretches : (N, ndim, ndim) ndarray
        Symmetric maps from shape coordinates back to each mask's physical proportions.
    freedom : Freedom
    """

    shapes: Floats
    reach: Matrix
    stretches: Matrix
    freedom: Freedom

    @property
    def ndim(self) -> int:
        return self.shapes.ndim - 2

    @property
    def grid(self) -> Shape:
        return self.shapes.shape[2:]

    def cells(self, shape: Shape) -> Matrix:
        """Map the indices of a grid that fills `reach` to shape coordinates."""
        return spanning(self.reach[0], self.reach[1], shape)

    def points(self, index: int) -> Matrix:
        """The shape coordinates (ndim, count) of the cells that one shape fills."""
        union = self.shapes[index].sum(0).ravel()
        return self.cells(self.grid)[:-1] @ lattice(self.grid)[:, union >= 0.4 * union.max()]

    @functools.cached_property
    def sides(self) -> Matrix:
        """The physical sides of each shape's box, (N, ndim), in the aligned orientation."""
        cell = np.abs(self.stretches) @ self.cells(self.grid).diagonal()[:-1]
        spans = [
            np.ptp(stretch @ self.points(at), axis=1) for at, stretch in enumerate(self.stretches)
        ]
        return np.array(spans) + cell / 2

    def explain(self, belief: Floats, step: NDArray, without: int | None = None) -> Explanation:
        """Pose the shapes on `belief` (labels, *grid) and take its kernel-PCA pre-image.

        `step` is the grid's physical spacing. Training leaves a mask's own shape out by `without`.
        """
        others = np.flatnonzero(np.arange(len(self.shapes)) != without)
        others = others if len(others) else np.zeros(1, int)
        pose = self._rough_pose(belief, step, others)
        cells = self.cells(self.grid)
        query = warp(belief, pose @ cells, self.grid)
        template = self._preimage(query, self._nearest(query, others))
        pose = self._plausible(self._register(belief, template, pose), step)
        query = warp(belief, pose @ cells, self.grid)
        nearest = self._nearest(query, others)
        both = np.concatenate([self._preimage(query, nearest), self._patchwise(query, nearest)])
        posed = warp(both, np.linalg.inv(pose @ cells), belief.shape[1:])
        return Explanation(posed[: len(belief)], posed[len(belief) :], pose)

    def weights(self, among: Floats, to_query: Floats) -> Floats:
        """Weigh shapes, by their squared distances, into the pre-image of a query."""
        # The floor keeps a query within the kernel's reach when the shapes are all much alike.
        variance = np.maximum(KERNEL_WIDTH * mean_pair_distance(among), to_query.min(-1) / 2 + 1e-3)
        return preimage_weights(among, to_query, variance, RIDGE).astype(np.float32)

    @functools.cached_property
    def _rows(self) -> Floats:
        return self.shapes.reshape(len(self.shapes), -1)

    @functools.cached_property
    def _among(self) -> Floats:
        return squared_distances(self._rows, self._rows)

    @functools.cached_property
    def _thumbnails(self) -> Floats:
        small = resize(self.shapes.reshape(-1, *self.grid), (THUMBNAIL[self.ndim],) * self.ndim)
        return small.reshape(len(self.shapes), -1)

    @functools.cached_property
    def _proportions(self) -> tuple[Matrix, float]:
        """The mean log-stretch, size aside, and how far from it a pose may be."""
        logs = _without_size(symmetric_function(self.stretches, np.log))
        spread = np.linalg.norm(logs - logs.mean(0), axis=(1, 2)).max()
        return logs.mean(0), STRETCH_SLACK[0] * spread + STRETCH_SLACK[1]

    def _rough_pose(self, belief: Floats, step: NDArray, others: NDArray) -> Matrix:
        centre, root = moments(belief.sum(0) ** 2, step)  # Squaring mutes faint clutter.
        poses = placements(root @ self.freedom.turns, centre, step)
        if len(poses) == 1:
            return poses[0]
        shape = (THUMBNAIL[self.ndim],) * self.ndim
        views = warp(smooth(belief, 1.0), poses @ self.cells(shape), shape).reshape(len(poses), -1)
        return poses[squared_distances(views, self._thumbnails)[:, others].min(1).argmin()]

    def _register(self, belief: Floats, template: Floats, pose: Matrix) -> Matrix:
        shape = tuple(size // 2 for size in self.grid)
        cells = self.cells(shape)
        unit = affine(cells.diagonal()[:-1])
        points = (np.linalg.inv(unit) @ cells).astype(np.float32) @ lattice(shape)
        union, target = belief.sum(0, keepdims=True), resize(template, shape).sum(0)
        for _ in range(REGISTRATION_STEPS):
            moving = resize(warp(union, pose @ self.cells(self.grid), self.grid), shape)[0]
            pose = pose @ unit @ registration_step(moving, target, points) @ np.linalg.inv(unit)
        return pose

    def _plausible(self, pose: Matrix, step: NDArray) -> Matrix:
        """Bring a pose's proportions back to within those of the training set."""
        left, sizes, right = np.linalg.svd(step[:, None] * pose[:-1, :-1])
        log = right.T @ np.diag(np.log(sizes + 1e-12)) @ right
        mean, limit = self._proportions
        stray = _without_size(log) - mean
        distance = np.linalg.norm(stray)
        if distance <= limit:
            return pose
        stretch = symmetric_function(log - stray * (1 - limit / distance), np.exp)
        return affine(left @ right @ stretch / step[:, None], pose[:-1, -1])

    def _nearest(self, query: Floats, others: NDArray) -> NDArray:
        distances = squared_distances(query.reshape(1, -1), self._rows)[0, others]
        return others[np.argsort(distances, kind="stable")[:NEIGHBOURS]]

    def _preimage(self, query: Floats, nearest: NDArray) -> Floats:
        rows = self._rows[nearest]
        to_query = squared_distances(query.reshape(1, -1), rows)[0]
        weights = self.weights(self._among[np.ix_(nearest, nearest)], to_query)
        return np.clip(weights @ rows, 0, 1).reshape(query.shape)

    def _patchwise(self, query: Floats, nearest: NDArray) -> Floats:
        stack = np.concatenate([self.shapes[nearest], query[None]])
        count, patches = len(stack), (PATCHES[self.ndim],) * self.ndim
        split = [n for size in self.grid for n in (patches[0], size // patches[0])]
        order = (*range(2, 2 + len(split), 2), 0, 1, *range(3, 2 + len(split), 2))
        pieces = stack.reshape(count, len(query), *split).transpose(order)
        pieces = pieces.reshape(np.prod(patches), count, -1)
        apart = squared_distances(pieces, pieces).reshape(len(pieces), -1)
        shared = smooth(apart.T.reshape(-1, *patches), PATCH_OVERLAP)
        distances = shared.reshape(count, count, -1).transpose(2, 0, 1)
        weights = self.weights(distances[:, :-1, :-1], distances[:, -1, :-1])
        maps = resize(weights.T.reshape(-1, *patches), self.grid)
        return np.clip(np.einsum("n...,nk...->k...", maps, stack[:-1]), 0, 1)


def _without_size(logs: Matrix) -> Matrix:
    ndim = logs.shape[-1]
    return logs - np.trace(logs, axis1=-2, axis2=-1)[..., None, None] * np.eye(ndim) / ndim
