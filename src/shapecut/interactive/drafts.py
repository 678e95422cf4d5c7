"""The objects of a session, and which of them a box or a stroke is meant for."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from ..engine.prompt import Prompt, Region
from ..grid.neighbours import Window
from ..image import windows
from ..result import Segment
from .strokes import Stroke, painted_over

SAME_BOX = 0.5  # The overlap over union from which a box is another's redrawing.
REACH = 0.5  # Of a box's size. A stroke farther out than this is meant for something else.


@dataclass(frozen=True, eq=False)
class Draft:
    """One object: what the user has said of it, and the segments that came of that."""

    id: int = 0
    prompt: Prompt = field(default_factory=Prompt)
    strokes: tuple[Stroke, ...] = ()
    objects: tuple[Segment, ...] = ()
    """One, or one for each part of a labelled prior."""
    fixed: bool = False
    """Whether `objects` stay as they are until the next prompt: found, drawn or accepted."""
    accepted: bool = False

    @classmethod
    def of(cls, found: Segment, *, accepted: bool = False) -> Self:
        prompt = Prompt(mask=Region(found.window, found.patch))
        return cls(found.id, prompt, objects=(found,), fixed=True, accepted=accepted)

    def boxed(self, box: Window) -> Self:
        return self._opened(replace(self.prompt, box=box, mask=None))

    def stroked(self, stroke: Stroke, pixels: NDArray[np.intp], shape: tuple[int, ...]) -> Self:
        seeds = painted_over(self.prompt.seeds, pixels, stroke.label, shape)
        opened = self._opened(replace(self.prompt, seeds=seeds))
        return replace(opened, strokes=(*self.strokes, stroke))

    def as_accepted(self) -> Self:
        return replace(self, fixed=True, accepted=True)

    def with_parts(self, parts: Sequence[int]) -> Self:
        """Give the first of `parts` to the seeds that were marked for another prior's."""
        seeds = self.prompt.seeds
        if (
            seeds is None
            or not (foreign := (seeds.labels > 0) & ~np.isin(seeds.labels, parts)).any()
        ):
            return self
        labels = np.where(foreign, np.int32(parts[0]), seeds.labels)
        return replace(self, prompt=replace(self.prompt, seeds=seeds._replace(labels=labels)))

    def covers(self, pixels: NDArray[np.intp]) -> int:
        """Count the pixels that lie on the object."""
        count = 0
        for found in self.objects:
            inside = _inside(pixels, found.window) - windows.starts(found.window)
            count += int(np.count_nonzero(found.patch[tuple(inside.T)]))
        return count

    def _opened(self, prompt: Prompt) -> Self:
        return replace(self, prompt=prompt, fixed=False, accepted=False)


def meant_by_box(drafts: Sequence[Draft], box: Window) -> Draft | None:
    """The pending object that a box redraws or bounds, if it does not begin a new one."""
    for draft in reversed([draft for draft in drafts if not draft.accepted]):
        extent = draft.prompt.extent
        if extent is None:
            return draft
        common = _size(windows.overlap(extent, box))
        if not draft.prompt.gives_size and common == _size(extent):
            return draft
        if common >= SAME_BOX * (_size(extent) + _size(box) - common):
            return draft
    return None


def meant_by_stroke(
    drafts: Sequence[Draft], pixels: NDArray[np.intp], background: bool, shape: tuple[int, ...]
) -> Draft | None:
    """The object that a stroke corrects, if it does not begin a new one."""
    pending = [draft for draft in reversed(drafts) if not draft.accepted]
    if touched := under(pending, pixels):
        return touched
    for margin in (0, REACH):
        for draft in pending:
            extent = draft.prompt.extent
            if extent is None or not draft.prompt.gives_size:
                return draft
            near = windows.grow(extent, margin * np.array(windows.shape_of(extent)), shape)
            if len(_inside(pixels, near)):
                return draft
    return under(drafts, pixels) or (pending[0] if pending and background else None)


def under(drafts: Iterable[Draft], pixels: NDArray[np.intp]) -> Draft | None:
    """The object that holds most of the pixels, if any holds one."""
    best = max(drafts, key=lambda draft: draft.covers(pixels), default=None)
    return best if best and best.covers(pixels) else None


def numbered(drafts: Sequence[Draft], span: int) -> list[Draft]:
    """Give an id to each open draft that has none, or one whose `span` values are in use."""
    taken = {-(-found.id // span) for draft in drafts if draft.fixed for found in draft.objects}
    last = max([0, *taken, *(draft.id for draft in drafts if not draft.fixed)])
    renumbered = []
    for draft in drafts:
        if not draft.fixed and (not draft.id or draft.id in taken):
            last += 1
            draft = replace(draft, id=last)
        renumbered.append(draft)
    return renumbered


def is_known(found: Segment, others: Iterable[Segment]) -> bool:
    """Whether `others` hold most of a segment."""
    left = beside(found, others)
    return left is None or bool(2 * left.patch.sum() < found.patch.sum())


def beside(found: Segment, others: Iterable[Segment]) -> Segment | None:
    """Take from a segment what `others` hold; None if nothing is left."""
    patch, fitted = found.patch, found.fitted
    for other in others:
        if all(windows.shape_of(windows.overlap(other.window, found.window))):
            lost = patch & windows.move(other.patch, other.window, found.window)
            if lost.any():
                patch = patch & ~lost
                straight = fitted is not None and other.fitted is not None
                fitted = shapely.difference(fitted, other.fitted) if straight else None
    if patch is found.patch:
        return found
    tight = windows.bounds(patch)
    if tight is None:
        return None
    window = windows.shift(tight, found.window)
    return replace(found, window=window, patch=patch[tight], fitted=fitted)


def redrawn(
    drafts: Sequence[Draft], before: NDArray[Any], after: dict[int, Region], shape: tuple[int, ...]
) -> list[Draft]:
    """Replace each object whose pixels are no longer those of `before` by an accepted one."""
    kept: list[Draft] = []
    remaining = dict(after)
    labels = {found.id: found.label for draft in drafts for found in draft.objects}
    for draft in drafts:
        if all(_same(found, before, after.get(found.id)) for found in draft.objects):
            kept.append(draft)
            for found in draft.objects:
                remaining.pop(found.id, None)
    drawn = (
        Segment(
            id=k,
            label=labels.get(k, 1),
            confidence=1,
            window=window,
            patch=patch,
            image_shape=shape,
        )
        for k, (window, patch) in remaining.items()
    )
    return [*(Draft.of(found, accepted=True) for found in drawn), *kept]


def _same(found: Segment, before: NDArray[Any], now: Region | None) -> bool:
    shown = before[found.window] == found.id  # Less than its patch where objects overlap.
    if now is None:
        return not shown.any()
    return shown.sum() == now.values.sum() and np.array_equal(shown, now.over(found.window))


def _inside(pixels: NDArray[np.intp], window: Window) -> NDArray[np.intp]:
    return pixels[((pixels >= windows.starts(window)) & (pixels < windows.stops(window))).all(1)]


def _size(window: Window) -> int:
    return math.prod(windows.shape_of(window))
