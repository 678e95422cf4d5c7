"""How much a mask looks like the walled object that a prompt points at."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..image import windows
from ..image.filters import blur
from .cuboids import GAP
from .view import Mask, View

CORRECTED_BOX = 0.2  # The margins' share of their weight once background is marked in the box.
SURROUND = 2.0  # Cells: the blur that tells a mask's core and surroundings from its outline.


class Traits(NamedTuple):
    """Measures of a mask, or the weights that turn them into a score."""

    walls: float = 0.0
    """Mean strength along the outline."""
    unbroken: float = 0.0
    """Mean logarithm of the strength, so that a gap costs."""
    weakest_side: float = 0.0
    """Logarithm of the mean strength of the walls that face the worst way."""
    perimeter: float = 0.0
    """Logarithm of the l1 perimeter over that of a square of equal area."""
    corners: float = 0.0
    """Logarithm of the number of straight runs that face along the first axis."""
    size: float = 0.0
    """Logarithm of the side of an equal square."""
    camouflage: float = 0.0
    """Overlap of the colour histograms of the mask and its surroundings."""
    clutter: float = 0.0
    """Mean strength of the walls inside."""
    uneven_margins: float = 0.0
    """Spread of the gaps between the mask and the sides of the box."""
    shallow: float = 0.0
    """How near the seeds lie to the outline."""
    cramped: float = 0.0
    """The share of the outline that is too near the grid's rim for its surroundings to show."""

    def score(self, weights: "Traits") -> float:
        return sum(trait * weight for trait, weight in zip(self, weights, strict=True))


# Log-odds, fitted so that the likeliest masks overlap the truth most, over aerial pictures,
# photographed pages and generated shapes, with boxes from exact to a quarter too large.
IN_BOX = Traits(
    walls=10, unbroken=2, weakest_side=1, perimeter=-14, corners=-1.5, size=6.5, camouflage=-28,
    clutter=-80, uneven_margins=-130,
)  # fmt: skip
AT_SEEDS = Traits(
    walls=14, unbroken=8, weakest_side=7, perimeter=-12, corners=-1.2, size=5, camouflage=-38,
    shallow=-4.5, cramped=-15,
)  # fmt: skip
# Log-odds of an overlap with the truth above 0.75, fitted on the same and on empty prompts.
RIGHT, RIGHT_OFFSET = Traits(unbroken=2.2, weakest_side=2.3, perimeter=-3.8, camouflage=-5.5), 4.1
# Agreeing with a guess raises them, but never enough to vouch for what the picture does not show.
AGREEMENT_WEIGHT, EVEN_AGREEMENT, MOST_FROM_AGREEMENT = 10.0, 0.65, 1.8


def confidence(measured: Traits, agreement: float | None = None) -> float:
    """Estimate the chance that a mask is a whole object, from its outline and colours.

    `agreement` is its IoU with the guess that it came from, which is a second witness.
    """
    odds = measured.score(RIGHT) + RIGHT_OFFSET
    if agreement is not None:
        odds += min(AGREEMENT_WEIGHT * (agreement - EVEN_AGREEMENT), MOST_FROM_AGREEMENT)
    return 0.5 + 0.5 * math.tanh(odds / 2)


def traits(view: View, mask: Mask) -> Traits:
    """Measure a mask that is not empty and keeps off the grid's rim."""
    ndim, flat, area = mask.ndim, mask.ravel(), np.count_nonzero(mask)
    sides, inner = [], []
    for stride, strength in zip(_strides(mask), view.strength.reshape(ndim, -1), strict=True):
        leaving = np.flatnonzero(flat[:-stride] > flat[stride:])
        entering = np.flatnonzero(flat[:-stride] < flat[stride:])
        sides += [strength[leaving], strength[entering]]
        inner += [leaving, entering + stride]
    along, count = np.concatenate(sides), sum(map(len, sides))
    rim = np.array(np.unravel_index(np.concatenate(inner), mask.shape)).T
    near = blur(mask, SURROUND)
    core, surroundings = near > 0.9, (near > 0.03) & ~mask & view.valid
    runs = np.count_nonzero(np.diff(inner[0]) > 1) + np.count_nonzero(np.diff(inner[1]) > 1) + 2
    size = math.log(area) / ndim
    return Traits(
        walls=float(along.mean()),
        unbroken=float(np.log(along + GAP).mean()),
        weakest_side=math.log(min(float(side.sum()) / len(side) for side in sides) + GAP),
        perimeter=math.log(count / (2 * ndim)) - (ndim - 1) * size,
        corners=math.log(runs),
        size=size,
        camouflage=view.colours.overlap(mask, surroundings),
        clutter=float(np.vdot(view.clutter, core)) / max(int(np.count_nonzero(core)), 1),
        **_fit_to_prompt(view, rim),
    )


def _strides(mask: Mask) -> list[int]:
    return [math.prod(mask.shape[axis + 1 :]) for axis in range(mask.ndim)]


def _fit_to_prompt(view: View, rim: NDArray[np.intp]) -> dict[str, float]:
    prompt = view.prompt
    if prompt.box and prompt.extent:
        pixels = view.frame.matrix @ rim.T + view.frame.origin[:, np.newaxis] + 0.5
        low, high = windows.starts(prompt.extent), windows.stops(prompt.extent)
        margins = np.array([pixels.min(axis=1) - low, high - pixels.max(axis=1)]) / (high - low)
        corrected = view.seeds is not None and (view.seeds[view.allowed] < 0).any()
        return {"uneven_margins": float(margins.std()) * (CORRECTED_BOX if corrected else 1)}
    if prompt.seeds and not prompt.gives_size:
        offsets = rim - view.frame.to_grid(prompt.seeds.inside.mean(axis=0))
        spread = offsets.std(axis=0) + 0.5
        nearest = np.abs(offsets).max(axis=1).min() + 1
        room = np.minimum(rim, np.subtract(view.frame.shape, 1) - rim).min(axis=1)
        return {
            "shallow": math.log(float(spread.min()) / nearest),
            "cramped": float((room < 2 * SURROUND).mean()),
        }
    return {}
