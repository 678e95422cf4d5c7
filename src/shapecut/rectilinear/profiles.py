"""Measures the edge near each wall in the full-resolution picture.

The picture is read only along short profiles across the walls, so the cost follows the number of
walls and not the size of the image. Lengths are in cells unless a name says otherwise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..image.frame import Frame
from ..image.picture import Picture
from .edges import Floats
from .walls import Wall

PIECES = 8  # Stretches of a wall, each of which finds the edge by itself.
PROFILES = (2, 12)  # Averaged in each piece: about one in three pixels, within these limits.
DEPTH = 6  # Samples to each side of the wall.
TRUST = 3.0  # In samples: the spread of the belief that the wall is already in place.
TRUST_SHARE = 0.03  # That spread is at most this share of the object's width.
EDGE_DOUBT = 12.0  # In samples, for an edge of one usual step: a faint edge moves its wall less.
BORDER_STEP = 2.0  # The image's border counts as an edge of this many usual steps.
FAINT = 4.0  # In usual steps.
STRAY = 0.7  # In samples: a piece whose edge is farther from the wall's curve saw something else.
SHORTEST_PIXELS = 16  # The pieces of a shorter wall see the same pixels, and agree for nothing.

_ALONG = (2 * np.arange(PIECES) + 1) / PIECES - 1
_BASIS = np.stack([np.ones(PIECES), _ALONG, _ALONG**2], axis=1)
_DEPTHS = np.arange(-DEPTH, DEPTH + 1)


class Edge(NamedTuple):
    """What the picture shows near one wall. Offsets are to the wall's right as displayed."""

    offset: float
    """Of the strongest edge parallel to the wall."""
    middle: float
    tilt: float
    bow: float
    """The pieces' own curve is ``middle + tilt * t + bow * t**2`` at `t` from the middle."""
    weight: float
    """How well `tilt` is known."""
    clean: bool
    """Whether the pieces agree on one curve."""
    faint: bool


class Probe:
    """Reads a picture across walls that lie on `frame`, around an object of some `width`.

    `colours` turns a difference of pixels into one whose length is in usual steps.
    """

    def __init__(self, picture: Picture, frame: Frame, colours: Floats, width: float) -> None:
        self.picture, self.frame, self.colours, self.width = picture, frame, colours, width
        self.pixel = float(1 / np.linalg.norm(frame.matrix, axis=0).min())

    def edges(self, walls: list[Wall], step: float) -> list[Edge]:
        """Measure each wall's edge, from samples `step` apart."""
        lengths = np.array([wall.length for wall in walls])
        halves = np.maximum(lengths / 2 - 2 * step, lengths / 4)  # Corners blur the edge.
        count = int(min(max(lengths.max() / self.pixel / PIECES / 3, PROFILES[0]), PROFILES[1]))
        along = halves[:, np.newaxis] * ((2 * np.arange(count * PIECES) + 1) / count / PIECES - 1)
        local = along[..., np.newaxis] + 1j * step * np.arange(-DEPTH - 1, DEPTH + 2)
        middles, directions = np.array([(w.middle, w.direction) for w in walls]).T[..., None, None]
        strength = self._strength(middles + directions * local)
        trust = min(TRUST, TRUST_SHARE * self.width / step)
        offsets, _ = _peaks(np.sqrt(strength).mean(axis=1) ** 2, _DEPTHS / trust)
        places, heights = _peaks(strength, (_DEPTHS - offsets[:, np.newaxis, np.newaxis]) / TRUST)
        curves, agreement = _robust_curves(places, heights)
        height = heights.mean(axis=1)
        agreeing = ((agreement > 0.5) & (heights > 0)).sum(axis=1)
        columns = (
            offsets * step * (1 - 1 / (1 + (trust * height / EDGE_DOUBT) ** 2)),
            *(curves.T * step / [halves**0, halves, halves**2]),
            (agreement * np.minimum(heights, 1)).mean(axis=1) ** 4 * halves**3,
            (agreeing >= PIECES - 1) & (lengths >= SHORTEST_PIXELS * self.pixel),
            height < FAINT,
        )
        return [Edge(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]

    def _strength(self, points: NDArray[np.complex128]) -> NDArray:
        """The size of the step across (walls, profiles, depths) points, averaged in each piece."""
        picture, frame = self.picture, self.frame
        places = [
            (points * complex(across, -down)).real + (origin - (down + across) / 2)
            for (down, across), origin in zip(frame.matrix, frame.origin, strict=True)
        ]
        values = _interpolate(picture, places)
        pieces = (len(points), PIECES, -1, points.shape[-1])
        means = values.reshape(*pieces, picture.bands).mean(axis=2) @ self.colours.T
        strength = np.linalg.norm(means[:, :, 2:] - means[:, :, :-2], axis=-1)
        strength[np.isnan(strength)] = 0
        limits = zip(places, picture.shape, strict=True)
        beyond = np.max([np.abs(at - (size - 1) / 2) - size / 2 for at, size in limits], axis=0)
        if beyond.max() > 0:
            outside = (beyond > 0).reshape(pieces).mean(axis=2)
            crossing = np.abs(outside[..., 2:] - outside[..., :-2])
            strength = strength * (1 - outside[..., 1:-1]) + BORDER_STEP * crossing
        return strength


def _peaks(strength: NDArray, distance: NDArray) -> tuple[NDArray, NDArray]:
    """The place and height of the best peak along the last axis, nearer ones preferred."""
    before, here, after = strength[..., :-2], strength[..., 1:-1], strength[..., 2:]
    nearness = np.exp(-0.5 * distance[..., 1:-1] ** 2)
    worth = ((here >= before) & (here >= after)) * here * nearness
    best = worth.reshape(-1, worth.shape[-1]).argmax(axis=1)
    rows = strength.reshape(len(best), -1)
    low, top, high = rows[np.arange(len(best)), best + np.arange(3)[:, np.newaxis]]
    found = worth.max(axis=-1).ravel() > 1e-3
    place = best + 1 - DEPTH + (high - low) / (2 * np.maximum(2 * top - low - high, 1e-9))
    return (place * found).reshape(worth.shape[:-1]), (top * found).reshape(worth.shape[:-1])


def _robust_curves(places: NDArray, heights: NDArray) -> tuple[NDArray, NDArray]:
    """Fit a parabola to each wall's pieces, and rate from 0 to 1 how each piece agrees with it."""
    heights = heights / (heights.max(axis=1, keepdims=True) + 1e-9)
    agreement = np.ones_like(places)
    for _ in range(3):
        weighted = _BASIS.T * (heights * agreement)[:, np.newaxis]
        normal = weighted @ _BASIS + 1e-3 * np.eye(3)
        curves = np.linalg.solve(normal, weighted @ places[..., np.newaxis])[..., 0]
        agreement = 1 / (1 + ((places - curves @ _BASIS.T) / STRAY) ** 2)
    return curves, agreement


def _interpolate(picture: Picture, places: list[NDArray]) -> NDArray[np.float32]:
    """Read a picture between its pixels, as (..., C), with its edge repeated."""
    picks, shares = [], []
    for at, size in zip(places, picture.shape, strict=True):
        before = np.floor(at)
        picks.append(np.add.outer([0, 1], before.astype(np.intp)).clip(0, size - 1))
        shares.append((at - before).astype(np.float32)[..., np.newaxis])
    values = picture.scaled((picks[0][:, np.newaxis], picks[1]))
    for share in shares:
        values = values[0] + share * (values[1] - values[0])
    return values
