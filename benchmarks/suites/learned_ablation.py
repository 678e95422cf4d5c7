"""Learned shapes: what kernel PCA adds (masks only, box)"""

from dataclasses import replace

import numpy as np

from shapecut import ShapePrior
from shapecut.learned.space import ShapeSpace

from ..harness import Row, cases, spread
from .learned import VARIED_CASES, fitted, occluded, score

KEPT_VARIANCE = 0.95


class LinearSpace(ShapeSpace):
    """Projects onto the leading linear principal components, in place of the kernel's."""

    def weights(self, among, to_query):
        count = among.shape[-1]
        centring = np.eye(count) - 1 / count
        values, vectors = np.linalg.eigh(centring @ among @ centring / -2)
        query = centring @ (to_query - among.mean(-1))[..., None] / -2
        kept = values.cumsum(-1) > (1 - KEPT_VARIANCE) * values.sum(-1, keepdims=True) + 1e-3
        scores = vectors.swapaxes(-1, -2) @ query * (kept / values.clip(1e-3))[..., None]
        return ((vectors @ scores)[..., 0] + 1 / count).astype(np.float32)


def variants(prior):
    """The same pose search, colours and cut, with other models of shape."""
    model = prior._model
    space = model.space
    mean = replace(
        space, shapes=np.repeat(space.shapes.mean(0, keepdims=True), len(space.shapes), 0)
    )
    linear = LinearSpace(space.shapes, space.reach, space.stretches, space.freedom)
    return {
        "no prior": None,
        "mean shape": ShapePrior(replace(model, space=mean)),
        "linear PCA": ShapePrior(replace(model, space=linear)),
    }


def run(options):
    for name in ("horses", "lungs", "fetal_head"):
        prior, plain = fitted(options, name, False), spread(cases(options, name), VARIED_CASES)
        rivals = variants(prior)
        for label, chosen in ("plain", plain), ("occluded", occluded(plain, textured=False)):
            ours = score(prior, chosen)
            for peer, other in rivals.items():
                yield Row(f"{name}, {label}: kernel PCA", "IoU", ours, peer, score(other, chosen))
