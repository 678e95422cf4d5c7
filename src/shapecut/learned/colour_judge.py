"""The judge of a prior that has no images: the picture's own colours and edges against the shape.

The weights are of log-odds. They balance photographs, radiographs, ultrasound, MRI and noisy
silhouettes; what differs between those is read from the masks, as their rigidity.
"""

import math
from dataclasses import dataclass

import numpy as np

from .estimate import Estimate
from .features import FLOOR
from .fields import Floats, across, affine, length, logit, slopes, smooth, warp

COLOUR_WEIGHT = 0.6
# Added where colours separate crisply, but hardly for the object: clutter may share its colour.
CRISP_COLOUR_WEIGHT, CLUTTER_ODDS = 1.2, 0.3
LOCAL_COLOUR_WEIGHT = 0.8  # In grey pictures local histograms only echo the belief: unused there.
REGION_WEIGHT = 0.2  # Of the belief, spread as far as the picture's edges.
SHAPE_WEIGHT = 0.42
FIRST_WEIGHT = 0.35  # Of the first guess, which keeps the rounds from drifting.
# Background colours deep in the shape are taken for an occluder, and the shape speaks instead.
CORE = (0.72, 0.93)
HIDDEN_SHAPE_WEIGHT = 0.5
# At full rigidity, the shape leaves only its pose open. It then counts more, colours count only as
# far as they separate, and the outline moves to the nearest edge, which blur would put it within.
RIGIDITY_POWER = 20
RIGID_SHAPE_WEIGHT, RIGID_BIAS = 0.36, 0.85
EDGE_WEIGHT, RIGID_EDGE_WEIGHT = 0.3, 1.25
EDGE_TAPS = np.array([-3.0, -2.0, -1.0, 1.0, 2.0, 3.0], np.float32) / 48  # Of the grid's side.
# The shape is drawn out towards these margins in its box, unless the box is loose all round.
USUAL_MARGINS = (0.03, 0.055)
LOOSE_MARGIN, LOOSE_FADE = 0.12, 0.06


@dataclass(frozen=True)
class ColourJudge:
    """Weighs one round, given how well the training shapes predict one another."""

    regularity: float

    @property
    def rigidity(self) -> float:
        """Near 1 only if the shapes are all but the same once posed."""
        return max(self.regularity, 0.0) ** RIGIDITY_POWER

    def __call__(self, estimate: Estimate) -> Floats:
        view, shape, rigidity = estimate.view, estimate.shape, self.rigidity
        whole = smooth(shape.whole.sum(0, keepdims=True), 2.5)[0]
        odds = _colours(estimate) * (1 - rigidity * (1 - estimate.separation))
        core = np.minimum(whole, estimate.first.sum(0))
        hidden = ((core - CORE[0]) / (CORE[1] - CORE[0])).clip(0, 1) * (odds < 0)
        odds += hidden * (HIDDEN_SHAPE_WEIGHT * logit(whole, FLOOR) - odds)
        odds += (EDGE_WEIGHT + RIGID_EDGE_WEIGHT * rigidity) * _edge_outside(estimate)
        odds += REGION_WEIGHT * logit(view.spread(estimate.belief.sum(0), 25, 12), FLOOR)
        odds += SHAPE_WEIGHT * logit(_filling_box(estimate), FLOOR)
        odds += FIRST_WEIGHT * logit(estimate.first.sum(0), FLOOR)
        odds += rigidity * (
            RIGID_SHAPE_WEIGHT * logit(whole, FLOOR) + RIGID_BIAS * (1 - estimate.crispness)
        )
        if len(shape.whole) == 1:
            return odds[None]
        parts = smooth(shape.whole, 1.5) + smooth(shape.whole, 8.0) / 50 + np.float32(1e-6)
        return odds + np.log(parts / parts.max(0))


def _colours(estimate: Estimate) -> Floats:
    overall, local = estimate.colour_odds
    colour = (overall + smooth(overall[None], 1.0)[0]) / 2
    odds = COLOUR_WEIGHT * colour + CRISP_COLOUR_WEIGHT * estimate.crispness * np.minimum(
        colour, CLUTTER_ODDS
    )
    if len(estimate.view.channels) > 1:
        odds += LOCAL_COLOUR_WEIGHT * (local + 2 * estimate.view.spread(local, 6, 4)) / 3
    return odds


def _edge_outside(estimate: Estimate) -> Floats:
    """How much stronger edges along the shape are just outside a cell than just inside it."""
    view = estimate.view
    side = math.prod(view.shape) ** (1 / len(view.shape))
    inward = slopes(smooth(estimate.shape.whole.sum(0, keepdims=True), round(side / 19, 1))[0])
    rim = length(inward)
    inward /= rim + np.float32(2e-3)
    step = np.abs((slopes(smooth(view.channels[:1], round(side / 70, 1))[0]) * inward).sum(0))
    usual = np.vdot(step, rim) / (rim.sum() + 1e-6) + 1e-6
    profile = across(2 * np.tanh(step[None] / (2 * usual)), inward, EDGE_TAPS * side)
    outside, inside = np.split(profile, 2)
    return (outside - inside).mean(0)


def _filling_box(estimate: Estimate) -> Floats:
    """The shape, stretched so that it stands off the sides of the drawn box as objects do."""
    view, drawn = estimate.view, estimate.drawn
    box = view.box_of(estimate.shape.whole.sum(0))
    margins = np.stack([box.low - drawn.low, drawn.high - box.high]) / box.size
    trust = np.exp(-0.5 * (max(np.median(margins) - LOOSE_MARGIN, 0) / LOOSE_FADE) ** 2)
    wanted = box.grown(trust * (margins - margins.clip(*USUAL_MARGINS)).clip(min=-0.2))
    scale = box.size / wanted.size
    back = affine(scale, box.low - 0.5 - scale * (wanted.low - 0.5))
    shape = smooth(estimate.shape.patchwise.sum(0, keepdims=True).clip(0, 1), 0.8)
    return warp(shape, np.linalg.inv(view.matrix) @ back @ view.matrix, view.shape)[0]
