"""The loop with colour histograms for appearance and the prompt for a prior."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..engine.boundary import sharpen
from ..engine.loop import Run, log_odds
from ..engine.outline import Outline
from ..engine.prompt import Guides, Prompt, Region, Seeds
from ..grid.neighbours import Window
from ..image import windows
from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture
from .box import Start, fill
from .growth import grow
from .scene import Scene

CONTEXT = 0.15  # Of the object's size on each side: where the background's colours are learned.
SEEDED_CONTEXT = 1.0  # More for seeds alone, which tell the size only roughly.
MIN_CONTEXT = 4  # Pixels.
ZOOM = 4  # Between the windows in which a region is grown from seeds.
GUESS_WEIGHT = 0.6  # Of a rough mask's or a probability's log-odds, beside those of colour.
GUESS_DOUBT = 0.02  # No guess is so sure that clear colours cannot overrule it.
GUESS_BLUR = 0.05  # Of the guess's size: how far a rough mask's outline is doubted.
GROWTH_ODDS = 0.3  # A grown region is a weaker guess than one that the user brings.
SEED_ODDS = 3.0  # A seed speaks for its surroundings as far as an edge...
SEED_REACH = 0.15  # ...fading over this length of path.
MIN_PIECE = 0.1  # Of the largest piece. Smaller ones are look-alikes in the background.
KEPT_SCENES = 4
# With a shape prior's advice the errors left are small and thin parts are real, so a seed reaches
# less far and each cell's evidence counts for more beside the outline's length.
ADVICE_WEIGHT, ADVISED_COLOUR, ADVISED_REACH = 0.75, 1.8, 0.06

Ends = tuple[tuple[int, int], ...]  # A window in a form that can be a key.


class PlainPrior:
    """No shape. It keeps its last few graphs, so that a correction starts from their flow."""

    def __init__(self) -> None:
        self._scene = functools.lru_cache(KEPT_SCENES)(_scene)
        self._filled = functools.lru_cache(KEPT_SCENES)(_filled)

    def outline(self, picture: Picture, prompt: Prompt) -> Outline:
        extent = prompt.extent or windows.whole(picture.shape)
        if prompt.gives_size or prompt.seeds is None:
            scene = self._scene_around(picture, extent, CONTEXT)
            guides = prompt.on(scene.frame)
            start = _guessed(guides)
        else:
            scene, start = self._grown(picture, extent, prompt.seeds)
            guides = prompt.on(scene.frame)
        if not (prompt.mask or prompt.probability or np.ptp(scene.values)):
            return Outline.nothing(picture.ndim)
        if start is None and prompt.box:
            start = self._filled(scene, _ends(prompt.box))
        if start is None:
            return Outline.nothing(picture.ndim)
        run = _corrected(scene, start, guides)
        mask = _wanted_pieces(run.mask, guides)
        window, labels = sharpen(picture, scene.frame, mask, scene.values)
        if prompt.box:
            window, labels = extent, windows.move(labels, window, extent)
        return Outline(window, labels, _confidence(scene, mask, run.gains[0]), run.converged)

    def advised(self, picture: Picture, prompt: Prompt, frame: Frame, odds: NDArray[Any]) -> Region:
        """Correct by seeds and colour what a shape prior's log-`odds` on `frame` show in a box."""
        extent = prompt.extent or windows.whole(picture.shape)
        scene = self._scene_around(picture, extent, CONTEXT)
        grid, guides = scene.frame.on(frame), prompt.on(scene.frame)
        advice = np.where(
            grid.covers(windows.whole(frame.shape)), grid.interpolate(odds)[0], odds.min()
        )
        start = Start(ADVICE_WEIGHT * advice, advice > 0)
        run = _corrected(scene, start, guides, ADVISED_REACH, ADVISED_COLOUR)
        mask = sharpen(picture, scene.frame, _wanted_pieces(run.mask, guides), scene.values)
        return Region(extent, mask.over(extent))

    def _scene_around(self, picture: Picture, window: Window, share: float) -> Scene:
        margin = np.maximum(share * np.array(windows.shape_of(window)), MIN_CONTEXT)
        return self._scene(picture, _ends(windows.grow(window, margin, picture.shape)))

    def _grown(self, picture: Picture, extent: Window, seeds: Seeds) -> tuple[Scene, Start]:
        """Grow a region from the seeds at whichever scale outlines it best, and frame it."""
        tries = [(wide, grow(wide, seeds.on(wide.frame))) for wide in self._zooms(picture, extent)]
        wide, growth = min(tries, key=lambda tried: tried[1].flatness)
        found = wide.frame.window(picture.shape, windows.bounds(growth.mask))
        scene = self._scene_around(picture, windows.union([found, extent]), SEEDED_CONTEXT)
        grown = scene.frame.on(wide.frame).take(growth.mask)
        return scene, Start(GROWTH_ODDS * (2 * _doubted(grown) - 1), grown > 0.5)

    def _zooms(self, picture: Picture, extent: Window) -> Iterator[Scene]:
        """The whole picture, then ever smaller windows on the seeds, down to single pixels."""
        margin = np.array(picture.shape, float)
        while True:
            scene = self._scene(picture, _ends(windows.grow(extent, margin, picture.shape)))
            yield scene
            margin = np.minimum(margin, np.divide(picture.shape, 2)) / ZOOM
            too_tight = (margin < np.divide(windows.shape_of(extent), 2)).any()
            if too_tight or scene.frame.steps.max() <= ZOOM / 2:
                return


def _ends(window: Window) -> Ends:
    return tuple((axis.start, axis.stop) for axis in window)


def _scene(picture: Picture, ends: Ends) -> Scene:
    return Scene(picture, windows.between(*zip(*ends, strict=True)))


def _filled(scene: Scene, box: Ends) -> Start | None:
    cells = scene.frame.covers(windows.between(*zip(*box, strict=True)))
    return fill(scene, cells) if cells.any() else None


def _guessed(guides: Guides) -> Start | None:
    """Start from the rough mask and the probability, if they show anything."""
    guesses = [] if guides.mask is None else [_doubted(guides.mask)]
    guesses += [] if guides.probability is None else [guides.probability]
    if not guesses:
        return None
    odds = log_odds(np.array(guesses), GUESS_DOUBT).sum(axis=0)
    mask = (odds > 0) & (True if guides.box is None else guides.box)
    return Start(GUESS_WEIGHT * odds, mask) if mask.any() else None


def _doubted(mask: NDArray[np.float32]) -> NDArray[np.float32]:
    """Soften a mask's outline, but never so far that a thin part is lost."""
    soft = blur(mask, GUESS_BLUR * float(mask.sum()) ** (1 / mask.ndim))
    return np.maximum(soft, 0.55 * mask)


def _corrected(
    scene: Scene, start: Start, guides: Guides, reach: float = SEED_REACH, colour: float = 1.0
) -> Run:
    """Run the loop from `start`. Near a seed, its word takes the place of colour and guess."""
    seeds = _hard_seeds(scene, guides)
    if guides.seeds is None:
        return scene.settle(*start, seeds)
    near_object, near_background = (
        np.exp(-(np.minimum(scene.geodesics.distance(side) / reach, 5) ** 2))
        for side in (guides.seeds > 0, guides.seeds < 0)
    )
    pull = near_object - near_background
    trust = 1 - np.abs(pull)
    mask = np.where(np.abs(pull) > 0.5, pull > 0, start.mask)
    return scene.settle(trust * start.odds + SEED_ODDS * pull, mask, seeds, colour * trust)


def _hard_seeds(scene: Scene, guides: Guides) -> NDArray[np.int32]:
    """The user's seeds, and background all round a box."""
    seeds = np.zeros(scene.frame.shape, np.int32) if guides.seeds is None else guides.seeds
    return seeds if guides.box is None else np.where((seeds == 0) & ~guides.box, -1, seeds)


def _wanted_pieces(mask: NDArray[np.bool_], guides: Guides) -> NDArray[np.bool_]:
    """Drop the pieces that nothing in the prompt asks for."""
    pieces, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
    if count < 2:
        return mask
    wanted = np.zeros(count + 1, bool)
    guesses = [guess > 0.5 for guess in (guides.mask, guides.probability) if guess is not None]
    if guides.box is not None:
        sizes = np.bincount(pieces[mask], minlength=count + 1)
        wanted = sizes >= MIN_PIECE * sizes.max()
    for marked in guesses if guides.seeds is None else [*guesses, guides.seeds > 0]:
        wanted[pieces[marked]] = True
    return wanted[pieces] & mask


def _confidence(scene: Scene, mask: NDArray[np.bool_], gain: NDArray[np.float32]) -> float:
    """High where the outline lies on edges and the cells on each side agree with it."""
    if not mask.any() or mask.all():
        return 0.0
    agreement = (gain[mask] > 0).mean() + (gain[~mask] < 0).mean() - 1
    return math.sqrt(min(max(1 - scene.flatness(mask), 0), 1)) * max(float(agreement), 0) ** 2
