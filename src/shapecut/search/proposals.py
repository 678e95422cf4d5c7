"""Rough regions from the Opposing Metrics eigenvectors of a coarse image."""

import functools
import itertools

import numpy as np
from scipy import ndimage

from ..opposing.metric import Metric, largest_steps
from ..opposing.ratio import OpposingRatio
from ..opposing.stencil import crofton_stencil

BETA = 0.7
GAMMA = 1.0  # The border costs as much as any other cut, so that half the image is no object.
RADIUS = {2: 2, 3: 1}
TYPICAL_STEP = 0.85  # Steps saturate at this quantile, so that one highlight cannot mute the rest.
FLAT = 0.02  # But at no less than this share of the largest, for a noiseless image.
THINNEST = 4  # Cells; a thinner grid holds no object.
VECTORS = 6
STEPS = 32  # Lanczos steps. A proposal only has to be near, so the later vectors stay rough.
AREA_BANDS = (0.004, 0.03, 0.15, 0.9)  # Shares of the image; each band gives its best threshold.
SAME = 0.7  # Regions with this IoU would lead to the same object.

_ratio = functools.lru_cache(maxsize=4)(OpposingRatio)


def propose(colours: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Distinct connected regions of `colours` (channels, *shape) as masks, lowest ratio first."""
    shape = known.shape
    if min(shape) < THINNEST or (l2 := _edge_metric(colours, known)) is None:
        return np.zeros((0, *shape), bool)
    ratio = _ratio(shape, GAMMA)
    _, vectors = ratio.eigenvectors(l2, VECTORS, tolerance=0, max_steps=STEPS)
    limits = np.unique((np.array(AREA_BANDS) * known.size).astype(int))
    picks = [
        (sweep, low + int(sweep.ratios[low:high].argmin()))
        for vector in vectors
        for sweep in ratio.sweeps(l2, vector)
        for low, high in itertools.pairwise(limits)
    ]
    picks.sort(key=lambda pick: pick[0].ratios[pick[1]])
    regions = np.array([sweep.region(index, shape) for sweep, index in picks])
    return _distinct(_pieces(regions, [sweep.order[0] for sweep, _ in picks]), limits[0])


def _edge_metric(colours: np.ndarray, known: np.ndarray) -> Metric | None:
    """The Euclidean graph, longer where it crosses a step; None if the image is flat."""
    stencil = crofton_stencil(known.ndim, RADIUS[known.ndim])
    steps = largest_steps(colours, known, stencil)
    if not (largest := steps.max()):
        return None
    sample = steps.ravel()[::7]
    rank = int(TYPICAL_STEP * sample.size)
    typical = np.partition(sample, rank)[rank] + FLAT * largest
    return Metric(known.shape, stencil, np.exp(2 * BETA * steps / (steps + typical)))


def _pieces(regions: np.ndarray, peaks: list[int]) -> np.ndarray:
    """Of each region, the connected piece that holds its peak, a flat index."""
    within = np.zeros((3,) * regions.ndim, bool)
    within[1] = ndimage.generate_binary_structure(regions.ndim - 1, 1)
    parts = ndimage.label(regions, within)[0].reshape(len(regions), -1)
    return (parts == parts[range(len(parts)), peaks, None]).reshape(regions.shape)


def _distinct(masks: np.ndarray, least: int) -> np.ndarray:
    flat = masks.reshape(len(masks), -1).astype(np.float32)
    shared = flat @ flat.T
    areas = shared.diagonal()
    same = (shared > SAME * (areas + areas[:, None] - shared)).tolist()
    kept: list[int] = []
    for index in np.flatnonzero(areas >= least).tolist():
        if not any(same[index][other] for other in kept):
            kept.append(index)
    return masks[kept]
