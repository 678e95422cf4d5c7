"""`Session`: draw, see and correct, with all that can be kept from one stroke to the next."""

import copy
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .engine.prompt import BACKGROUND
from .image import windows
from .image.picture import ChannelAxis, as_picture, checked_spacing
from .interactive.drafts import Draft, is_known, meant_by_box, meant_by_stroke, redrawn, under
from .interactive.outliner import Outlined, Outliner
from .interactive.strokes import Stroke
from .interactive.teacher import Teacher
from .prompting import checked_box, regions_of
from .result import Result, Segment

if TYPE_CHECKING:
    from .learned.prior import ShapePrior

    Choice = ShapePrior | Teacher | Literal["rectilinear"] | None

Drafts = Sequence[Draft]

UNDO_BYTES = 2**28  # Of masks. The oldest steps are forgotten beyond it.


class Step(NamedTuple):
    """What `undo` returns to, and the prior that it was outlined with."""

    state: Outlined
    prior: "Choice"


class Session:
    """Outline the objects of one image by boxes, clicks and scribbles, one correction at a time.

    An object is *pending* until `accept`, and gets the outline that `segment` gives for its
    prompts. Accepted objects stay as they are, and later ones keep out of them. Each method that
    changes something returns the new `result`, is one step for `undo`, and changes nothing if it
    raises. In a notebook a session draws itself.

    Parameters
    ----------
    image : array_like
        As `segment` takes it. It is not copied, so leave it unchanged.
    prior : None, "rectilinear", ShapePrior or Teacher
        A `Teacher` learns from the objects that you accept.
    spacing : sequence of float, optional
    channel_axis : int, None or "auto"

    Examples
    --------
    >>> image = np.zeros((40, 60))
    >>> image[10:30, 5:25] = image[10:30, 35:45] = 1
    >>> session = Session(image)
    >>> int(session.click((20, 10)).mask.sum())
    400
    >>> int(session.click((20, 40)).mask.sum())
    600
    >>> int(session.undo().mask.sum())
    400
    """

    def __init__(
        self,
        image: ArrayLike,
        prior: "Choice" = None,
        *,
        spacing: Sequence[float] | None = None,
        channel_axis: ChannelAxis = "auto",
    ) -> None:
        ndim = getattr(prior, "ndim", None) or (None if spacing is None else np.size(spacing))
        self._image = image
        self._picture = as_picture(image, ndim=ndim, channel_axis=channel_axis, spacing=spacing)
        self._prior = prior
        self._outliner = Outliner(None if isinstance(prior, Teacher) else prior)
        self._history: tuple[Step, ...] = ()
        self._source = object()  # What a teacher knows this image by; copies share it.
        self._lock = threading.RLock()
        self._state = Outlined()
        self._result = self._gathered(())

    @property
    def result(self) -> Result:
        """All objects, accepted and pending."""
        return self._result

    @property
    def pending(self) -> list[Segment]:
        """The objects that are not accepted yet."""
        return [found for draft in self._pending for found in draft.objects]

    @property
    def accepted(self) -> list[Segment]:
        """The objects that are accepted."""
        return _accepted(self._state.drafts)

    @property
    def boxes(self) -> list[tuple[int, ...]]:
        """The boxes of the pending objects."""
        boxes = [draft.prompt.box for draft in self._pending if draft.prompt.box]
        return [(*windows.starts(box).tolist(), *windows.stops(box).tolist()) for box in boxes]

    @property
    def strokes(self) -> list[Stroke]:
        """The pending objects' clicks and scribbles, with `path`, `radius` and `background`."""
        return [stroke for draft in self._pending for stroke in draft.strokes]

    @property
    def prior(self) -> "Choice":
        """The prior in use. Setting it outlines the pending objects again."""
        return self._prior

    @prior.setter
    def prior(self, prior: "Choice") -> None:
        self._check_axes(prior)
        with self._lock:
            if not isinstance(prior, Teacher):
                self._outliner = Outliner(prior)
            self._teach(prior, self._state.drafts)
            self._show(self._outlined(self._state.drafts, prior), prior)

    def box(self, box: ArrayLike) -> Result:
        """Begin an object, or redraw the box of the pending one that it mostly coincides with.

        `box` is ``(row0, col0, row1, col1)`` with the ends excluded, or six numbers in 3-D.
        """
        window = checked_box(box, self._picture.shape)

        def boxed(drafts: Drafts) -> Drafts:
            meant = meant_by_box(drafts, window) or Draft()
            return [*_without(drafts, meant), meant.boxed(window)]

        return self._change(boxed)

    def click(
        self,
        point: ArrayLike,
        *,
        background: bool = False,
        radius: ArrayLike = 0,
        part: int | None = None,
    ) -> Result:
        """Mark the pixel at ``(row, col)``, or three numbers in 3-D. See `stroke`."""
        return self.stroke(np.array([point]), background=background, radius=radius, part=part)

    def stroke(
        self,
        path: ArrayLike,
        *,
        background: bool = False,
        radius: ArrayLike = 0,
        part: int | None = None,
    ) -> Result:
        """Mark a line as object or as background.

        It corrects the pending object that it lies on or near; one with no box takes strokes from
        anywhere. Failing that it reopens the accepted object under it, or begins a new one.

        Parameters
        ----------
        path : (n, ndim) array_like
            Pixel indices, which are joined with straight lines.
        background : bool
        radius : float or sequence of float
            The brush in pixels, for all axes or for each.
        part : int, optional
            Which label of a labelled prior is marked; by default its first.
        """
        shape, parts = self._picture.shape, getattr(self._prior, "labels", (1,))
        if part is not None and part not in parts:
            raise ValueError(f"part must be one of the prior's labels {parts}, got {part!r}")
        stroke = Stroke.checked(path, radius, BACKGROUND if background else part or parts[0], shape)
        pixels = stroke.pixels(shape)

        def stroked(drafts: Drafts) -> Drafts:
            meant = meant_by_stroke(drafts, pixels, background, shape) or Draft()
            return [*_without(drafts, meant), meant.stroked(stroke, pixels, shape)]

        return self._change(stroked)

    def find(self, max_objects: int = 1, **limits: float) -> Result:
        """Add, as pending objects, those of `find_rectilinear` that are not outlined yet.

        `limits` takes `min_area` and `max_area`.
        """
        from .search.find import find_rectilinear

        picture: Any = self._picture
        objects = find_rectilinear(picture, max_objects, **limits)  # type: ignore[arg-type]

        def with_found(drafts: Drafts) -> Drafts:
            known = self._result.objects
            first = max((found.id for found in known), default=0) + 1
            new = enumerate((found for found in objects if not is_known(found, known)), first)
            return [*drafts, *(Draft.of(replace(found, id=k)) for k, found in new)]

        return self._change(with_found)

    def detect(self) -> Result:
        """Add, with no prompt, the next object that a prior fitted with images sees, if any."""
        prior = _fitted(self._prior)
        if not getattr(prior, "has_appearance", False):
            raise ValueError("only a prior that was fitted with images can look with no prompt")
        self._check_axes(prior)
        return self._change(
            lambda drafts: [*drafts, *Outliner(prior).detect(self._picture, drafts)]
        )

    def accept(self) -> Result:
        """Keep the pending objects as they are. If the prior is a `Teacher`, it learns them."""
        with self._lock:
            if not self.pending:
                raise ValueError("there is nothing to accept: outline an object first")
            return self._change(lambda drafts: [d.as_accepted() for d in drafts if d.objects])

    def remove(self, point: ArrayLike) -> Result:
        """Take away the object at a pixel, accepted or not."""
        shape = self._picture.shape
        pixels = Stroke.checked(np.array([point]), 0, 1, shape).pixels(shape)
        return self._change(lambda drafts: _without(drafts, under(drafts[::-1], pixels)))

    def clear(self) -> Result:
        """Take away the pending objects and their prompts."""
        return self._change(lambda drafts: [draft for draft in drafts if draft.accepted])

    def edit(self, labels: ArrayLike) -> Result:
        """Take over a changed copy of ``result.labels``, or a mask from elsewhere.

        Each object that differs from the present one is accepted as it is drawn.
        """
        shape, labels = self._picture.shape, np.asarray(labels)
        if labels.shape != shape or labels.dtype.kind not in "biu" or labels.min() < 0:
            raise ValueError(
                f"labels must be whole numbers from 0 in the image's shape {shape}, "
                f"got {labels.dtype} {labels.shape}"
            )
        drawn = regions_of(labels.astype(np.uint8) if labels.dtype == bool else labels)
        return self._change(lambda drafts: redrawn(drafts, self._result.labels, drawn, shape))

    def undo(self) -> Result:
        """Take back the last change to the objects, if there is one. The prior stays."""
        with self._lock:
            if self._history:
                state, prior = self._history[-1]
                self._teach(self._prior, state.drafts)
                if prior != self._prior:
                    state = self._outlined(state.drafts, self._prior)
                self._show(state, self._prior)
                self._history = self._history[:-1]
            return self._result

    @property
    def can_undo(self) -> bool:
        """Whether `undo` has a step to take back."""
        return bool(self._history)

    def expected_shape(self) -> tuple[tuple[slice, ...], NDArray[np.float32]] | None:
        """Give a window, and in it a `ShapePrior`'s probability of the object outlined last."""
        if not self._state.rounds:
            return None
        frame, prior, _ = self._state.rounds[-1]
        window = frame.window(self._picture.shape)
        return window, frame.lift(prior.reshape(-1, *frame.shape).sum(axis=0), window).clip(0, 1)

    def copy(self, *, spacing: Sequence[float] | None = None) -> Self:
        """Branch off a session with the same image, objects and history, at next to no cost."""
        branch = copy.copy(self)
        branch._lock, branch._outliner = threading.RLock(), Outliner(None)
        if spacing is not None:
            steps = checked_spacing(spacing, self._picture.ndim)
            branch._picture = replace(self._picture, spacing=steps)
            branch._result = replace(self._result, spacing=steps)
        return branch

    @property
    def _pending(self) -> list[Draft]:
        return [draft for draft in self._state.drafts if not draft.accepted]

    def _change(self, change: Callable[[Drafts], Drafts]) -> Result:
        with self._lock:
            before = Step(self._state, self._prior)
            drafts = tuple(change(self._state.drafts))
            if drafts != self._state.drafts:
                self._show(self._outlined(drafts, self._prior), self._prior)
                self._history = _within_budget([*self._history, before])
            return self._result

    def _outlined(self, drafts: Drafts, prior: "Choice") -> Outlined:
        if all(draft.fixed for draft in drafts):
            return Outlined(tuple(drafts))
        fitted = _fitted(prior)
        self._check_axes(fitted)
        if fitted != self._outliner.choice:
            self._outliner = Outliner(fitted)
        return self._outliner.update(self._picture, drafts)

    def _check_axes(self, prior: "Choice") -> None:
        ndim = getattr(prior, "ndim", self._picture.ndim)
        if ndim != self._picture.ndim:
            raise ValueError(f"the prior is {ndim}-D, and the image is {self._picture.ndim}-D")

    def _teach(self, prior: "Choice", drafts: Drafts) -> None:
        if isinstance(prior, Teacher):
            prior.hold(self._source, _accepted(drafts), self._picture)

    def _show(self, state: Outlined, prior: "Choice") -> None:
        self._teach(prior, state.drafts)
        objects = (found for draft in state.drafts for found in draft.objects)
        self._result = self._gathered(objects, converged=state.converged, rounds=state.rounds)
        self._state, self._prior = state, prior

    def _gathered(self, objects: Iterable[Segment], **loop: Any) -> Result:
        return Result(
            objects=sorted(objects, key=lambda found: found.id),
            shape=self._picture.shape,
            spacing=self._picture.spacing,
            image=self._image,
            **loop,
        )

    def _repr_png_(self) -> bytes:
        from .interactive.sketch import sketch

        return sketch(self._result, self.boxes, self.strokes)

    def __repr__(self) -> str:
        return f"<Session: {len(self.accepted)} accepted, {len(self.pending)} pending>"


def _fitted(prior: "Choice") -> Any:
    return prior.prior if isinstance(prior, Teacher) else prior


def _accepted(drafts: Drafts) -> list[Segment]:
    return [found for draft in drafts if draft.accepted for found in draft.objects]


def _without(drafts: Drafts, gone: Draft | None) -> list[Draft]:
    return [draft for draft in drafts if draft is not gone]


def _within_budget(history: Sequence[Step]) -> tuple[Step, ...]:
    """A step adds about the masks of the object that it touched."""
    sizes = [
        sum(found.patch.nbytes for draft in step.state.drafts[-1:] for found in draft.objects)
        for step in reversed(history)
    ]
    count = int(np.count_nonzero(np.cumsum(sizes) <= UNDO_BYTES))
    return tuple(history[-max(count, 1) :])
