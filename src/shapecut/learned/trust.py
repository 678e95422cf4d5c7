"""How far to believe an outline, and whether the object is there at all."""

import math

from .estimate import Estimate
from .fields import soft_iou
from .model import Model

PRESENT = 0.63  # The likeness under which a picture is taken not to hold the object.
SEPARATION_FLOOR = (
    0.3  # Where colour says little in training, its silence is not held against a find.
)
FAINT = 0.15  # With less separation, a prior without images is mostly guessing from the box.
MISFIT_FLOOR = 0.06  # Of IoU: what the grids alone may cost a shape that is just like the others.
MISFIT_ALLOWED = 1.3  # Times the training shapes' own misfit; beyond it, confidence falls.


def likeness(model: Model, estimate: Estimate) -> float:
    """How much the picture under an estimate looks like the object; about 1 for a usual one."""
    if model.appearance is None:
        return math.sqrt(estimate.separation) * _shape_likeness(model, estimate)
    appearance = model.appearance
    score = estimate.rated_by(appearance.detector)
    distinct = (estimate.separation + SEPARATION_FLOOR) / (appearance.separation + SEPARATION_FLOOR)
    return score * math.sqrt(min(distinct, 1))


def confidence(model: Model, estimate: Estimate) -> float:
    """The IoU that the belief expects of itself, lowered for an unusual shape or appearance."""
    union = estimate.belief.sum(0)
    looks = (
        likeness(model, estimate) if model.appearance else math.sqrt(estimate.separation / FAINT)
    )
    return soft_iou(union, union > 0.5) * _shape_likeness(model, estimate) * min(looks, 1.0)


def _shape_likeness(model: Model, estimate: Estimate) -> float:
    misfit = 1 - soft_iou(estimate.belief.sum(0) > 0.5, estimate.shape.whole.sum(0) > 0.5)
    excess = misfit / (1 - model.regularity + MISFIT_FLOOR) / MISFIT_ALLOWED
    return 1 / (1 + excess**4)
