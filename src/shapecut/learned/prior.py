"""`ShapePrior`: a shape, and optionally its appearance, learned from example masks."""

import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from ..engine.outline import Outline
from ..engine.prompt import Prompt
from ..image.picture import ChannelAxis, Picture
from . import model_file
from .examples import Spacing, TrainingSet
from .model import Model, learn
from .outlining import Outliner

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ShapePrior:
    """What one kind of object looks like, for `segment`. Made by `fit` or `load`; immutable.

    Examples
    --------
    >>> import shapecut
    >>> from shapecut.samples import creatures
    >>> images, masks = creatures.training_set("fish", count=6)
    >>> prior = shapecut.ShapePrior.fit(masks[:5])
    >>> result = shapecut.segment(images[5], box=(20, 20, 100, 150), prior=prior)
    >>> len(result.objects)
    1
    """

    def __init__(self, model: Model) -> None:
        self._model = model

    @classmethod
    def fit(
        cls,
        masks: Sequence[Any],
        images: Sequence[Any] | None = None,
        *,
        spacing: Spacing = None,
        channel_axis: ChannelAxis = "auto",
        instances: bool = False,
        rotation: float | None = None,
        scale: float | None = None,
        mirror: bool | None = None,
        names: Sequence[str] | None = None,
    ) -> Self:
        """Learn from one mask or more.

        Parameters
        ----------
        masks : sequence of array_like
            2-D or 3-D, of any sizes and unaligned; binary, or with a label for each part of the
            shape. They are read one at a time. Empty ones are skipped and listed in `outliers`.
        images : sequence of array_like, optional
            One for each mask. With them appearance is learned too, and no prompt is needed.
        spacing : sequence of float, optional
            The size of a pixel along each axis, or one such sequence for each mask.
        channel_axis : int, None or "auto"
            Which axis of the images holds channels, if any.
        instances : bool
            Whether each label of a mask is an example of its own, instead of a part.
        rotation : float, optional
            Allow at least this many degrees either way; 180 is any. By default, as the masks vary.
        scale : float, optional
            Without a box, also look for objects this many times smaller or larger than the masks.
        mirror : bool, optional
            Whether to allow mirror images. By default they are allowed if the masks show them.
            Labels that are each other's reflections keep their sides.
        names : sequence of str, optional
            What error messages call each mask. They are not stored.

        Raises
        ------
        ValueError
            If every mask is empty, or one cannot be used; the message names it.
        """
        training = TrainingSet(masks, images, spacing, channel_axis, instances, names)
        return cls(learn(training, images is not None, rotation, scale, mirror))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file. It holds plain arrays, and no code in it can run.

        Raises
        ------
        ValueError
            If the file is damaged, is not a model, is too large or needs a newer shapecut.
        """
        return cls(model_file.read(path))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, whole or not at all, in place of any file at `path`.

        It holds shapes derived from the training masks, but no image and no file name.
        """
        model_file.write(self._model, path)

    def outline(self, picture: Picture, prompt: Prompt) -> Outline:
        """Outline one object. `segment` calls this for each prompt."""
        if prompt.extent is None and not self.has_appearance:
            raise ValueError(
                "a prior fitted without images needs a box, seeds, a mask or a probability"
            )
        return Outliner(self._model, picture, prompt).outline()

    def plot(self, modes: int = 3) -> "Figure":
        """Draw the mean shape and its main modes of variation; of a volume, a projection."""
        from .modes import plot_modes

        return plot_modes(self._model.space, modes)

    @property
    def ndim(self) -> int:
        """The number of spatial axes."""
        return self._model.space.ndim

    @property
    def labels(self) -> tuple[int, ...]:
        """The values of the shape's parts; ``(1,)`` for binary masks."""
        return self._model.labels

    @property
    def has_appearance(self) -> bool:
        """Whether it was fitted with images, and so needs no prompt."""
        return self._model.appearance is not None

    @property
    def count(self) -> int:
        """The number of examples it was fitted to."""
        return len(self._model.rebuilt)

    @property
    def rotation(self) -> float:
        """The degrees either way that it searches."""
        return self._model.space.freedom.degrees

    @property
    def mirror(self) -> bool:
        """Whether it searches mirror images."""
        return bool(self._model.space.freedom.mirrors)

    @property
    def held_out_iou(self) -> float:
        """How well each mask is rebuilt from the others, on average; NaN for a single mask."""
        return float(self._model.rebuilt.mean()) if self.count > 1 else math.nan

    @property
    def outliers(self) -> tuple[int, ...]:
        """The indices of the masks that are empty or unlike the others."""
        return self._model.outliers

    @property
    def mean_shape(self) -> NDArray[np.float32]:
        """The probability of the object over the aligned masks, at their usual proportions."""
        from .modes import in_proportion

        space = self._model.space
        return in_proportion(space, space.shapes.mean(0)).sum(0).clip(0, 1)

    def __repr__(self) -> str:
        learned = "shape and appearance" if self.has_appearance else "shape"
        return f"<ShapePrior: {self.ndim}-D {learned}, {self.count} examples, labels {self.labels}>"
