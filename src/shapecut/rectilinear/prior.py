"""The rectilinear prior: an l1 cut in the object's own frame, then straight walls."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from ..engine.boundary import sharpen
from ..engine.outline import Outline, Round
from ..engine.prompt import Prompt
from ..grid.neighbours import Window
from ..image import windows
from ..image.picture import Picture
from ..image.polygons import rasterise
from ..metrics import iou
from . import merit, search
from .geometry import displayed_degrees, window_around
from .polygon import fit_polygon
from .search import Belief
from .settling import GUESS, LOOSE, VOTE, Trust, settle
from .view import Mask

# A crisp object on cells of more pixels than this may have details that the cells hide.
DETAILED_CAMOUFLAGE, COARSE_PIXELS = 0.3, 2.5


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
        belief, trust = self._belief(picture, prompt, ground, extent)
        best = settle(belief, trust)
        if best is None:
            return Outline.nothing(picture.ndim)
        agreement = iou(best.mask, belief.inside > 0.5) if belief.detailed else None
        confidence = merit.confidence(best.traits, agreement)
        coarse = picture.ndim == 2 and belief.view.frame.steps.min() > COARSE_PIXELS
        if coarse and best.traits.camouflage < DETAILED_CAMOUFLAGE:
            closer = search.closer(picture, ground, belief, best.mask)
            if detailed := settle(closer, LOOSE):
                belief, best = closer, detailed
        view = belief.view
        if picture.ndim == 2:
            outline = _walled(picture, belief, best.mask)
        else:
            outline = Outline(*sharpen(picture, view.frame, best.mask, view.values), confidence=0.0)
        return replace(
            outline,
            confidence=confidence,
            converged=best.run.converged,
            rounds=tuple(Round(view.frame, belief.inside, labels) for labels in best.run.history),
        )

    def _belief(
        self, picture: Picture, prompt: Prompt, ground: NDArray, extent: Window
    ) -> tuple[Belief, Trust]:
        guesses = [one for one in (prompt.mask, prompt.probability) if one]
        if any((one.over(extent) > 0.5).any() for one in guesses):
            return search.near_guess(picture, prompt, ground, extent, guesses), self.guess
        find = search.in_box if prompt.box else search.at_seeds
        return find(picture, prompt, ground, extent), VOTE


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
        angle=displayed_degrees(belief.angle + turn),
        rectilinearity=rectilinearity,
    )
