"""Reading a training set: each mask once, kept only as large as the working grids need."""

import copy
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..engine.prompt import Region
from ..grid.neighbours import Window
from ..image import windows
from ..image.frame import Frame
from ..image.labels import clean_labels
from ..image.picture import MAX_PLAIN_CHANNELS, ChannelAxis, Picture, as_picture, checked_spacing
from .fields import Floats

MAX_LABELS = 16
SILHOUETTE_CELLS = {2: 80**2, 3: 32**3}
# Of an object's size on each side: room for the loosest practice box and its margin.
SURROUNDINGS = 0.6
SURROUNDINGS_CELLS = {2: 320**2, 3: 72**3}

Spacing = Sequence[float] | Sequence[Sequence[float] | None] | None


class Silhouette(NamedTuple):
    """A mask on a reduced grid: the share of each cell for each label that it holds."""

    parts: dict[int, Floats]
    step: NDArray[np.float64]

    def fields(self, labels: Sequence[int]) -> Floats:
        """Stack the parts as (labels, *grid)."""
        absent = np.zeros_like(next(iter(self.parts.values())))
        return np.stack([self.parts.get(label, absent) for label in labels])


class Example(NamedTuple):
    """One training object."""

    case: int
    silhouette: Silhouette
    canvas: float  # The geometric mean of its picture's physical sides.


class TrainingSet:
    """Masks, and perhaps their images, read only when asked for."""

    def __init__(
        self,
        masks: Sequence[Any],
        images: Sequence[Any] | None = None,
        spacing: Spacing = None,
        channel_axis: ChannelAxis = "auto",
        instances: bool = False,
        names: Sequence[str] | None = None,
    ) -> None:
        self.masks, self.images = _indexable(masks), None if images is None else _indexable(images)
        self.channel_axis, self.instances = channel_axis, instances
        count = len(self.masks)
        if not count:
            raise ValueError("masks must hold at least one mask, got none")
        shared = spacing is None or np.isscalar(next(iter(spacing), 0))
        self.spacings: list[Any] = [spacing] * count if shared else list(spacing)  # type: ignore[arg-type]
        self.names = [f"masks[{case}]" for case in range(count)] if names is None else list(names)
        for name, given in (
            ("images", self.images),
            ("spacing", self.spacings),
            ("names", self.names),
        ):
            if given is not None and len(given) != count:
                raise ValueError(
                    f"{name} must have one entry for each of {count} masks, got {len(given)}"
                )
        self._colours: dict[tuple[int, ...], int] = {}

        self.cases = list(range(count))

    def subset(self, cases: list[int]) -> "TrainingSet":
        """The same set with only some cases in use."""
        chosen = copy.copy(self)
        chosen.cases = cases
        return chosen

    def labels(self, case: int) -> NDArray[Any]:
        """One mask as an array of labels."""
        mask, spacing = self.masks[case], self.spacings[case]
        values = np.ma.filled(getattr(mask, "pixels", mask), 0)
        coloured = values.ndim == 3 and values.shape[-1] <= MAX_PLAIN_CHANNELS
        if not coloured or (spacing is not None and len(spacing) == 3):
            values = values[..., np.newaxis]
        if values.ndim not in (3, 4) or not values.size or values.dtype.kind not in "biuf":
            raise ValueError(
                f"{self.names[case]} must be a 2-D or 3-D array of numbers, got "
                f"{values.dtype} of shape {np.shape(mask)}; pass a single mask as [mask]"
            )
        try:
            labels = clean_labels(values, self._colours)
        except ValueError as error:
            raise ValueError(f"{self.names[case]}: {error}") from None
        if labels.min() < 0:
            raise ValueError(f"{self.names[case]} must hold labels from 0 up, got {labels.min()}")
        return labels

    def picture(self, case: int, shape: tuple[int, ...]) -> Picture:
        """The image that belongs to a mask of `shape`."""
        image = self.images[case]  # type: ignore[index]
        try:
            picture = as_picture(
                image, ndim=len(shape), channel_axis=self.channel_axis, spacing=self.spacings[case]
            )
        except ValueError as error:
            raise ValueError(f"the image of {self.names[case]}: {error}") from None
        if picture.shape != shape:
            raise ValueError(
                f"{self.names[case]} has shape {shape}, but its image has {picture.shape}"
            )
        return replace(picture, spacing=self._spacing(case, shape))

    def examples(self) -> list[Example]:
        """Every object of every mask. Empty masks give none."""
        examples: list[Example] = []
        values: set[int] = set()
        for case in self.cases:
            labels, name = self.labels(case), self.names[case]
            if examples and labels.ndim != len(examples[0].silhouette.step):
                raise ValueError(
                    f"{name} is {labels.ndim}-D, unlike {self.names[examples[0].case]}"
                )
            spacing = self._spacing(case, labels.shape)
            canvas = math.prod(np.multiply(labels.shape, spacing)) ** (1 / labels.ndim)
            for window, parts in self.objects(labels):
                values.update(parts)
                if len(values) > MAX_LABELS:
                    raise ValueError(
                        f"a shape may have at most {MAX_LABELS} labels, and {name} brings more; "
                        "if they number separate objects, pass instances=True"
                    )
                frame = Frame.over(window, spacing, SILHOUETTE_CELLS[labels.ndim])
                padded = Frame(
                    frame.to_image(np.full(labels.ndim, -3)),
                    frame.matrix,
                    tuple(np.add(frame.shape, 6).tolist()),
                )
                examples.append(
                    Example(case, _silhouette(labels, window, parts, padded, spacing), canvas)
                )
        if not examples:
            raise ValueError(f"every mask is empty, {name} among them: there is no shape to learn")
        return examples

    def surroundings(self, case: int) -> Iterator[tuple[Picture, Silhouette]]:
        """Each object of one case with the picture round it, both on one reduced grid."""
        labels = self.labels(case)
        picture = self.picture(case, labels.shape)
        for window, parts in self.objects(labels):
            wider = windows.grow(
                window, SURROUNDINGS * np.array(windows.shape_of(window)), labels.shape
            )
            crop, spacing = picture.crop(wider), self._spacing(case, labels.shape)
            frame = Frame.over(wider, spacing, SURROUNDINGS_CELLS[labels.ndim])
            values, valid = crop.sample(replace(frame, origin=frame.origin - windows.starts(wider)))
            data = np.ascontiguousarray(np.moveaxis(np.where(valid, values, np.nan), 0, -1))
            reduced = Picture(data, frame.spacing(spacing), len(values))
            yield reduced, _silhouette(labels, window, parts, frame, spacing)

    def _spacing(self, case: int, shape: tuple[int, ...]) -> tuple[float, ...]:
        """As given, or else as the image or mask that `shapecut.read` returned has it."""
        spacing = self.spacings[case]
        for source in (self.masks, self.images):
            if spacing is None and source is not None:
                spacing = getattr(source[case], "spacing", None)
        return checked_spacing(spacing, len(shape))

    def objects(self, labels: NDArray[Any]) -> Iterator[tuple[Window, dict[int, int]]]:
        """Each object's window, and for each of its labels the value that marks it."""
        window = windows.bounds(labels)
        if window is None:
            return
        values = [int(value) for value in np.unique(labels[window]) if value]
        if not self.instances:
            yield window, dict(zip(values, values, strict=True))
            return

        ranks = np.searchsorted([0, *values], labels[window])
        for value, inner in zip(values, ndimage.find_objects(ranks), strict=True):
            yield windows.shift(inner, window), {1: value}


def _silhouette(
    labels: NDArray[Any],
    window: Window,
    parts: dict[int, int],
    frame: Frame,
    spacing: Sequence[float],
) -> Silhouette:

    shares = {
        label: Region(window, labels[window] == value).on(frame) for label, value in parts.items()
    }
    return Silhouette(shares, np.array(frame.spacing(spacing)))


def _indexable(items: Any) -> Sequence[Any]:
    return items if hasattr(items, "__len__") and hasattr(items, "__getitem__") else list(items)
