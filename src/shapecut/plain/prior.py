"""The loop with colour histograms for appearance and the prompt for a prior."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..engine.boundary import sharpen
from ..engine.loop import Labels, iterate
from ..engine.outline import Outline
from ..engine.prompt import Guides, Prompt
from ..grid.neighbours import Window, edge_ends
from ..image import windows
from ..image.filters import blur
from ..image.picture import Picture
from .growth import grow
from .scene import EDGE_FLOOR, Scene

CONTEXT = 0.15  # Of the object's size on each side: where the background's colours are learned.
SEEDED_CONTEXT = 0.5  # More for seeds alone, which tell the size only roughly.
MIN_CONTEXT = 4  # Pixels.
ZOOM = 4  # Between the windows in which a region is grown from seeds.
ROUNDS = 8
COLOUR_WEIGHT = 0.12  # Of the log-ratio, against edge weights of at most 1.
COLOUR_LIMIT = 5.0
BOX_WEIGHT = 1.0
BOX_POWER = 4
BOX_REACH = 0.85
GUESS_WEIGHT = 1.0
GUESS_BLUR = 0.05  # Of the guess's size: how far a rough mask's outline is doubted.
SEED_WEIGHT = 4.0
SEED_REACH = 0.1  # In path length: a seed speaks for its surroundings as far as an edge.
GROWTH_WEIGHT = 1.0
MIN_PIECE = 0.1  # Of the largest piece. Smaller ones are look-alikes in the background.
KEPT_SCENES = 4


class PlainPrior:
    """No shape. One instance serves one picture, and keeps its last few graphs for corrections."""

    def __init__(self) -> None:
        self._scenes: list[Scene] = []

    def outline(self, picture: Picture, prompt: Prompt) -> Outline:
        scene, grown = self._choose_scene(picture, prompt)
        guides = prompt.on(scene.frame)
        if not (guides.mask is not None or guides.probability is not None or np.ptp(scene.values)):
            return Outline.nothing(picture.ndim)
        odds, start = _prompt_odds(scene, guides, grown)
        seeds = _hard_seeds(guides)

        def colour_odds(inside: NDArray[np.bool_]) -> NDArray[np.float32]:
            # A box around the whole image leaves only its rim to stand for the background.
            outside = ~inside if not inside.all() else scene.rim()
            ratio = scene.colours.log_ratio(inside & scene.valid, outside & scene.valid)
            return ratio.clip(-COLOUR_LIMIT, COLOUR_LIMIT) * scene.valid

        def gain(labels: Labels) -> NDArray[np.float32]:
            return weight * (colour_odds(labels > 0) + odds)

        # Area grows faster with the grid than outline does; this keeps their balance.
        weight = np.float32(COLOUR_WEIGHT * 160 / scene.valid.size ** (1 / picture.ndim))
        run = iterate(scene.graph, gain, start, seeds=seeds, rounds=ROUNDS)
        mask = _wanted_pieces(run.mask, guides)
        window, labels = sharpen(picture, scene.frame, mask, scene.values)
        if prompt.box and prompt.extent:
            labels, window = windows.move(labels, window, prompt.extent), prompt.extent
        return Outline(window, labels, _confidence(scene, mask, run.gains[0]), run.converged)

    def _choose_scene(self, picture: Picture, prompt: Prompt) -> tuple[Scene, NDArray[np.float32] | None]:
        """Frame the object. For seeds alone, also give the region that grows from them."""
        extent = prompt.extent or windows.whole(picture.shape)
        if prompt.gives_size or prompt.seeds is None:
            return self._scene(picture, _with_context(extent, CONTEXT, picture.shape)), None
        tries = [
            (scene, grow(scene, prompt.seeds.on(scene.frame)))
            for scene in self._zooms(picture, extent)
        ]
        scene, growth = min(tries, key=lambda tried: tried[1].cost)
        found = scene.frame.window(picture.shape, windows.bounds(growth.mask))
        window = _with_context(windows.union([found, extent]), SEEDED_CONTEXT, picture.shape)
        closer = self._scene(picture, window)
        return closer, closer.frame.take(scene.frame.lift(growth.mask, found), found) if 0 else _carry(scene, closer, growth.mask)

    def _zooms(self, picture: Picture, extent: Window) -> Iterator[Scene]:
        """The whole picture, then ever smaller windows on the seeds, down to single pixels."""
        scene = self._scene(picture, windows.whole(picture.shape))
        yield scene
        margin = np.divide(picture.shape, 2)
        while scene.frame.steps.max() > ZOOM / 2:
            margin = margin / ZOOM
            if (margin < np.divide(windows.shape_of(extent), 2)).any():
                return
            scene = self._scene(picture, windows.grow(extent, margin, picture.shape))
            yield scene

    def _scene(self, picture: Picture, window: Window) -> Scene:
        kept = [scene for scene in self._scenes if scene.window == window]
        scene = kept[0] if kept else Scene(picture, window)
        others = [other for other in self._scenes if other is not scene]
        self._scenes = [scene, *others][:KEPT_SCENES]
        return scene


def _carry(source: Scene, target: Scene, mask: NDArray[np.bool_]) -> NDArray[np.float32]:
    from ..image.frame import Frame
    inverse = np.linalg.inv(source.frame.matrix)
    frame = Frame(source.frame.to_grid(target.frame.origin), inverse @ target.frame.matrix, target.frame.shape)
    return frame.take(mask)


def _with_context(window: Window, share: float, shape: tuple[int, ...]) -> Window:
    margin = np.maximum(share * np.array(windows.shape_of(window)), MIN_CONTEXT)
    return windows.grow(window, margin, shape)


def _prompt_odds(
    scene: Scene, guides: Guides, grown: NDArray[np.float32] | None
) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Give the log-odds of the object from the prompt alone, and the mask to start from."""
    odds = np.zeros(scene.frame.shape, np.float32)
    guesses = []
    if guides.mask is not None:
        guesses.append(guides.mask)
        odds += GUESS_WEIGHT * _logit(_doubted(guides.mask))
    if guides.probability is not None:
        guesses.append(guides.probability)
        odds += GUESS_WEIGHT * _logit(guides.probability)
    if grown is not None:
        guesses.append(grown)
        odds += GROWTH_WEIGHT * (2 * _doubted(grown) - 1)
    start = np.mean(guesses, axis=0) > 0.5 if guesses else np.zeros(odds.shape, bool)
    if guides.box is not None:
        start &= guides.box
        if not start.any():
            start = guides.box
            odds += BOX_WEIGHT * _box_odds(guides.box)
    if guides.seeds is not None:
        near = [scene.geodesics.distance(side) for side in (guides.seeds > 0, guides.seeds < 0)]
        pull = np.exp(-np.minimum(near[0] / SEED_REACH, 30)) - np.exp(-np.minimum(near[1] / SEED_REACH, 30))
        odds += SEED_WEIGHT * pull
        start = np.where(np.abs(pull) > 0.5, pull > 0, start)
    return odds, start


def _logit(probability: NDArray[np.float32]) -> NDArray[np.float32]:
    clipped = probability.clip(0.02, 0.98)
    return np.log(clipped / (1 - clipped))


def _doubted(mask: NDArray[np.float32]) -> NDArray[np.float32]:
    return blur(mask, GUESS_BLUR * float(mask.sum()) ** (1 / mask.ndim))


def _box_odds(box: NDArray[np.bool_]) -> NDArray[np.float32]:
    """An object fills its box's middle more often than its sides, and those than its corners."""
    cells = windows.bounds(box) or windows.whole(box.shape)
    reach = sum(
        (np.abs((2 * along + 1 - axis.start - axis.stop) / (axis.stop - axis.start)) / BOX_REACH).astype(np.float32) ** BOX_POWER
        for along, axis in zip(np.ogrid[windows.whole(box.shape)], cells, strict=True)
    )
    return np.maximum(1 - reach, -2)


def _hard_seeds(guides: Guides) -> NDArray[Any] | None:
    """The user's seeds, and background all round a box."""
    if guides.box is None:
        return guides.seeds
    outside = -(~guides.box).astype(np.int32)
    return outside if guides.seeds is None else np.where(guides.seeds != 0, guides.seeds, outside)


def _wanted_pieces(mask: NDArray[np.bool_], guides: Guides) -> NDArray[np.bool_]:
    """Drop the pieces that nothing in the prompt asks for."""
    pieces, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
    if count < 2:
        return mask
    wanted = np.zeros(count + 1, bool)
    guesses = [guess > 0.5 for guess in (guides.mask, guides.probability) if guess is not None]
    if guides.box is not None and not guesses:
        sizes = np.bincount(pieces[mask])
        wanted = sizes >= MIN_PIECE * sizes.max()
    for marked in guesses if guides.seeds is None else [*guesses, guides.seeds > 0]:
        wanted[pieces[marked]] = True
    return wanted[pieces] & mask


def _confidence(scene: Scene, mask: NDArray[np.bool_], gain: NDArray[np.float32]) -> float:
    """High where the outline lies on edges and the pixels on each side agree with it."""
    if not mask.any() or mask.all():
        return 0.0
    flatness = []
    for offset, weight in scene.weights.items():
        here, there = edge_ends(offset, mask.shape)
        scale = scene.length(offset) / min(scene.spacing)
        flatness.append(weight[here][mask[here] != mask[there]] * scale - EDGE_FLOOR)
    on_edges = 1 - np.concatenate(flatness).mean()
    agreement = (gain[mask] > 0).mean() + (gain[~mask] < 0).mean() - 1
    return math.sqrt(np.clip(on_edges, 0, 1) * max(agreement, 0))
