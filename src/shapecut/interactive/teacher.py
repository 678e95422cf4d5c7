"""`Teacher`: a training set that grows as results are accepted."""

import threading
import weakref
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..image import windows
from ..image.picture import Picture, as_picture
from ..result import Result, Segment

if TYPE_CHECKING:
    from ..learned.prior import ShapePrior

SURROUNDINGS = 1.0  # Of an object's size on each side: more than fitting looks at.


class Lesson(NamedTuple):
    """An object with the picture round it, copied so that the whole image can be let go."""

    picture: Picture
    mask: NDArray[np.bool_]

    @classmethod
    def of(cls, found: Segment, picture: Picture) -> "Lesson":
        margin = SURROUNDINGS * np.array(found.patch.shape)
        window = windows.grow(found.window, margin, picture.shape)
        crop = picture.crop(window)
        nodata = None if crop.nodata is None else crop.nodata.copy()
        mask = windows.move(found.patch, found.window, window)
        return cls(replace(crop, data=crop.data.copy(), nodata=nodata), mask)


class Teacher:
    """Learns a `ShapePrior` from the objects that you accept, in any number of images.

    Pass it to each `Session` as the prior. Every accepted object becomes an example, and undoing
    the acceptance takes it out again.

    Parameters
    ----------
    appearance : bool
        Whether to learn what the objects look like as well as their shape.
    wait : bool
        Whether `prior` is refitted as soon as it is needed. Otherwise it stays as `fit` last left
        it, so that a program can fit on another thread while its user carries on.
    **options
        `rotation`, `scale` and `mirror`, as `ShapePrior.fit` takes them.
    """

    def __init__(self, *, appearance: bool = True, wait: bool = True, **options: Any) -> None:
        if unknown := set(options) - {"rotation", "scale", "mirror"}:
            raise TypeError(f"options must be rotation, scale or mirror, got {sorted(unknown)}")
        self._appearance, self._wait, self._options = appearance, wait, options
        self._lock = threading.Lock()
        self._lessons: dict[Hashable, dict[Segment, Lesson]] = {}
        self._forgotten: weakref.WeakSet[Segment] = weakref.WeakSet()
        self._fitted: tuple[list[Segment], ShapePrior | None] = ([], None)

    def __len__(self) -> int:
        return len(self._examples())

    def add(self, result: Result) -> None:
        """Take each object of a result, such as one from `segment`, as an example."""
        picture = as_picture(result.image, ndim=len(result.shape), spacing=result.spacing)
        self.hold(object(), result.objects, picture)

    def hold(self, source: Hashable, objects: Iterable[Segment], picture: Picture) -> None:
        """Let `objects` be the examples from `source`, in place of its earlier ones."""
        with self._lock:
            held = self._lessons.get(source, {})
            lessons = {
                found: held.get(found) or Lesson.of(found, picture)
                for found in objects
                if found not in self._forgotten
            }
            axes = {one.mask.ndim for some in self._lessons.values() for one in some.values()}
            if lessons and axes - {picture.ndim}:
                raise ValueError(
                    f"the accepted examples are {axes.pop()}-D, and this image is {picture.ndim}-D"
                )
            self._lessons[source] = lessons

    def forget(self) -> None:
        """Start again. The objects that are accepted by now no longer count as examples."""
        with self._lock:
            self._forgotten.update(found for some in self._lessons.values() for found in some)
            self._lessons, self._fitted = {}, ([], None)

    @property
    def examples(self) -> list[Segment]:
        """The objects that it learns from."""
        return list(self._examples())

    @property
    def prior(self) -> "ShapePrior | None":
        """What has been learned; None while there are no examples."""
        return self.fit() if self._wait or not len(self) else self._fitted[1]

    def fit(self) -> "ShapePrior | None":
        """Fit the prior to the present examples, unless it is already, and return it."""
        from ..learned.prior import ShapePrior

        examples = self._examples()
        if not examples:
            self._fitted = [], None
        fitted_to, prior = self._fitted
        if fitted_to != list(examples):
            pictures, masks = zip(*examples.values(), strict=True)
            prior = ShapePrior.fit(
                masks,
                pictures if self._appearance else None,
                spacing=[picture.spacing for picture in pictures],
                **self._options,
            )
            if self._forgotten.isdisjoint(examples):
                self._fitted = list(examples), prior
        return prior

    def _examples(self) -> dict[Segment, Lesson]:
        with self._lock:
            return {found: one for some in self._lessons.values() for found, one in some.items()}

    def __repr__(self) -> str:
        return f"<Teacher: {len(self)} examples>"
