"""`classic.opposing_metrics`, image to mask, against the paper's pipeline on SciPy."""

import numpy as np
from PIL import Image
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from shapecut.classic import opposing_metrics
from shapecut.classic.opposing import TOLERANCE
from shapecut.grid.neighbours import edge_ends
from shapecut.metrics import iou
from shapecut.opposing.stencil import crofton_stencil, l1_stencil
from shapecut.samples.rectilinear import four_shapes

from ..harness import Row, each_timed, timed

PEER = "SciPy splu + eigsh"
REPEATS = {100: 10, 256: 3, 512: 1, 1024: 1}


def run(options):
    for side, repeats in list(REPEATS.items())[: 1 if options.limit else None]:
        image = np.array(Image.fromarray(four_shapes().image).resize((side, side), Image.BOX))
        (found, *_), ours = each_timed(opposing_metrics, [image] * repeats)
        runs = [timed(sparse_pipeline, image) for _ in range(repeats)]
        (value, mask), theirs = runs[0][0], np.median([time for _, time in runs])
        task = f"{side} x {side}"
        yield Row(task, "ms", ours, PEER, theirs, times_better=10)
        difference = 1e6 * abs(found[0].eigenvalue / value - 1)
        yield Row(
            f"{task}, eigenvalue's difference from the peer's", "ppm", difference, at_most=100
        )
        yield Row(f"{task}, agreement with the peer's mask", "IoU", iou(found[0].mask, mask))


def sparse_pipeline(image, beta=1.0, gamma=0.01, radius=3):
    """Section 2.5 with assembled matrices, a fill-reducing ordering and our own tolerance."""
    l1_edges = _edges(image, l1_stencil(2))[:3]
    *ends, weights, steps = _edges(image, crofton_stencil(2, radius))
    l2_edges = (*ends, weights * np.exp(beta * steps / steps.max()))
    l1, l2 = _laplacian(image.size, *l1_edges), _laplacian(image.size, *l2_edges)
    border = gamma * (4 - l1.diagonal())
    l1 = (l1 + sparse.diags_array(border)).tocsc()
    inverse = LinearOperator(l1.shape, splu(l1, permc_spec="MMD_AT_PLUS_A").solve, dtype=float)
    start = np.random.default_rng(0).normal(size=image.size)
    (value,), vectors = eigsh(l2, 1, l1, Minv=inverse, which="LA", v0=start, tol=TOLERANCE)
    order = np.argsort(vectors[:, 0])
    ranks = np.argsort(order)
    below = np.cumsum(border[order])[:-1]
    ratios = (_cuts(ranks, *l1_edges) + np.array([below, border.sum() - below])) / _cuts(
        ranks, *l2_edges
    )
    side, threshold = np.unravel_index(ratios.argmin(), ratios.shape)
    return 1 / value, ((ranks > threshold) == side).reshape(image.shape)


def _edges(image, stencil):
    """Each edge's two pixels, its geometric weight and the largest step along it."""
    index, flat = np.arange(image.size).reshape(image.shape), image.ravel().astype(float)
    families = []
    for offset, weight in stencil.items():
        first, second = (index[window].ravel() for window in edge_ends(offset, image.shape))
        line = np.rint(np.linspace(0, offset, max(map(abs, offset)) + 1)).astype(int)
        values = flat[first + (line @ [image.shape[1], 1])[:, None]]
        steps = np.abs(np.diff(values, axis=0)).max(axis=0)
        families.append((first, second, np.full(len(first), weight), steps))
    return [np.concatenate(part) for part in zip(*families, strict=True)]


def _laplacian(size, first, second, weights):
    upper = sparse.csr_array((weights, (first, second)), shape=(size, size))
    both = upper + upper.T
    return sparse.diags_array(both.sum(axis=1)) - both


def _cuts(ranks, first, second, weights):
    ends = ranks[first], ranks[second]
    opened, closed = (np.bincount(f(*ends), weights, len(ranks)) for f in (np.minimum, np.maximum))
    return np.cumsum(opened - closed)[:-1]
