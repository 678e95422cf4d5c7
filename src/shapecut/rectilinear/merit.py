"""How much a mask looks like the walled object that a prompt points at."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..image import windows
from ..image.filters import blur
from .cuboids import GAP
from .view import Mask, View

SURROUND = 2.0  # Cells: the blur that tells a mask's core and surroundings from its outline.


class Traits(NamedTuple):
    """Measures of a mask, or the weights that turn them into a score."""

    walls: float = 0.0
    """Mean strength along the outline."""
    unbroken: float = 0.0
    """Mean logarithm of the strength, so that a gap costs."""
    weakest_side: float = 0.0
    perimeter: float = 0.0
    """Logarithm of the l1 perimeter over that of a square of equal area."""
    corners: float = 0.0
    size: float = 0.0
    """Logarithm of the side of an equal square, in pixels."""
    cells: float = 0.0
    camouflage: float = 0.0
    """Overlap of the colour histograms of the mask and its surroundings."""
    clutter: float = 0.0
    """Mean strength of the walls inside."""
    fenced: float = 0.0
    """The share of the outline that only the box or the grid's rim stopped."""
    uneven_margins: float = 0.0
    widest_margin: float = 0.0
    off_centre: float = 0.0
    """How far the seeds lie from the mask's middle, over its spread."""
    shallow: float = 0.0
    """How near the seeds lie to the outline."""

    def score(self, weights: "Traits") -> float:
        return sum(trait * weight for trait, weight in zip(self, weights, strict=True))


# Log-odds, fitted so that the likeliest masks overlap the truth most, over aerial pictures,
# photographed pages and generated shapes, with boxes from exact to a quarter too large.
IN_BOX = Traits(7, 5, 1.4, -10, -1, 6, 0, -25, -15, -10, -110, -15)
AT_SEEDS = Traits(7, 5, 1.4, -10, -1, 3, 0, -25, -15, -10, 0, 0, -3)


def traits(view: View, mask: Mask) -> Traits:
    """Measure a mask that is not empty and keeps off the grid's rim."""
    ndim, flat, area = mask.ndim, mask.ravel(), np.count_nonzero(mask)
    sides, inner, outer = [], [], []
    for stride, strength in zip(_strides(mask), view.strength.reshape(ndim, -1), strict=True):
        leaving = np.flatnonzero(flat[:-stride] > flat[stride:])
        entering = np.flatnonzero(flat[:-stride] < flat[stride:])
        sides += [strength[leaving], strength[entering]]
        inner += [leaving, entering + stride]
        outer += [leaving + stride, entering]
    along, count = np.concatenate(sides), sum(map(len, sides))
    rim = np.array(np.unravel_index(np.concatenate(inner), mask.shape)).T
    near = blur(mask, SURROUND)
    core, surroundings = near > 0.9, (near > 0.03) & ~mask & view.valid
    densities = view.colours.log_density(mask) + view.colours.log_density(surroundings)
    runs = np.count_nonzero(np.diff(inner[0]) > 1) + np.count_nonzero(np.diff(inner[1]) > 1) + 2
    cells = math.log(area) / ndim
    return Traits(
        walls=float(along.mean()),
        unbroken=float(np.log(along + GAP).mean()),
        weakest_side=math.log(min(side.sum() / len(side) for side in sides) + GAP),
        perimeter=math.log(count / (2 * ndim)) - (ndim - 1) * cells,
        corners=math.log(runs),
        size=cells + math.log(abs(np.linalg.det(view.frame.matrix))) / ndim,
        cells=cells,
        camouflage=float(np.exp(densities / 2).sum()),
        clutter=float(np.vdot(view.clutter, core) / max(np.count_nonzero(core), 1)),
        fenced=1 - np.count_nonzero(view.allowed.ravel()[np.concatenate(outer)]) / count,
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
        return {"uneven_margins": float(margins.std()), "widest_margin": float(margins.max())}
    if prompt.seeds and not prompt.gives_size:
        offsets = rim - view.frame.to_grid(prompt.seeds.inside.mean(axis=0))
        spread = offsets.std(axis=0) + 0.5
        nearest = np.abs(offsets).max(axis=1).min() + 1
        return {
            "off_centre": float(np.linalg.norm(offsets.mean(axis=0) / spread)),
            "shallow": math.log(spread.min() / nearest),
        }
    return {}
