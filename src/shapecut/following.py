"""`follow`: carries objects through a video or a stack of slices."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .engine.loop import log_odds
from .engine.prompt import Prompt, Region
from .grid.neighbours import Window
from .image import windows
from .image.colour import Histograms
from .image.filters import blur
from .image.frame import Frame
from .image.picture import ChannelAxis, Picture, as_picture
from .result import Result
from .segmentation import checked_prior, outline_each, segment

if TYPE_CHECKING:
    from .segmentation import PriorChoice

REACH = 0.4  # Of the object's size: how far it may move between frames.
CELLS = 128**2  # Enough for the optical flow, which takes most of the time.
FLOW_RADIUS = 5  # In cells.
OUTLINE_DOUBT = 0.08  # Of the object's size: how far the carried outline may be off.
PLACE_LIMIT = 0.01  # No place is ruled out, or in.
COLOUR_WEIGHT = 2.0  # Colour outweighs place, so that parts come back from behind an occluder.
COLOUR_LIMIT = 4.0  # Neighbouring pixels are not independent evidence.
COLOUR_SMOOTHING = 0.6  # In bins.


class Sighting(NamedTuple):
    """Where an object was seen in one frame."""

    picture: Picture
    region: Region


def follow(
    frames: Iterable[ArrayLike],
    box: ArrayLike | None = None,
    seeds: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    probability: ArrayLike | None = None,
    prior: "PriorChoice" = None,
    spacing: Sequence[float] | None = None,
    channel_axis: ChannelAxis = "auto",
) -> Iterator[Result]:
    """Segment the first frame from the prompts, and each later one from the frame before.

    Objects keep their ids. One that vanishes is looked for where it was last seen. Frames are
    read one at a time; the other arguments are those of `segment`.

    Examples
    --------
    >>> frames = np.zeros((3, 40, 60))
    >>> for time, frame in enumerate(frames):
    ...     frame[10:30, 10 + 3 * time : 30 + 3 * time] = 1
    >>> [result.objects[0].polygon.bounds[0] for result in follow(frames, box=(5, 5, 35, 35))]
    [10.0, 13.0, 16.0]
    """
    chosen = checked_prior(prior)
    first: dict[int, Sighting] = {}
    last: dict[int, Sighting] = {}
    start = None
    for number, image in enumerate(frames):
        if start is None:
            result = start = segment(
                image, box, seeds, mask, probability, prior, spacing, channel_axis
            )
        picture = as_picture(
            image, ndim=len(start.shape), spacing=spacing, channel_axis=channel_axis
        )
        if picture.shape != start.shape:
            raise ValueError(f"frame {number} has shape {picture.shape}, not {start.shape}")
        if number:
            prompts = {k: _carried(first[k], seen, picture) for k, seen in last.items()}
            classes = {found.id: found.label for found in start.objects}
            result = outline_each(image, picture, prompts, chosen, classes)
        last |= _sightings(result, picture, getattr(chosen, "labels", ()))
        first = last | first
        yield result


def _sightings(result: Result, picture: Picture, parts: Sequence[int]) -> dict[int, Sighting]:
    """Each object by id; the parts of a labelled prior count as one object."""
    regions: dict[int, Region] = {}
    for found in result.objects:
        k = (found.id - found.label) // max(parts) + 1 if len(parts) > 1 else found.id
        pieces = [Region(found.window, found.patch), *([regions[k]] if k in regions else [])]
        window = windows.union(piece.window for piece in pieces)
        regions[k] = Region(window, np.any([piece.over(window) for piece in pieces], axis=0))
    return {k: Sighting(picture, region) for k, region in regions.items()}


def _carried(first: Sighting, last: Sighting, picture: Picture) -> Prompt:
    """Move the last mask with the image, and weigh it against the colours seen so far."""
    window = _surroundings(last)
    frame = Frame.over(window, picture.spacing, CELLS)
    first_frame = Frame.over(_surroundings(first), picture.spacing, CELLS)
    bands = min(first.picture.bands, last.picture.bands, picture.bands)
    views = [(first.picture, first_frame), (last.picture, frame), (picture, frame)]
    at_first, before, now = (_on_one_scale(*view, first.picture.levels, bands) for view in views)
    was = last.region.on(frame)
    moved = _moved(was, before.mean(axis=0), now.mean(axis=0))
    place = blur(moved, OUTLINE_DOUBT * float(was.sum()) ** (1 / was.ndim))
    colour = _colour_odds([(at_first, first.region.on(first_frame)), (before, was)], now)
    odds = log_odds(place, PLACE_LIMIT) + COLOUR_WEIGHT * colour
    # Background that looks like the object would be learned as object and spread for ever, so
    # the guess is kept to the area that was carried over. The cut may still grow from there.
    area = min(int(moved.sum()), odds.size - 1)
    odds -= max(np.partition(odds, -area - 1, axis=None)[-area - 1], 0)
    return Prompt(probability=Region(window, frame.lift(1 / (1 + np.exp(-odds)), window)))


def _surroundings(seen: Sighting) -> Window:
    return windows.grow(
        seen.region.window, REACH * max(seen.region.values.shape), seen.picture.shape
    )


def _on_one_scale(
    picture: Picture, frame: Frame, levels: tuple[float, float], bands: int
) -> NDArray[np.float32]:
    """Sample on the first frame's scale, since each picture has levels of its own."""
    low, high = ((level - levels[0]) / (levels[1] - levels[0]) for level in picture.levels)
    values = replace(picture, bands=bands).sample(frame).values
    return values * np.float32(high - low) + np.float32(low)


def _moved(
    mask: NDArray[np.float32], before: NDArray[np.float32], now: NDArray[np.float32]
) -> NDArray[np.float32]:
    from scipy import ndimage
    from skimage.registration import optical_flow_ilk

    if min(mask.shape) < 2:
        return mask
    flow = optical_flow_ilk(now, before, radius=FLOW_RADIUS, num_warp=3)
    return ndimage.map_coordinates(mask, np.indices(mask.shape) + flow, order=1, mode="nearest")


def _colour_odds(
    known: list[tuple[NDArray[np.float32], NDArray[np.float32]]], now: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Give the log-odds of `now`'s colours, from (values, share of object) of earlier frames."""
    pooled = np.hstack([values.reshape(len(now), -1) for values in (now, *(v for v, _ in known))])
    unknown = np.zeros(now[0].size)
    inside, outside = (
        np.concatenate([unknown, *(np.abs(side - share).ravel() for _, share in known)])
        for side in (0, 1)
    )
    odds = Histograms(pooled, smoothing=COLOUR_SMOOTHING).log_ratio(inside, outside)
    return odds[: unknown.size].reshape(now.shape[1:]).clip(-COLOUR_LIMIT, COLOUR_LIMIT)
