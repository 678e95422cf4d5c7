"""What the user gets back."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from .engine.outline import Round
from .grid.neighbours import Window
from .image import windows
from .image.picture import as_picture

if TYPE_CHECKING:
    import shapely
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, kw_only=True)
class Segment:
    """One object in an image.

    Attributes
    ----------
    id : int
        Its value in `Result.labels`.
    label : int
        Its class: the part of a labelled prior, the value of its seeds, or else 1.
    confidence : float
        In [0, 1]; for sorting results to review.
    window : tuple of slice
        Where it lies in the image.
    patch : ndarray of bool
        Its mask within `window`.
    angle : float or None
        For a rectilinear object, degrees anticlockwise as displayed, in [-45, 45).
    rectilinearity : float or None
        For a rectilinear object, Euclidean over city-block perimeter in its own frame; 1 at best.
    """

    id: int = 1
    label: int = 1
    confidence: float
    window: Window
    patch: NDArray[np.bool_] = field(repr=False)
    image_shape: tuple[int, ...] = field(repr=False)
    fitted: "shapely.Geometry | None" = field(default=None, repr=False)
    angle: float | None = None
    rectilinearity: float | None = None

    @property
    def mask(self) -> NDArray[np.bool_]:
        """The object on the whole image."""
        return windows.move(self.patch, self.window, windows.whole(self.image_shape))

    @cached_property
    def polygon(self) -> "shapely.Geometry | None":
        """The outline in (x, y) at pixel corners: fitted walls, or else traced. None in 3-D."""
        from .image.polygons import trace

        if self.fitted is None and self.patch.ndim == 2:
            return trace(self.patch, self.window)
        return self.fitted


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """The objects found in one image.

    Attributes
    ----------
    objects : list of Segment
    converged : bool
        Whether the loop settled for every object before it ran out of rounds.
    shape, spacing : tuple
        The image's grid.
    image
        The image as it was passed.
    """

    objects: list[Segment]
    shape: tuple[int, ...]
    spacing: tuple[float, ...] = field(repr=False)
    image: Any = field(repr=False)
    converged: bool = True
    rounds: tuple[Round, ...] = field(default=(), repr=False)

    @classmethod
    def of(cls, objects: Iterable[Segment], image: Any, **axes: Any) -> Self:
        """Gather objects, such as those of `find_rectilinear`, to plot or save them.

        `axes` takes `spacing` and `channel_axis`, as `segment` does.
        """
        objects = list(objects)
        picture = as_picture(image, ndim=len(objects[0].window) if objects else None, **axes)
        return cls(objects=objects, shape=picture.shape, spacing=picture.spacing, image=image)

    @cached_property
    def labels(self) -> NDArray[np.int32]:
        """Each object's `id` on its pixels and 0 elsewhere. The earlier object wins an overlap."""
        labels = np.zeros(self.shape, np.int32)
        for found in reversed(self.objects):
            np.copyto(labels[found.window], found.id, where=found.patch)
        return labels

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """True on every object."""
        mask = np.zeros(self.shape, bool)
        for found in self.objects:
            mask[found.window] |= found.patch
        return mask

    @property
    def confidence(self) -> float:
        """That of the least confident object, and 0 if there is none."""
        return min((found.confidence for found in self.objects), default=0.0)

    def plot(self, *, rounds: bool = False) -> "Figure":
        """Draw the objects on the image or, with `rounds`, the prior and mask round by round."""
        from . import plot

        return plot.rounds(self) if rounds else plot.result(self)

    def save(
        self, path: str | os.PathLike[str], *, format: str | None = None, overwrite: bool = False
    ) -> None:
        """Write the result in the format that the suffix of `path`, or `format`, names."""
        from .io import write

        write(self, path, format=format, overwrite=overwrite)

    def _repr_png_(self) -> bytes:
        from . import plot

        return plot.png(plot.overlay(self.image, self, longest=plot.NOTEBOOK_SIZE))
