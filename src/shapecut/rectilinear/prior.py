"""The rectilinear prior: an l1 cut in the object's own frame, then straight walls."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..engine.boundary import sharpen
from ..engine.loop import Run
from ..engine.outline import Outline, Round
from ..engine.prompt import Prompt
from ..image import windows
from ..image.filters import blur
from ..image.picture import Picture
from ..image.polygons import rasterise
from . import merit, search
from .geometry import window_around
from .polygon import fit_polygon
from .search import Belief
from .view import Mask, View


class Trust(NamedTuple):
    """How the last cut weighs a belief: its blur in cells, and gains for log-odds and colour."""

    blur: float
    gain: float
    colour: float


GUESS = Trust(1.5, 0.1, 0.06)  # A guess's outline is off by a few cells.
VOTE = Trust(0.7, 0.3, 0.02)  # The vote has already seen the picture.
DOUBT = 0.01  # No belief is surer than this, so that strong edges can overrule it.
ROUNDS = 4
CRUMB = 0.03  # Parts and holes under this share of the area go, unless a seed lies in them.


@dataclass(frozen=True, eq=False)
class RectilinearPrior:
    """Outlines an object whose walls mostly meet at right angles, at any rotation.

    `ground` turns a step in pixels, row first, into a step on the ground. It is needed only
    where pixels are skewed, which the picture's spacing cannot say. `guess` is how a rough mask or
    a probability is weighed against the picture.
    """

    ground: NDArray[np.float64] | None = None
    guess: Trust = GUESS
    one_piece: ClassVar[bool] = True

    def outline(self, picture: Picture, prompt: Prompt) -> Outline:
        extent = prompt.extent
        if extent is None:
            return Outline.nothing(picture.ndim)
        ground = np.diag(picture.spacing) if self.ground is None else self.ground
        guesses = [one for one in (prompt.mask, prompt.probability) if one]
        if any((one.over(extent) > 0.5).any() for one in guesses):
            belief, trust = search.near_guess(picture, prompt, ground, extent, guesses), self.guess
        else:
            find = search.in_box if prompt.box else search.at_seeds
            belief, trust = find(picture, prompt, ground, extent), VOTE
        view, run = belief.view, _settle(belief, trust)
        mask = _without_crumbs(
            run.mask if run.mask.any() else (belief.inside > 0.5) & view.allowed, view
        )
        if not (mask.any() and belief.inside.any()):
            return Outline.nothing(picture.ndim)
        if picture.ndim == 2:
            outline = _walled(picture, belief, mask)
        else:
            outline = Outline(*sharpen(picture, view.frame, mask, view.values), confidence=0.0)
        return replace(
            outline,
            confidence=merit.confidence(view, mask),
            converged=run.converged,
            rounds=tuple(Round(view.frame, belief.inside, labels) for labels in run.history),
        )


def _settle(belief: Belief, trust: Trust) -> Run:
    inside = blur(belief.inside, trust.blur).clip(DOUBT, 1 - DOUBT)
    prior = trust.gain * np.log(inside / (1 - inside))
    return belief.view.cut(prior, belief.inside > 0.5, trust.colour, ROUNDS)


def _without_crumbs(mask: Mask, view: View) -> Mask:
    from scipy import ndimage

    least = CRUMB * np.count_nonzero(mask)
    for sign in (1, -1):  # Parts, then holes.
        pieces, count = ndimage.label(mask)
        if count > 1:
            sizes = np.bincount(pieces.ravel())
            keep = sizes >= min(least, sizes[1:].max())
            if view.seeds is not None:
                keep[pieces[sign * view.seeds > 0]] = True
            keep[pieces.flat[0]] = True
            mask = mask & keep[pieces]
        mask = ~mask
    return mask


def _walled(picture: Picture, belief: Belief, mask: Mask) -> Outline:
    polygon, turn, rectilinearity = fit_polygon(picture, belief.view, mask)
    if polygon.is_empty:
        return Outline.nothing(2)
    window, prompt = window_around(polygon), belief.view.prompt
    if prompt.box and prompt.extent:
        window = windows.overlap(window, prompt.extent)
    return Outline(
        window,
        rasterise(polygon, window),
        confidence=0.0,
        polygon=polygon,
        angle=(45 - math.degrees(belief.angle + turn)) % 90 - 45,
        rectilinearity=rectilinearity,
    )
