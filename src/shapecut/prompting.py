"""Checks the user's prompts and shares them out, one `Prompt` for each object."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from .engine.prompt import BACKGROUND, Prompt, Region, Seeds
from .grid.neighbours import Window
from .image import windows

MIN_PIECE = 16  # Pixels. Smaller pieces of a rough mask are specks, not objects of their own.


@dataclass(frozen=True, eq=False)
class Prompts:
    """Everything the user has said about one image, checked against its shape."""

    shape: tuple[int, ...]
    boxes: tuple[Window, ...] = ()
    seeds: Seeds | None = None
    mask: NDArray[Any] | None = None
    probability: NDArray[np.float32] | None = None

    def per_object(self, *, parts: bool, one_piece: bool) -> dict[int, Prompt]:
        """Give each object's prompt, by id.

        With `parts`, the values of seeds and mask name parts of one shape instead of objects.
        With `one_piece`, each connected piece of an unlabelled guess is an object.
        """
        owners = self._seed_owners(parts)
        seeded = np.unique(owners[owners > 0]).tolist()
        guesses = self._labelled_guesses(parts, one_piece and not self.boxes and not seeded)
        boxes = self._boxes_by_id(seeded or list(guesses), owners)
        ids = sorted({*boxes, *seeded, *guesses}) or [1]
        prompts = {}
        for k in ids:
            seeds = self._seeds_of(k, owners, parts)
            prompt = Prompt(boxes.get(k), seeds, guesses.get(k) if self.mask is not None else None)
            prompts[k] = self._with_guesses(prompt, guesses.get(k), bool(guesses), len(ids) == 1)
        return prompts

    def _seed_owners(self, parts: bool) -> NDArray[np.int32]:
        """The id of the object that each seed lies on."""
        if self.seeds is None:
            return np.zeros(0, np.int32)
        if not parts:
            return self.seeds.labels
        nearest = np.zeros(len(self.seeds.labels), np.int32)
        if len(self.boxes) > 1:
            nearest = np.argmin([_reach(self.seeds.points, box) for box in self.boxes], axis=0)
        return np.where(self.seeds.labels > 0, nearest + 1, BACKGROUND).astype(np.int32)

    def _seeds_of(self, k: int, owners: NDArray[np.int32], parts: bool) -> Seeds | None:
        if self.seeds is None or not len(owners):
            return None
        own = self.seeds.labels if parts else 1
        return self.seeds._replace(labels=np.where(owners == k, own, BACKGROUND).astype(np.int32))

    def _boxes_by_id(self, named: list[int], owners: NDArray[np.int32]) -> dict[int, Window]:
        """Box k is object k's, but a lone box bounds whichever objects are marked in it."""
        if len(self.boxes) != 1 or not named:
            return dict(enumerate(self.boxes, 1))
        (box,) = self.boxes
        if self.seeds is not None and (owners > 0).any():
            marked = owners[_reach(self.seeds.points, box) < 1]
        else:
            marked = np.asarray(self.mask)[box]
        return dict.fromkeys(np.unique(marked[marked > 0]).tolist() or named[:1], box)

    def _labelled_guesses(self, parts: bool, in_pieces: bool) -> dict[int, Region]:
        """Split the rough mask, or else the probability, if it tells objects apart."""
        if self.mask is not None and self.mask.dtype != bool and not parts:
            return regions_of(self.mask)
        if in_pieces and (self.mask is not None or self.probability is not None):
            guess = self.mask if self.mask is not None else np.asarray(self.probability) > 0.5
            pieces = list(regions_of(ndimage.label(guess, np.ones((3,) * guess.ndim))[0]).values())
            large = [piece for piece in pieces if np.count_nonzero(piece.values) >= MIN_PIECE]
            return dict(enumerate(large or pieces, 1))
        return {}

    def _with_guesses(self, prompt: Prompt, own: Region | None, split: bool, alone: bool) -> Prompt:
        """Add what concerns this object of a mask and probability that cover them all."""
        mask = prompt.mask
        window = prompt.box or windows.whole(self.shape)
        if self.mask is not None and not split and (alone or prompt.box):
            mask = Region(window, self.mask[window] != 0)
        if self.probability is None or not (alone or prompt.box or own):
            return replace(prompt, mask=mask)
        if own and not alone:
            window = windows.grow(own.window, np.divide(own.values.shape, 4), self.shape)
        values = self.probability[window]
        if own and not alone:
            values = np.where((values > 0.5) & ~own.over(window), np.float32(0), values)
        return replace(prompt, mask=mask, probability=Region(window, values))


def regions_of(labels: NDArray[Any]) -> dict[int, Region]:
    """Give the pixels of each positive label, cropped to their bounds."""
    values = None
    if labels.max() > labels.size:  # find_objects would list every absent value too.
        values = np.union1d(labels, [0])
        labels = np.searchsorted(values, labels)
    return {
        k if values is None else int(values[k]): Region(window, labels[window] == k)
        for k, window in enumerate(ndimage.find_objects(labels), 1)
        if window
    }


def _reach(points: NDArray[np.intp], box: Window) -> NDArray[np.float64]:
    """How far points lie from a box's centre: 1 on its sides."""
    half = np.divide(windows.shape_of(box), 2)
    return np.abs((points + 0.5 - windows.starts(box)) / half - 1).max(axis=1)


def spatial_axes(box: ArrayLike | None, *maps: ArrayLike | None) -> int | None:
    """Tell from the prompts how many axes of the image are spatial."""
    if box is not None and (corners := _corners(box)).size:
        return corners.shape[1] // 2
    return next((np.ndim(given) for given in maps if np.ndim(given) in (2, 3)), None)  # type: ignore[arg-type]


def checked_prompts(
    shape: tuple[int, ...],
    box: ArrayLike | None = None,
    seeds: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    probability: ArrayLike | None = None,
) -> Prompts:
    return Prompts(
        shape,
        boxes=() if box is None else tuple(checked_box(row, shape) for row in _corners(box)),
        seeds=None if seeds is None else _checked_seeds(_map(seeds, "seeds", shape)),
        mask=None if mask is None else _checked_mask(_map(mask, "mask", shape)),
        probability=(
            None
            if probability is None
            else _checked_probability(_map(probability, "probability", shape))
        ),
    )


def _corners(box: ArrayLike) -> NDArray[np.float64]:
    expected = "box must be 4 numbers (6 in 3-D), starts then stops, or a list of such boxes"
    try:
        corners = np.atleast_2d(np.asarray(box, np.float64))
    except (TypeError, ValueError):
        raise ValueError(f"{expected}, got {box!r}") from None
    if not corners.size:
        return np.zeros((0, 4))
    if corners.ndim != 2 or corners.shape[1] not in (4, 6) or not np.isfinite(corners).all():
        raise ValueError(f"{expected}, got {box!r}")
    return corners


def checked_box(corners: ArrayLike, shape: Sequence[int]) -> Window:
    """Turn starts and stops into a window, cut to the image."""
    ends = np.asarray(corners, np.float64)
    shown = f"({', '.join(f'{end:g}' for end in ends.ravel())})"
    if ends.shape != (2 * len(shape),):
        raise ValueError(f"box must be {2 * len(shape)} numbers for this image, got {shown}")
    low, high = np.rint(ends).reshape(2, -1)
    if (high <= low).any():
        fault = "reversed" if (high < low).any() else "empty"
        raise ValueError(f"box {shown} is {fault}: each stop must be greater than its start")
    window = windows.between(np.clip(low, 0, shape), np.clip(high, 0, shape))
    if not all(windows.shape_of(window)):
        raise ValueError(f"box {shown} lies outside the image, whose shape is {tuple(shape)}")
    return window


def _map(given: ArrayLike, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    array = np.ma.filled(given, 0)
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must be numbers in the image's shape {shape}, got {array.dtype} {array.shape}"
        )
    return array


def _checked_seeds(seeds: NDArray[Any]) -> Seeds:
    with np.errstate(invalid="ignore"):
        sparse = Seeds.of(seeds)
    given = seeds[tuple(sparse.points.T)]
    wrong = (sparse.labels != given) | (sparse.labels < BACKGROUND)
    if wrong.any():
        raise ValueError(
            f"seeds must be 0 (unknown), -1 (background) or an object's id, got {given[wrong][0]}"
        )
    return sparse


def _checked_mask(mask: NDArray[Any]) -> NDArray[Any]:
    """Give a boolean mask, or integer labels if there are several."""
    if mask.dtype.kind == "f":
        mask = np.nan_to_num(mask)
        if (mask != np.rint(mask)).any():
            raise ValueError("mask must hold whole numbers; pass fractions as `probability`")
        mask = mask.astype(np.int64)
    if mask.dtype == bool:
        return mask
    if mask.min() < 0 or mask.max() >= 2**31:
        raise ValueError(f"mask must be 0 or an object's id, got {mask.min()} to {mask.max()}")
    return mask if ((mask != 0) & (mask != mask.max())).any() else mask != 0


def _checked_probability(probability: NDArray[Any]) -> NDArray[np.float32]:
    scaled = np.nan_to_num(probability.astype(np.float32), copy=False)
    if probability.dtype.kind == "u" and probability.max() > 1:
        scaled /= np.iinfo(probability.dtype).max
    if scaled.min() < -1e-3 or scaled.max() > 1 + 1e-3:
        raise ValueError(
            f"probability must lie in [0, 1], got {scaled.min():g} to {scaled.max():g}"
        )
    return scaled.clip(0, 1, out=scaled)
