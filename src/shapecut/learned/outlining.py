"""From a prompt to an outline: find the pose on a coarse grid, then run the loop on a fine one."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..engine.loop import Labels, Run, iterate
from ..engine.outline import Outline, Round
from ..engine.prompt import Prompt
from ..grid.contrast import contrast_weights
from ..grid.graph import GridGraph
from ..image import windows
from ..image.picture import Picture
from . import search, trust
from .appearance import with_bands
from .colour_judge import ColourJudge
from .estimate import COARSE_ROUNDS, FINE_ROUNDS, Estimate, Judge
from .fields import Floats
from .hints import Hints
from .model import Model
from .view import Box

SMOOTHNESS = 0.5  # The cut's price of an edge in flat surroundings, in log-odds.
SETTLED = 0.05
ROOM = 0.08  # Round a box that the user did not draw, as people leave round one they do.
LIFT_ODDS = 4.0  # Surer cells count as this sure when the outline is interpolated between them.


class Outliner:
    """Outlines one object in one picture."""

    def __init__(self, model: Model, picture: Picture, prompt: Prompt) -> None:
        self.model, self.prompt = model, prompt
        self.judges: Sequence[Judge]
        if model.appearance:
            self.picture, self.judges = (
                with_bands(picture, model.appearance.bands),
                model.appearance.judges,
            )
        else:
            judge = ColourJudge(float(np.median(model.rebuilt)))
            self.picture, self.judges = picture, [judge] * (COARSE_ROUNDS + FINE_ROUNDS)
        self.limit = Box.of(
            prompt.extent if prompt.box and prompt.extent else windows.whole(picture.shape)
        )

    def outline(self) -> Outline:
        rough = self._posed(self.limit) if self.prompt.box else self._searched()
        if rough is None or (
            rough.view.blank and not (self.prompt.mask or self.prompt.probability)
        ):
            return Outline.nothing(self.picture.ndim)
        estimate = rough.closer(self.limit)
        run, rounds = self._loop(estimate)
        if not run.mask.any():
            return Outline.nothing(self.picture.ndim)
        window, labels = self._lifted(estimate, run)
        confidence = trust.confidence(self.model, estimate, rounds[-1].prior)
        return Outline(window, labels, confidence, run.converged, rounds=rounds)

    def _posed(self, box: Box) -> Estimate:
        estimate = Estimate.in_box(self.model.guesses, self.picture, box)
        hints = Hints(self.prompt, estimate.view, self.model.labels)
        for judge in self.judges[:COARSE_ROUNDS]:
            estimate.believe(hints.added_to(judge(estimate)))
        return estimate

    def _searched(self) -> Estimate | None:
        """Try each likely box, move it onto what it holds, and keep the most convincing."""
        tried = []
        for box in search.boxes(self.model, self.picture, self.prompt):
            for _ in range(2):
                estimate = self._posed(box.grown(ROOM).within(self.limit))
                box = estimate.box
            tried.append((trust.likeness(self.model, estimate), estimate))
        likeness, best = max(tried, key=lambda one: one[0], default=(0.0, None))
        self.debug = tried
        return best if self.prompt.extent or likeness >= trust.PRESENT else None

    def _loop(self, estimate: Estimate) -> tuple[Run, tuple[Round, ...]]:
        view, judges = estimate.view, self.judges[COARSE_ROUNDS:]
        hints = Hints(self.prompt, view, self.model.labels)
        weights = contrast_weights(
            view.channels,
            diagonals=len(view.shape) == 2,
            spacing=view.step.tolist(),
            strength=SMOOTHNESS,
        )
        priors: list[Floats] = []
        odds = estimate.belief

        def gain(labels: Labels) -> Floats:
            nonlocal odds
            if priors:
                estimate.believe(_agreeing(odds, labels))
            judge = judges[min(len(priors), len(judges) - 1)]
            priors.append(estimate.shape.patchwise)
            odds = hints.added_to(judge(estimate))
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
        estimate.believe(_agreeing(odds, run.labels))
        self.odds = _agreeing(odds, run.labels)
        return run, tuple(
            Round(view.frame, *step) for step in zip(priors, run.history, strict=True)
        )

    def _lifted(self, estimate: Estimate, run: Run) -> tuple[tuple[slice, ...], NDArray]:
        """Interpolate the odds at full resolution, which places the outline within a cell."""
        frame = estimate.view.frame
        cells = windows.grow(windows.bounds(run.mask) or (), 1, frame.shape)
        window = windows.overlap(
            frame.window(self.picture.shape, cells), windows.between(*self.limit)
        )
        odds = frame.lift(
            self.odds - np.maximum(self.odds.max(0) - LIFT_ODDS, 0).clip(min=0), window
        )
        values = np.array(self.model.labels, np.min_scalar_type(max(self.model.labels)))
        if len(values) == 1:
            return window, (odds[0] > 0).view(np.uint8)
        return window, values[odds.argmax(0)] * (odds.max(0) > 0)


def _agreeing(odds: Floats, labels: Labels) -> Floats:
    """Change the odds as little as it takes for each cell to favour the label that the cut gave."""
    chosen = labels == np.arange(1, len(odds) + 1).reshape(-1, *(1,) * labels.ndim)
    lead = np.maximum((odds * chosen).sum(0), np.float32(0.3)) * (labels > 0)
    return np.where(chosen, lead, np.clip(odds, -LIFT_ODDS * 2, lead - np.float32(0.3)))
