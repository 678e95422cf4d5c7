"""How far to believe an outline, and whether the object is there at all."""

import numpy as np

from .estimate import Estimate
from .fields import Floats, soft_iou
from .model import Model
from .network import probabilities

PRESENT = 0.0


def likeness(model: Model, estimate: Estimate) -> float:
    if model.appearance:
        turn = np.linalg.svd(estimate.view.step[:, None] * estimate.shape.pose[:-1, :-1])
        return model.appearance.detector.score(estimate.source, estimate.box)
    colours = estimate.view.palette.odds(estimate.belief.sum(0))[:1]
    return soft_iou(probabilities(2 * colours)[0], estimate.shape.whole.sum(0))


def confidence(model: Model, estimate: Estimate, prior: Floats) -> float:
    return soft_iou(estimate.belief, estimate.belief > 0.5)
