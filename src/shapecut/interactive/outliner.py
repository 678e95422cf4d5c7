"""Outlines a session's open objects, running the prior only where a prompt has changed."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..engine.outline import Outline, Round
from ..engine.prompt import Prompt
from ..image import windows
from ..image.picture import Picture
from ..result import Segment
from ..segmentation import checked_prior, outline_each
from .drafts import Draft, beside, numbered

ROOM = 0.07  # Round a detected object, for the box in which it is corrected.


class Outlined(NamedTuple):
    """All objects, the one touched last at the end, with that one's rounds."""

    drafts: tuple[Draft, ...] = ()
    converged: bool = True
    rounds: tuple[Round, ...] = ()


class Outliner:
    """One instance of a prior, which may keep its graphs, and its last answers."""

    def __init__(self, choice: Any) -> None:
        self.choice, self._prior = choice, checked_prior(choice)
        self.labels: tuple[int, ...] = getattr(self._prior, "labels", None) or (1,)
        self._answers: dict[Prompt, Outline] = {}

    def outline(self, picture: Picture, prompt: Prompt) -> Outline:
        if prompt not in self._answers:
            self._answers[prompt] = self._prior.outline(picture, prompt)
        return self._answers[prompt]

    def update(self, picture: Picture, drafts: Sequence[Draft]) -> Outlined:
        """Outline the drafts that are not fixed, around those that are."""
        parts = self.labels if len(self.labels) > 1 else (1,)
        span, unprompted = max(parts), getattr(self._prior, "has_appearance", False)
        drafts = [one if one.fixed else one.with_parts(parts) for one in numbered(drafts, span)]
        prompts = {
            draft.id: draft.prompt
            for draft in sorted(drafts, key=lambda draft: draft.id)
            if not draft.fixed and (unprompted or draft.prompt.extent)
        }
        result = outline_each(None, picture, prompts, self, {})
        self._answers = {prompt: self._answers[prompt] for prompt in prompts.values()}
        fixed = [found for draft in drafts if draft.fixed for found in draft.objects]
        objects: dict[int, list[Segment]] = {}
        for found in result.objects:
            if left := beside(found, fixed):
                objects.setdefault(-(-found.id // span), []).append(left)
        drafts = [one if one.fixed else _showing(one, objects.get(one.id, [])) for one in drafts]
        last = self._answers.get(drafts[-1].prompt)
        return Outlined(tuple(drafts), result.converged, last.rounds if last else ())

    def detect(self, picture: Picture, drafts: Sequence[Draft]) -> list[Draft]:
        """Outline with no prompt, with the known objects hidden so that another one is found."""
        known = [found for draft in drafts for found in draft.objects]
        frozen = [replace(draft, fixed=True) for draft in drafts]
        new = self.update(_hiding(picture, known), [*frozen, Draft()]).drafts[-1]
        if not new.objects:
            return []
        extent = windows.union(found.window for found in new.objects)
        box = windows.grow(extent, ROOM * np.array(windows.shape_of(extent)), picture.shape)
        return [replace(new, prompt=Prompt(box), fixed=True)]


def _hiding(picture: Picture, objects: Sequence[Segment]) -> Picture:
    if not objects:
        return picture
    nodata = np.zeros(picture.data.shape, bool) if picture.nodata is None else picture.nodata.copy()
    for found in objects:
        nodata[found.window][found.patch] = True
    return replace(picture, nodata=nodata)


def _showing(draft: Draft, objects: list[Segment]) -> Draft:
    """Keep the segments that did not change, so that a viewer need not draw them again."""
    if len(objects) == len(draft.objects) and all(map(_same, objects, draft.objects)):
        return draft
    return replace(draft, objects=tuple(objects))


def _same(first: Segment, second: Segment) -> bool:
    return all(
        getattr(first, name) == getattr(second, name)
        for name in ("id", "label", "window", "confidence", "fitted")
    ) and np.array_equal(first.patch, second.patch)
