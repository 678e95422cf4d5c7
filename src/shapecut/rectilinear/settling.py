"""The last cut, which weighs a belief against the picture."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..engine.loop import Run, log_odds
from ..image.filters import blur
from . import merit
from .search import Belief
from .view import Mask


class Trust(NamedTuple):
    """A belief's `blur` in cells, the `gain` for its log-odds, and the gain for `colour`."""

    blur: float
    gain: float
    colour: float
    distinct: float = 0.0
    """Below this camouflage the picture may know better, and a loose cut is tried as well."""


GUESS = Trust(1.2, 0.15, 0.06, distinct=0.9)  # A guess's outline is off by a few cells.
VOTE = Trust(0.7, 0.3, 0.02, distinct=0.22)  # The vote has already seen the picture.
LOOSE = Trust(2.5, 0.06, 0.15)
# The loose cut wins with log-odds higher by OVERRULING. Where it leaves less camouflage than
# CRISP, they may be as much lower: they favour corners, even over a curve that is plain to see.
OVERRULING, CRISP = 0.5, 0.25
DECISIVE = 0.32  # With more camouflage than this, the picture never overrules a belief.
DOUBT = 0.01  # No belief is surer than this, so that strong edges can overrule it.
SMALL_PIXELS = 15.0  # Below this width, blur moves edges by more than a belief is likely to be off.
ROUNDS = 4
CRUMB = 0.02  # Parts and holes under this share of the area are crumbs.


class Settled(NamedTuple):
    run: Run
    mask: Mask
    traits: merit.Traits

    @property
    def odds(self) -> float:
        return self.traits.score(merit.RIGHT)


def settle(belief: Belief, trust: Trust) -> Settled | None:
    """Cut with a belief as the prior; None if nothing is believed."""
    firm = _cut(belief, trust)
    if firm is None or firm.traits.camouflage >= trust.distinct:
        return firm
    loose = _cut(belief, LOOSE) or firm
    crisp = loose.traits.camouflage < min(firm.traits.camouflage, CRISP)
    needed = -OVERRULING if crisp else OVERRULING
    return loose if loose.traits.camouflage < DECISIVE and loose.odds > firm.odds + needed else firm


def _cut(belief: Belief, trust: Trust) -> Settled | None:
    """Run the loop. The belief stands if the cut leaves nothing."""
    view, inside = belief.view, blur(belief.inside, trust.blur)
    start = (belief.inside > 0.5) & view.allowed
    if not start.any():
        return None
    if not view.in_image.all():  # What lies beyond the border is unknown, not background.
        inside /= blur(view.in_image, trust.blur) + 1e-6
    gain = trust.gain * (1 + (SMALL_PIXELS / view.width_in_pixels(belief.inside)) ** 2)
    run = view.cut(gain * log_odds(inside, DOUBT), start, trust.colour, ROUNDS)
    mask = _without_crumbs(run.mask if run.mask.any() else start, belief)
    return Settled(run, mask, merit.traits(view, mask))


def _without_crumbs(mask: Mask, belief: Belief) -> Mask:
    """Drop the small parts and holes that neither a seed nor the belief asks for."""
    seeds, least = belief.view.seeds, CRUMB * np.count_nonzero(mask)
    for sign in (1, -1):  # Parts, then holes.
        pieces, count = ndimage.label(mask)
        if count > 1:
            sizes = np.bincount(pieces.ravel())
            keep = sizes >= min(least, sizes[1:].max())
            if belief.detailed:
                keep |= sign * np.bincount(pieces.ravel(), belief.inside.ravel() - 0.5) > 0
            if seeds is not None:
                keep[pieces[sign * seeds > 0]] = True
            keep[pieces.flat[0]] = True  # The grid's rim is never a hole.
            mask = mask & keep[pieces]
        mask = ~mask
    return mask
