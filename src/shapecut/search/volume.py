"""One window of a volume, searched for axis-aligned boxes."""

import math
from dataclasses import dataclass

import numpy as np

from ..grid.neighbours import Window
from ..image import windows
from ..image.filters import blur
from ..image.frame import Frame
from ..image.picture import Picture
from ..result import Segment
from .candidate import Limits, confidence
from .proposals import propose

SIDE = 28  # Of the grid on which eigenvectors are found.
TRIED = 10  # Proposals fitted in each window.
FACE_SAMPLES = 24  # Voxels read each way across a face.
TRAVEL = (0.4, 0.15)  # How far a face may move in each round, as a share of the box's length.
BORDER_STEP = 0.3  # The volume's border counts as a step this strong, against the strongest.
LEAST_LENGTH = 3  # Voxels.
PATCHES = 4  # Each face is judged in this many patches each way. A ball fills no corner patch.
WEAK_PATCHES = 0.15  # The quantile of their steps that decides.
EVEN_FACE = 1.5  # The ratio of that step to the faces' unevenness at which the score is zero.


@dataclass(frozen=True, eq=False)
class Box:
    """A candidate in a volume."""

    score: float
    window: Window

    @property
    def area(self) -> float:
        return math.prod(windows.shape_of(self.window))

    def shared(self, other: "Box") -> float:
        return math.prod(windows.shape_of(windows.overlap(self.window, other.window)))

    def touches(self, other: "Box") -> bool:
        pairs = zip(self.window, other.window, strict=True)
        return all(a.start <= b.stop and b.start <= a.stop for a, b in pairs)

    def cover(self, frame: Frame) -> np.ndarray:
        margin = np.ceil(frame.steps)
        low, high = windows.starts(self.window) - margin, windows.stops(self.window) + margin
        return frame.covers(windows.between(low, high))

    def finish(self, picture: Picture, neighbours: list["Box"]) -> Segment:
        return Segment(
            confidence=confidence(self.score),
            window=self.window,
            patch=np.ones(windows.shape_of(self.window), bool),
            image_shape=picture.shape,
            angle=0.0,
            rectilinearity=1.0,
        )


class VolumeView:
    """Searches `window` of a 3-D `picture`."""

    side = 1.5 * SIDE  # Faces are fitted on the voxels, so proposals may be coarser than in 2-D.

    def __init__(self, picture: Picture, window: Window) -> None:
        self._picture = picture
        self.frame = Frame.over(window, picture.spacing, SIDE**3)
        self._patch = picture.sample(self.frame)

    def candidates(self, taken: np.ndarray, limits: Limits, wanted: int) -> list[Box]:
        """The boxes near the best proposals, looking away from the cells already `taken`."""
        boxes = []
        for mask in propose(self._patch.values, self._patch.valid & ~taken)[:TRIED]:
            window = self.frame.window(self._picture.shape, windows.bounds(mask))
            for travel in TRAVEL:
                for axis in range(3):
                    window = _moved_faces(self._picture, window, axis, travel)
            sizes = windows.shape_of(window)
            if min(sizes) >= LEAST_LENGTH and limits.admit(math.prod(sizes)):
                boxes.append(Box(_score(self._picture, window), window))
        return boxes


def _column(picture: Picture, window: Window, axis: int, start: int, stop: int) -> np.ndarray:
    """Some of the voxels in the box's cross-section from `start` to `stop`, that axis first."""
    picks = [slice(a.start, a.stop, (a.stop - a.start) // (FACE_SAMPLES + 1) + 1) for a in window]
    picks[axis] = slice(start, stop)
    return np.moveaxis(picture.scaled(tuple(picks)), axis, 0)


def _moved_faces(picture: Picture, window: Window, axis: int, travel: float) -> Window:
    """Move both faces across `axis` to the strongest steps near them."""
    low, high, size = window[axis].start, window[axis].stop, picture.shape[axis]
    reach, middle = math.ceil(travel * (high - low)) + 1, (low + high) // 2
    start, stop = max(low - reach - 1, 0), min(high + reach + 1, size)
    changes = np.nan_to_num(np.diff(_column(picture, window, axis, start, stop), axis=0))
    steps = np.pad(np.linalg.norm(blur(changes.mean(axis=(1, 2)), (0.6, 0)), axis=1), 1)
    steps[[0, -1]] = BORDER_STEP * steps.max() * np.array([start == 0, stop == size])
    places = np.arange(start, stop + 1)
    first = np.where((abs(places - low) <= reach) & (places <= middle), steps, -1).argmax()
    last = np.where((abs(places - high) <= reach) & (places > middle), steps, -1).argmax()
    return (*window[:axis], slice(int(places[first]), int(places[last])), *window[axis + 1 :])


def _score(picture: Picture, window: Window) -> float:
    """High if every part of every visible face is a like step, between even surfaces."""
    depth = max(min(windows.shape_of(window)) // 8, 1)
    faces = []
    for axis, size in enumerate(picture.shape):
        for place, outward in ((window[axis].start, -1), (window[axis].stop, 1)):
            if 0 < place < size:
                reach = min(depth, place, size - place)
                slab = _column(picture, window, axis, place - reach, place + reach)[::outward]
                faces.append(_patch_means(slab.reshape(2, reach, *slab.shape[1:]).mean(axis=1)))
    if len(faces) < 3:
        return -math.inf
    patches = np.concatenate(faces, axis=1)
    inner, outer = patches[:, np.isfinite(patches).all(axis=(0, 2))]
    if 2 * len(inner) < patches.shape[1] or not (typical := (inner - outer).mean(axis=0)).any():
        return -math.inf
    strength = np.linalg.norm(typical)
    weak = np.quantile((inner - outer) @ typical / strength, WEAK_PATCHES)
    uneven = np.linalg.norm(inner.std(axis=0)) + np.linalg.norm(outer.std(axis=0)) + strength / 8
    return 4 * math.log2(max(weak / uneven / EVEN_FACE, 1e-3))


def _patch_means(faces: np.ndarray) -> np.ndarray:
    """From (2, rows, columns, channels) to (2, patches, channels), passing over NaN."""
    sums = np.array([np.nan_to_num(faces), np.isfinite(faces)])
    for axis in (2, 3):
        sums = np.add.reduceat(sums, np.arange(PATCHES) * sums.shape[axis] // PATCHES, axis=axis)
    return (sums[0] / np.where(sums[1] > 0, sums[1], np.nan)).reshape(2, PATCHES**2, -1)
