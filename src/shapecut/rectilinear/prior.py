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


GUESS = Trust(1.2, 0.15, 0.06)  # A guess's outline is off by a few cells.
VOTE = Trust(0.7, 0.3, 0.02)  # The vote has already seen the picture.
# Where the object's colours overlap its surroundings' by less than DISTINCT, the picture may know
# better than the guess. A loose cut is then kept if its log-odds are higher by OVERRULING.
LOOSE, DISTINCT, OVERRULING = Trust(2.5, 0.06, 0.15), 0.55, 0.5
DOUBT = 0.01  # No belief is surer than this, so that strong edges can overrule it.
SMALL_PIXELS = 15.0  # Below this width, blur moves edges by more than a belief is likely to be off.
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
        view, best = belief.view, _settle(belief, trust)
        if best is None:
            return Outline.nothing(picture.ndim)
        if trust is GUESS and best.traits.camouflage < DISTINCT:
            loose = _settle(belief, LOOSE)
            if loose and loose.odds > best.odds + OVERRULING:
                best = loose
        if picture.ndim == 2:
            outline = _walled(picture, belief, best.mask)
        else:
            outline = Outline(*sharpen(picture, view.frame, best.mask, view.values), confidence=0.0)
        return replace(
            outline,
            confidence=merit.confidence(best.traits),
            converged=best.run.converged,
            rounds=tuple(Round(view.frame, belief.inside, labels) for labels in best.run.history),
        )


class Settled(NamedTuple):
    run: Run
    mask: Mask
    traits: merit.Traits

    @property
    def odds(self) -> float:
        return self.traits.score(merit.RIGHT)


def _settle(belief: Belief, trust: Trust) -> Settled | None:
    """Run the loop with a belief as its prior. The belief stands if the cut leaves nothing."""
    view, inside = belief.view, blur(belief.inside, trust.blur)
    start = (belief.inside > 0.5) & view.allowed
    if not start.any():
        return None
    if not view.in_image.all():  # What lies beyond the border is unknown, not background.
        inside /= blur(view.in_image, trust.blur) + 1e-6
    inside = inside.clip(DOUBT, 1 - DOUBT)
    gain = trust.gain * (1 + (SMALL_PIXELS / view.width_in_pixels(belief.inside)) ** 2)
    run = view.cut(gain * np.log(inside / (1 - inside)), start, trust.colour, ROUNDS)
    mask = _without_crumbs(run.mask if run.mask.any() else start, view)
    return Settled(run, mask, merit.traits(view, mask))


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
