"""The judge of a prior that has no images: the picture's own colours against the shape."""

from dataclasses import dataclass

from .estimate import Estimate
from .fields import Floats, logit, smooth


@dataclass(frozen=True)
class ColourJudge:
    regularity: float

    def __call__(self, estimate: Estimate) -> Floats:
        view, shape = estimate.view, estimate.shape
        colours = view.palette.odds(estimate.belief.sum(0)).mean(0)
        return logit(smooth(shape.patchwise, 1.5), 0.02) + view.spread(colours, 3, 4)
