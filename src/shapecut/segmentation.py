"""`segment`: from prompts and a prior to a result."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .engine.outline import Outline, Prior
from .engine.overlaps import separate
from .engine.prompt import Prompt
from .image import windows
from .image.picture import ChannelAxis, Picture, as_picture
from .prompting import Prompts, checked_prompts, spatial_axes
from .result import Result, Segment

if TYPE_CHECKING:
    from .learned.prior import ShapePrior

    PriorChoice = ShapePrior | Literal["rectilinear"] | None


def segment(
    image: ArrayLike,
    box: ArrayLike | None = None,
    seeds: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    probability: ArrayLike | None = None,
    prior: "PriorChoice" = None,
    spacing: Sequence[float] | None = None,
    channel_axis: ChannelAxis = "auto",
) -> Result:
    """Outline the objects that the prompts point at.

    Prompts combine. A `ShapePrior` that was fitted with images needs none.

    Parameters
    ----------
    image : array_like
        2-D or 3-D, grey or with channels, of any dtype and range. NaN and masked pixels carry
        no evidence.
    box : array_like, optional
        ``(row0, col0, row1, col1)`` with the ends excluded, or six numbers in 3-D. A list of
        boxes gives one object each, with ids from 1.
    seeds : array_like of int, optional
        0 for unknown, k > 0 on object k (or on part k of a labelled prior), -1 on background.
        Seeds are always obeyed.
    mask : array_like, optional
        A rough guess: binary, or with a value for each object.
    probability : array_like, optional
        Another model's output, in [0, 1].
    prior : None, "rectilinear" or ShapePrior
        What is known of the shape.
    spacing : sequence of float, optional
        The size of a pixel along each spatial axis.
    channel_axis : int, None or "auto"
        Which axis holds channels, if any.

    Returns
    -------
    Result

    Examples
    --------
    >>> image = np.zeros((40, 60))
    >>> image[10:30, 20:50] = 1
    >>> segment(image, box=(5, 15, 35, 55)).objects[0].polygon.bounds
    (20.0, 10.0, 50.0, 30.0)
    """
    chosen = checked_prior(prior)
    ndim = getattr(chosen, "ndim", None) or spatial_axes(box, seeds, mask, probability)
    picture = as_picture(image, ndim=ndim, channel_axis=channel_axis, spacing=spacing)
    prompts = checked_prompts(picture.shape, box, seeds, mask, probability)
    return outline_all(image, picture, prompts, chosen)


def checked_prior(prior: "PriorChoice") -> Prior:
    if prior is None:
        from .plain.prior import PlainPrior

        return PlainPrior()
    if isinstance(prior, str) and prior == "rectilinear":
        from .rectilinear.prior import RectilinearPrior

        return RectilinearPrior()
    if not hasattr(prior, "outline"):
        raise ValueError(f'prior must be None, "rectilinear" or a loaded ShapePrior, got {prior!r}')
    return prior


def outline_all(image: Any, picture: Picture, prompts: Prompts, prior: Prior) -> Result:
    """Share the prompts out among the objects, and outline each."""
    parts: tuple[int, ...] = getattr(prior, "labels", ())
    labelled, unprompted = len(parts) > 1, getattr(prior, "has_appearance", False)
    each = prompts.per_object(parts=labelled, one_piece=getattr(prior, "one_piece", False))
    if not unprompted:
        each = {k: prompt for k, prompt in each.items() if prompt.extent}
        if not each and prompts.mask is None and prompts.probability is None:
            raise ValueError(
                "nothing points at an object: give a box, object seeds (values above 0), a mask "
                "or a probability, or a prior that was fitted with images"
            )
    seeded = [k for k in np.unique(prompts.seeds.labels).tolist() if k > 0] if prompts.seeds else []
    if labelled and not set(seeded) <= set(parts):
        raise ValueError(f"seeds must name the prior's labels {parts}, got {seeded}")
    classes = {k: k for k in seeded} if len(prompts.boxes) < 2 else {}
    return outline_each(image, picture, each, prior, classes)


def outline_each(
    image: Any, picture: Picture, prompts: dict[int, Prompt], prior: Prior, classes: dict[int, int]
) -> Result:
    """Outline each object, by id. `classes` gives the labels that are not 1 or the prior's."""
    parts: tuple[int, ...] = getattr(prior, "labels", ())
    outlines = {k: _obey(prior.outline(picture, prompt), prompt) for k, prompt in prompts.items()}
    outlines = separate(picture, outlines)
    objects: list[Segment] = []
    for k, outline in outlines.items():
        if len(parts) > 1:
            objects += _parts(outline, parts, (k - 1) * max(parts), picture)
        else:
            objects += _object(outline, outline.labels > 0, k, classes.get(k, 1), picture)
    return Result(
        objects=objects,
        shape=picture.shape,
        spacing=picture.spacing,
        image=image,
        converged=all(outline.converged for outline in outlines.values()),
        rounds=next((outline.rounds for outline in outlines.values()), ()),
    )


def _obey(outline: Outline, prompt: Prompt) -> Outline:
    """Impose the seeds at full resolution, where a coarser grid may have blurred them."""
    if prompt.seeds is None:
        return outline
    spans = [outline.window] if outline.labels.size else []
    if len(inside := prompt.seeds.inside):
        spans.append(windows.between(inside.min(axis=0), inside.max(axis=0) + 1))
    if not spans:
        return outline
    window = windows.union(spans)
    labels, seeds = windows.move(outline.labels, outline.window, window), prompt.seeds.over(window)
    wrong = (seeds != 0) & (labels != seeds.clip(0))
    if not wrong.any():
        return outline
    return replace(
        outline, window=window, labels=np.where(wrong, seeds.clip(0), labels), polygon=None
    )


def _parts(
    outline: Outline, parts: Sequence[int], base: int, picture: Picture
) -> Iterator[Segment]:
    for part in parts:
        yield from _object(outline, outline.labels == part, base + part, part, picture)


def _object(outline: Outline, mask: Any, k: int, label: int, picture: Picture) -> Iterator[Segment]:
    """The object that a mask in the outline's window shows, unless it is empty."""
    if tight := windows.bounds(mask):
        yield Segment(
            id=k,
            label=label,
            confidence=float(outline.confidence),
            window=windows.shift(tight, outline.window),
            patch=mask[tight],
            image_shape=picture.shape,
            fitted=outline.polygon,
            angle=outline.angle,
            rectilinearity=outline.rectilinearity,
        )
