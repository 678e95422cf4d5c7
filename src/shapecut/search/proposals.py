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
VECTORS = 6
STEPS = 32  # Lanczos steps. A proposal only has to be near, so the later vectors stay rough.
AREA_BANDS = (0.004, 0.03, 0.15, 0.9)  # Shares of the image; each band gives its best threshold.
SAME = 0.7  # Regions with this IoU would lead to the same object.

_ratio = functools.lru_cache(maxsize=4)(OpposingRatio)


def propose(colours: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Distinct connected regions of `colours` (channels, *shape) as masks, lowest ratio first."""
    shape = known.shape
    stencil = crofton_stencil(known.ndim, RADIUS[known.ndim])
    steps = largest_steps(colours, known, stencil)
    sample = steps.ravel()[::7]
    typical = (
        np.partition(sample, rank := int(TYPICAL_STEP * sample.size))[rank] + sample.max() / 50
    )
    if typical == 0:
        return np.zeros((0, *shape), bool)
    l2 = Metric(shape, stencil, np.exp(2 * BETA * steps / (steps + typical)))
    ratio = _ratio(shape, GAMMA)
    _, vectors = ratio.eigenvectors(l2, VECTORS, tolerance=0, max_steps=STEPS)
    limits = (np.array(AREA_BANDS) * known.size).astype(int)
    regions = []
    for vector in vectors:
        for sweep in ratio.sweeps(l2, vector):
            for low, high in itertools.pairwise(limits):
                best = low + int(sweep.ratios[low:high].argmin())
                parts, _ = ndimage.label(sweep.region(best, shape))
                regions.append((sweep.ratios[best], parts == parts.flat[sweep.order[0]]))
    regions.sort(key=lambda region: region[0])
    return _distinct(np.array([mask for _, mask in regions]), limits[0])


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
