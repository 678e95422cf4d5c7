"""Cross-validation of a training set: what to expect from a prior on cases it has not seen."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import metrics
from .image import windows
from .image.picture import ChannelAxis
from .learned.examples import Spacing, TrainingSet
from .learned.model import learn
from .learned.prior import ShapePrior
from .segmentation import segment

BOX_MARGIN = (0.02, 0.12)  # Of the object's size on each side, as people draw boxes.


@dataclass(frozen=True)
class Validation:
    """Attributes
    ----------
    scores : list of dict
        For each case, those of `metrics.score`, its ``confidence`` and its ``fold``.
    """

    scores: list[dict[str, float]]

    @property
    def mean(self) -> dict[str, float]:
        """Each score's mean over the cases that have it. A missed object has infinite distances."""
        names = dict.fromkeys(name for case in self.scores for name in case if name != "fold")
        return {
            name: float(np.mean([case[name] for case in self.scores if name in case]))
            for name in names
        }


def cross_validate(
    masks: Sequence[Any],
    images: Sequence[Any],
    *,
    groups: Sequence[Hashable] | None = None,
    folds: int = 5,
    prompt: Literal["box", "none"] = "box",
    appearance: bool = True,
    progress: Callable[[int, int], None] | None = None,
    spacing: Spacing = None,
    channel_axis: ChannelAxis = "auto",
    instances: bool = False,
    names: Sequence[str] | None = None,
    **freedom: Any,
) -> Validation:
    """Segment each case with a prior fitted to the other folds, and score it against its mask.

    Parameters
    ----------
    masks, images, spacing, channel_axis, instances, names, **freedom
        As for `ShapePrior.fit`.
    groups : sequence, optional
        A patient or other group for each case. A group is never split between folds.
    folds : int
        Fewer are used if there are fewer groups.
    prompt : {"box", "none"}
        Whether each object gets a slightly loose box, or nothing.
    appearance : bool
        Whether the priors learn from the images, or from the masks alone.
    progress : callable, optional
        Called with the number of cases done and their total.

    Returns
    -------
    Validation
        With `scores` for each case and their `mean`.
    """
    if prompt not in ("box", "none") or (prompt == "none" and not appearance):
        raise ValueError(f'prompt must be "box" or, with appearance, "none", got {prompt!r}')
    if images is None:
        raise ValueError("images must hold an image for each mask, got None")
    training = TrainingSet(masks, images, spacing, channel_axis, instances, names)
    fold_of = _assign_folds(
        range(len(training.names)) if groups is None else groups, folds, len(training.names)
    )
    scores: dict[int, dict[str, float]] = {}
    for fold in range(fold_of.max() + 1):
        rest = np.flatnonzero(fold_of != fold).tolist()
        prior = ShapePrior(learn(training.subset(rest), appearance=appearance, **freedom))
        for case in np.flatnonzero(fold_of == fold).tolist():
            scores[case] = _score(training, case, prior, boxed=prompt == "box") | {"fold": fold}
            if progress:
                progress(len(scores), len(fold_of))
    return Validation([scores[case] for case in sorted(scores)])


def _assign_folds(groups: Sequence[Hashable], folds: int, count: int) -> np.ndarray:
    """Deal the groups, largest first, each to the fold that has fewest cases."""
    if len(groups) != count:
        raise ValueError(f"groups must have one entry for each of {count} masks, got {len(groups)}")
    members: dict[Hashable, list[int]] = {}
    for case, group in enumerate(groups):
        members.setdefault(group, []).append(case)
    if min(folds, len(members)) < 2:
        raise ValueError(
            f"cross-validation needs 2 folds and 2 groups or more, got {folds} and {len(members)}"
        )
    fold_of, loads = np.zeros(count, int), np.zeros(min(folds, len(members)))
    for cases in sorted(members.values(), key=len, reverse=True):
        fold_of[cases] = loads.argmin()
        loads[loads.argmin()] += len(cases)
    return fold_of


def _score(training: TrainingSet, case: int, prior: ShapePrior, boxed: bool) -> dict[str, float]:
    truth = training.labels(case)
    picture, rng = training.picture(case, truth.shape), np.random.default_rng(case)
    boxes = []
    for window, _ in training.objects(truth) if boxed else ():
        below, above = rng.uniform(*BOX_MARGIN, (2, truth.ndim)) * windows.shape_of(window)
        boxes.append([*(windows.starts(window) - below), *(windows.stops(window) + above)])
    found, confidence = np.zeros(truth.shape, np.int32), 0.0
    if boxes or not boxed:
        result = segment(picture, box=boxes or None, prior=prior)  # type: ignore[arg-type]
        confidence = result.confidence
        for one in result.objects:
            found[one.window][one.patch] = one.label
    labels = found if len(prior.labels) > 1 else found > 0
    return metrics.score(labels, truth, picture.spacing) | {"confidence": confidence}
