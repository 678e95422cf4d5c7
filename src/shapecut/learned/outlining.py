"""From a prompt to an outline: find the pose on a coarse grid, then run the loop on a fine one."""

import numpy as np
from scipy import ndimage

from ..engine.boundary import sharpen
from ..engine.loop import Labels, Run, iterate
from ..engine.outline import Outline, Round
from ..engine.prompt import Prompt, Region
from ..grid.contrast import contrast_weights
from ..grid.graph import GridGraph
from ..image import windows
from ..image.picture import Picture
from ..plain.prior import PlainPrior
from . import search, trust
from .appearance import with_bands
from .estimate import COARSE_ROUNDS, FINE_ROUNDS, Estimate
from .fields import Floats, length, slopes
from .hints import Hints
from .model import Model
from .view import Box

LEARNED_SMOOTHNESS = 0.5  # The networks have weighed the edges already.
# Without them, a shape is smoothed as much as its thickness, in cells, can bear.
SMOOTHNESS_BY_THICKNESS, MAX_SMOOTHNESS = 0.13, 10.0
CRISP_RELIEF = 0.8  # Crisp colours need less of it.
OVERRULED_ODDS = 2.0  # What the cut's word counts for where it differs from the judge's.
STRAY_SIZE, STRAY_PRIOR = 0.1, 0.4  # Of the largest piece, and the least probability.
SETTLED = 0.05  # The share of the object that may change in a last round.
ROOM = 0.08  # Round a box that the user did not draw, as people leave round one they do.
LOOSE = 0.87  # A box is loose if the object and its room take less than this of each side.
# Where cells span more pixels than this and colours separate this well, the outline is cut again at
# full resolution. Otherwise edges are too vague, or too misleading, to improve on interpolation.
SHARPEN_FROM, CRISP = 3.5, 0.55
IRREGULAR, CORRECTING_DETAIL = 0.85, 2.1  # A regularity, and a factor on the fine grid's cells.
SURE_ODDS = 7.0  # Surer cells count as this sure.
LOOSE_SHAPES, CLEAR_COLOURS = 0.83, 0.45  # Of regularity and separation: animals, not organs.


class Outliner:
    """Outlines one object in one picture."""

    def __init__(self, model: Model, picture: Picture, prompt: Prompt) -> None:
        self.model, self.prompt = model, prompt
        self.picture = with_bands(picture, model.appearance.bands) if model.appearance else picture
        self.judges = model.judges
        # Someone who corrects a shape with limbs wants the last pixel, whatever the time.
        self.detailed = (
            prompt.seeds is not None and model.regularity < IRREGULAR and picture.ndim == 2
        )
        self.limit = Box.of(
            prompt.extent if prompt.box and prompt.extent else windows.whole(picture.shape)
        )

    def outline(self) -> Outline:
        rough = self._boxed() if self.prompt.box else self._searched()
        if rough is None or (
            rough.view.blank and not (self.prompt.mask or self.prompt.probability)
        ):
            return Outline.nothing(self.picture.ndim)
        estimate = rough.closer(self.limit, CORRECTING_DETAIL if self.detailed else 1.0)
        run, rounds = self._loop(estimate)
        if not run.mask.any():
            return Outline.nothing(self.picture.ndim)
        odds = _agreeing(run.gains, self._without_strays(run.labels, rounds[-1]))
        estimate.believe(odds)
        if self.prompt.box and self.prompt.seeds and _yields_to_colour(self.model):
            window, labels = PlainPrior().advised(
                self.picture, self.prompt, estimate.view.frame, odds
            )
        else:
            window, labels = self._lifted(estimate, odds)
        confidence = trust.confidence(self.model, estimate)
        return Outline(window, labels, confidence, run.converged, rounds=rounds)

    def _posed(self, box: Box) -> Estimate:
        estimate = Estimate.in_box(self.model.guesses, self.picture, box)
        hints = Hints(self.prompt, estimate.view, self.model)
        for judge in self.judges[:COARSE_ROUNDS]:
            estimate.believe(hints.added_to(judge(estimate)))
        return estimate

    def _boxed(self) -> Estimate:
        """Pose the shape in the user's box, and look closer if that proves loose."""
        estimate = self._posed(self.limit)
        filled = estimate.box.grown(ROOM).within(self.limit).overlap(self.limit)
        boxes = [estimate.box] if filled < LOOSE**self.picture.ndim else []
        if self.model.appearance:
            boxes += search.better_within(self.model.appearance.detector, estimate)
        return self._best(boxes)[1] if boxes else estimate

    def _searched(self) -> Estimate | None:
        """Find the object without a box. With no prompt at all, it may prove absent."""
        boxes = search.boxes(self.model, self.picture, self.prompt)
        if not boxes:
            return None
        likeness, best = self._best(boxes)
        return best if self.prompt.extent or likeness >= trust.PRESENT else None

    def _best(self, boxes: list[Box]) -> tuple[float, Estimate]:
        """Move each box onto what it holds, and keep the most convincing, with its likeness."""
        tried = []
        for box in boxes:
            for _ in range(2):
                estimate = self._posed(box.grown(ROOM).within(self.limit))
                box = estimate.box
            tried.append((trust.likeness(self.model, estimate), estimate))
        return max(tried, key=lambda one: one[0])

    def _loop(self, estimate: Estimate) -> tuple[Run, tuple[Round, ...]]:
        view, judges = estimate.view, self.judges[COARSE_ROUNDS:]
        hints = Hints(self.prompt, view, self.model)
        weights = contrast_weights(
            view.channels,
            diagonals=len(view.shape) == 2,
            spacing=view.step.tolist(),
            strength=self._smoothness(estimate),
        )
        priors: list[Floats] = []
        odds = estimate.belief

        def gain(labels: Labels) -> Floats:
            nonlocal odds
            if priors:
                estimate.believe(_agreeing(odds, labels))
            judge = judges[min(len(priors), len(judges) - 1)]
            priors.append(estimate.shape.patchwise)
            odds = hints.added_to(
                judge(estimate), estimate.crispness if hints.guess is not None else 0.0
            )
            return np.where(view.allowed > 0, odds, np.float32(-np.inf))

        start = np.zeros(view.shape, np.uint16)
        run = iterate(
            GridGraph(weights),
            gain,
            start,
            seeds=hints.seeds,
            rounds=FINE_ROUNDS + 1,
            settled=SETTLED,
        )
        return run, tuple(
            Round(view.frame, *step) for step in zip(priors, run.history, strict=True)
        )

    def _without_strays(self, labels: Labels, last: Round) -> Labels:
        """Drop small pieces that neither the shape nor a seed asks for."""
        pieces, count = ndimage.label(labels, np.ones((3,) * labels.ndim))
        if count < 2:
            return labels
        sizes = np.bincount(pieces[labels > 0])
        wanted = sizes >= STRAY_SIZE * sizes.max()
        wanted[pieces[last.prior.sum(0) > STRAY_PRIOR]] = True
        if self.prompt.seeds:
            wanted[pieces[self.prompt.seeds.on(last.frame) > 0]] = True
        return labels * wanted[pieces]

    def _smoothness(self, estimate: Estimate) -> float:
        """The cut's price of an edge in flat surroundings, in log-odds."""
        if self.model.appearance:
            return LEARNED_SMOOTHNESS
        shape = estimate.shape.patchwise.sum(0)
        thickness = shape.sum() / (length(slopes(shape)).sum() + 1e-6)
        bearable = float(min(SMOOTHNESS_BY_THICKNESS * thickness**2, MAX_SMOOTHNESS))
        return bearable * (1 - CRISP_RELIEF * estimate.crispness)

    def _lifted(self, estimate: Estimate, odds: Floats) -> Region:
        """Interpolate the odds at full resolution, which places the outline within a cell."""
        frame, mask = estimate.view.frame, odds.max(0) > 0
        cells = windows.grow(windows.bounds(mask) or (), 1, frame.shape)
        window = windows.overlap(
            frame.window(self.picture.shape, cells), windows.between(*self.limit)
        )
        coarse = frame.steps.min() > SHARPEN_FROM and estimate.separation > CRISP
        if coarse or (self.detailed and estimate.separation > CRISP / 2):
            inside = sharpen(self.picture, frame, mask).over(window)
        else:
            inside = frame.lift(odds.max(0), window) > 0
        if len(odds) == 1:
            return Region(window, inside)
        values = np.array(self.model.labels, np.min_scalar_type(max(self.model.labels)))
        return Region(window, values[frame.lift(odds, window).argmax(0)] * inside)


def _yields_to_colour(model: Model) -> bool:
    """Whether the shapes vary so much, and stand out so well, that colour corrects them better."""
    loose = len(model.labels) == 1 and model.regularity < LOOSE_SHAPES
    return loose and model.appearance is not None and model.appearance.separation > CLEAR_COLOURS


def _agreeing(odds: Floats, labels: Labels) -> Floats:
    """Bound the odds, and make each cell favour the label that the cut gave it."""
    chosen = labels == np.arange(1, len(odds) + 1).reshape(-1, *(1,) * labels.ndim)
    best = odds.max(0)
    agreed = np.where(labels > 0, (best > 0) & ((odds == best) & chosen).any(0), best <= 0)
    bounded = np.maximum(odds - np.maximum(best - SURE_ODDS, 0), -SURE_ODDS)
    return np.where(
        agreed, bounded, np.where(chosen, OVERRULED_ODDS, -OVERRULED_ODDS).astype(np.float32)
    )
