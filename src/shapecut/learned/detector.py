"""Finding the object with no prompt: a linear template slid over sizes, proportions and turns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ..image.frame import Frame
from .fields import Floats, Matrix, Shape, along_axes, resize, slopes
from .pose import rotation
from .view import Box, Source, standardised

BLOCK_SIDE = {2: 4, 3: 2}  # In samples of the picture.
CONTEXT = 1.3  # A window's side over the object's.
DIRECTIONS = {
    2: rotation(np.arange(8.0)[:, None] * 45)[:, 0],
    3: np.vstack([np.eye(3), -np.eye(3)]),
}
LEAST_USUAL = 0.1  # Keeps scores finite when the images say nothing of the masks.


class Sighting(NamedTuple):
    """A place where the template fits, and the object's box there."""

    score: float
    box: Box
    corners: NDArray[np.float64]  # (ndim, 2): two opposite ones of the turned box, in pixels.


@dataclass(frozen=True)
class Detector:
    """A template that scores windows by their features.

    Attributes
    ----------
    template : (channels, *blocks) ndarray
        With `bias`, predicts how well the object fills a window.
    pattern : (channels, *blocks) ndarray
        The direction of the training objects' mean features. Clutter can excite the template,
        but seldom resembles this as well.
    usual : float
        The median rating of training objects that neither had seen.
    """

    template: Floats
    bias: float
    pattern: Floats
    usual: float

    def sweep(self, source: Source, area: Box, sides: NDArray, turn: Matrix) -> Iterator[Sighting]:
        """The best few places within `area` for an object of physical `sides` under `turn`."""
        window, spacing = self.template.shape[1:], np.array(source.spacing)
        block = turn * (CONTEXT * sides / window) / spacing[:, None]
        span = np.abs(np.linalg.inv(block)) @ area.size
        shape = np.maximum(np.ceil(span + 0.4 * np.array(window)).astype(int), window)
        frame = sampling_frame((area.low + area.high - 1) / 2, block, shape)
        scores = self.fits(block_features(source, frame))
        half, diagonal = np.abs(turn) @ sides / spacing / 2, turn @ sides / spacing / 2
        for _ in range(2):
            at = np.array(np.unravel_index(scores.argmax(), scores.shape))
            centre = frame.to_image((at + np.divide(window, 2)) * BLOCK_SIDE[len(at)] - 0.5) + 0.5
            yield Sighting(
                float(scores.max()),
                Box(centre - half, centre + half),
                centre[:, None] - 0.5 + diagonal[:, None] * [-1, 1],
            )
            scores[
                tuple(
                    slice(max(a - w // 3, 0), a + w // 3 + 1)
                    for a, w in zip(at, window, strict=True)
                )
            ] = -1

    def score(self, source: Source, points: NDArray, turn: Matrix) -> float:
        """Rate an object that fills pixels `points` (ndim, count); 1 is usual in training."""
        window, spacing = np.array(self.template.shape[1:]), np.array(source.spacing)
        aligned = turn.T @ (points * spacing[:, None])
        low, high = aligned.min(1), aligned.max(1)
        block = turn * (CONTEXT * (high - low + spacing.min()) / window) / spacing[:, None]
        frame = sampling_frame(turn @ (low + high) / 2 / spacing, block, window + 2)
        rows = describe(
            windows_of(block_features(source, frame), self.template.shape[1:]).reshape(
                -1, *self.template.shape
            )
        )
        fits = rows[:, :-1] @ self.template.ravel() + self.bias
        return (
            float(rating(fits, patterns(rows, len(self.template)) @ self.pattern.ravel()).max())
            / self.usual
        )

    def fits(self, blocks: Floats) -> Floats:
        """`describe` times the template for every window, with no window ever copied."""
        window = self.template.shape[1:]
        places = tuple(np.subtract(blocks.shape[1:], window) + 1)
        tones = len(blocks) - len(DIRECTIONS[len(window)])
        means = [
            _window_means(size, side) for size, side in zip(blocks.shape[1:], window, strict=True)
        ]
        sums = along_axes(np.stack([blocks[0], blocks[0] ** 2, blocks[tones:].mean(0)]), means)
        totals = np.zeros((2, *places), np.float32)
        for total, part in zip(totals, (slice(tones), slice(tones, None)), strict=True):
            for row in range(window[0]):
                products = np.tensordot(
                    self.template[part, row], blocks[part, row : row + places[0]], (0, 0)
                )
                for offset in np.ndindex(window[1:]):
                    shifted = (
                        slice(a, a + count) for a, count in zip(offset, places[1:], strict=True)
                    )
                    total += products[(*offset, slice(None), *shifted)]
        contrast, energy = _norms(*sums)
        return (
            (totals[0] - sums[0] * self.template[0].sum()) / contrast
            + totals[1] / energy
            + self.bias
        )


def channel_count(ndim: int, bands: int) -> int:
    """The length of the template's first axis."""
    return 1 + (bands if bands > 1 else 0) + len(DIRECTIONS[ndim])


def _window_means(size: int, side: int) -> Floats:
    lag = np.arange(size) - np.arange(size - side + 1)[:, None]
    return np.divide((lag >= 0) & (lag < side), side, dtype=np.float32)


def _norms(mean: Floats, square: Floats, energy: Floats) -> tuple[Floats, Floats]:
    """A window's contrast and edge energy, with floors so that blank ones stay blank."""
    return 3 * (np.sqrt(np.maximum(square - mean**2, 0)) + 0.03), energy + 0.01


def sampling_frame(centre: NDArray, block: Matrix, shape: NDArray) -> Frame:
    side = BLOCK_SIDE[len(shape)]
    return Frame.around(centre, block / side, shape * side)


def block_features(source: Source, frame: Frame) -> Floats:
    """Brightness, colour and the strength of edges by direction, averaged over blocks."""
    values, valid = source.sample(frame)
    channels = standardised(values, valid.astype(np.float32))
    ndim = valid.ndim
    shape = tuple(size // BLOCK_SIDE[ndim] for size in valid.shape)
    edges = np.tensordot(DIRECTIONS[ndim].astype(np.float32), slopes(channels[0]), 1)
    blocks = resize(np.concatenate([channels, np.sqrt(np.maximum(edges, 0, out=edges))]), shape)
    return blocks


def windows_of(blocks: Floats, window: Shape) -> Floats:
    """A view of every window of (channels, *grid) `blocks`, as (*places, channels, *window)."""
    return sliding_window_view(blocks, (len(blocks), *window))[0]


def describe(windows: Floats) -> Floats:
    """Normalise windows (count, channels, *blocks) by their own contrast, as rows ending in 1."""
    tones = windows.shape[1] - len(DIRECTIONS[windows.ndim - 2])
    rows = windows.reshape(*windows.shape[:2], -1).copy()
    mean = rows[:, 0].mean(1)
    contrast, energy = _norms(mean, (rows[:, 0] ** 2).mean(1), rows[:, tones:].mean((1, 2)))
    rows[:, 0] -= mean[:, None]
    rows[:, :tones] /= contrast[:, None, None]
    rows[:, tones:] /= energy[:, None, None]
    return np.column_stack([rows.reshape(len(rows), -1), np.ones(len(rows), np.float32)])


def patterns(rows: Floats, channels: int) -> Floats:
    """Descriptions as unit vectors, less each channel's mean."""
    table = rows[:, :-1].reshape(len(rows), channels, -1)
    centred = (table - table.mean(2, keepdims=True)).reshape(len(rows), -1)
    return centred / (np.linalg.norm(centred, axis=1, keepdims=True) + np.float32(1e-3))


def rating(fit: Floats, resemblance: Floats) -> Floats:
    return np.sqrt(fit.clip(0) * resemblance.clip(0))
