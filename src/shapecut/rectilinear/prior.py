"""The rectilinear prior: an l1 cut in the object's own frame, then straight walls."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import shapely
from numpy.typing import NDArray

from ..engine.boundary import sharpen
from ..engine.loop import Run
from ..engine.outline import Outline, Round
from ..engine.prompt import Prompt
from ..grid.neighbours import Window
from ..image import windows
from ..image.filters import blur
from ..image.picture import Picture
from ..image.polygons import rasterise
from . import merit, search
from .polygon import fit_polygon
from .search import Belief
from .view import Mask, View, covering, pixel_size, side_of, wall_angle

GUESS_CELLS = {2: 48, 3: 28}
GUESS_BLUR, GUESS_GAIN, GUESS_COLOUR = 2.5, 0.1, 0.03
VOTE_BLUR, VOTE_GAIN, VOTE_COLOUR = 0.7, 0.3, 0.02
ROUNDS = 3
CRUMB = 0.03


@dataclass(frozen=True, eq=False)
class RectilinearPrior:
    """Outlines an object whose walls mostly meet at right angles, at any rotation.

    `ground` turns a step in pixels, row first, into a step on the ground. It is needed only
    where pixels are skewed, which the picture's spacing cannot say.
    """

    ground: NDArray[np.float64] | None = None
    one_piece: ClassVar[bool] = True

    def outline(self, picture: Picture, prompt: Prompt) -> Outline:
        extent = prompt.extent
        if extent is None:
            return Outline.nothing(picture.ndim)
        ground = np.diag(picture.spacing) if self.ground is None else self.ground
        if prompt.mask or prompt.probability:
            belief = near_guess(picture, prompt, ground, extent)
            run = settle(belief, GUESS_BLUR, GUESS_GAIN, GUESS_COLOUR)
        else:
            find = search.in_box if prompt.box else search.at_seeds
            belief = find(picture, prompt, ground, extent)
            run = settle(belief, VOTE_BLUR, VOTE_GAIN, VOTE_COLOUR)
        view, mask = belief.view, tidy(run.mask, belief.view)
        if not mask.any():
            return Outline.nothing(picture.ndim)
        rounds = tuple(Round(view.frame, belief.inside, labels) for labels in run.history)
        confidence = 0.5
        if picture.ndim == 3:
            window, labels = sharpen(picture, view.frame, mask, view.values)
            return Outline(window, labels, confidence, run.converged, rounds=rounds)
        fit = fit_polygon(picture, view, mask)
        left, top, right, bottom = fit.polygon.bounds
        window = windows.between(np.floor([top, left]), np.ceil([bottom, right]))
        window = windows.overlap(window, windows.whole(picture.shape))
        angle = (45 - math.degrees(belief.angle + fit.turn)) % 90 - 45
        labels = rasterise(fit.polygon, window)
        return Outline(
            window,
            labels,
            confidence,
            run.converged,
            fit.polygon,
            angle,
            fit.rectilinearity,
            rounds,
        )


def near_guess(picture: Picture, prompt: Prompt, ground: NDArray, extent: Window) -> Belief:
    angle = wall_angle(picture, extent, ground, prompt)
    cell = max(side_of(extent, ground) / GUESS_CELLS[picture.ndim], 0.5 * pixel_size(ground))
    view = View(picture, prompt, covering(extent, ground, angle, cell, margin=6))
    guesses = [g for g in (view.guides.mask, view.guides.probability) if g is not None]
    return Belief(view, angle, sum(guesses) / len(guesses))


def settle(belief: Belief, spread: float, gain: float, colour: float) -> Run:
    odds = blur(belief.inside, spread).clip(0.01, 0.99)
    return belief.view.cut(gain * np.log(odds / (1 - odds)), belief.inside > 0.5, colour, ROUNDS)


def tidy(mask: Mask, view: View) -> Mask:
    from scipy import ndimage

    least = CRUMB * np.count_nonzero(mask)
    for sign in (1, -1):
        pieces, count = ndimage.label(mask)
        if count > 1:
            keep = np.bincount(pieces.ravel()) >= least
            if view.seeds is not None:
                keep[pieces[sign * view.seeds > 0]] = True
            mask = mask & keep[pieces]
        mask = ~mask
    return mask
