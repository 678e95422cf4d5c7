"""Straight sides moved onto the full-resolution edges, to a fraction of a pixel."""

import numpy as np

from ..image.filters import blur
from ..image.picture import Picture
from .rings import crossings, frame_angle, steps_of

PIECES = 12  # Each side is located in this many places, so that a thumb or a tear spoils few.
MOST_LINES = 16  # Rows or columns of pixels averaged for each piece.
END_GAP = 0.04  # The share of a side left out at each end, where corners are round.
LEAST_REACH = 2  # Pixels searched either way, even when a side is known better than that.
STEPS = 8  # Trial positions for either end of a side, each way; the blur is one step wide.
MISSING = 0.25  # A side this much weaker than the strongest, at the border, is the border.
SQUARE = 1.2  # A side is square if making it so moves its ends by no more pixels than this.


def fit_ring(picture: Picture, ring: np.ndarray, reach: float) -> np.ndarray:
    """Move each side of a ring of (x, y) corners onto the best edge within `reach` pixels."""
    for distance in sorted({max(round(reach / finer), LEAST_REACH) for finer in (1, 4)})[::-1]:
        starts, ends, strengths = _fit_sides(picture, ring, distance)
        for side in np.flatnonzero(strengths < MISSING * strengths.max()):
            _onto_border(starts[side], ends[side], picture.shape[::-1], reach)
        moved = crossings(starts @ [1, 1j], (ends - starts) @ [1, 1j])
        if (steps_of(moved) / steps_of(ring)).real.min() > 0.25:  # No side has folded over.
            ring = moved
    return ring


def squared(corners: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """The nearest true rectangle on the ground, or `corners` if they are clearly not one."""
    pixel = np.array(spacing[::-1])
    steps = steps_of(corners * pixel)
    angle = frame_angle(steps * np.abs(steps) ** 2)  # Long sides know their direction far better.
    turns = (angle - np.angle(steps) + np.pi / 4) % (np.pi / 2) - np.pi / 4
    if np.abs(turns * steps).max() / 2 > SQUARE * min(spacing):
        return corners
    turned = steps * np.exp(1j * turns)
    return crossings(corners * pixel @ [1, 1j] + (steps - turned) / 2, turned) / pixel


def _onto_border(start: np.ndarray, end: np.ndarray, size: tuple[int, ...], near: float) -> None:
    for axis in range(2):
        for border in (0, size[axis]):
            if abs((start[axis] + end[axis]) / 2 - border) <= 2 * near:
                start[axis] = end[axis] = border


def _fit_sides(picture: Picture, corners: np.ndarray, reach: int) -> tuple[np.ndarray, ...]:
    """The new start and end of each side, and the strength of its edge."""
    starts, ends = corners.copy(), np.roll(corners, -1, axis=0)
    across = np.abs(ends - starts).argmin(axis=1)
    places, profiles = _profiles(picture, starts, ends, across, reach)
    step = max(reach // STEPS, 1)
    profiles = np.linalg.norm(blur(profiles, (0, 0, 0.8 * step, 0)), axis=3)
    offsets, heights = _peaks(profiles, _best_lines(profiles, places, step), 2 * step)
    first, last = _robust_lines(places, offsets, heights, step).T
    starts[range(len(starts)), across] += first
    ends[range(len(starts)), across] += last
    return starts, ends, np.median(heights, axis=1)


def _profiles(
    picture: Picture, starts: np.ndarray, ends: np.ndarray, across: np.ndarray, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where each piece lies along its side, from 0 to 1, and its signed steps across the side.

    Pixels are read along whole rows or columns, so nothing is interpolated before differencing.
    The steps are (sides, PIECES, 2 reach + 1, channels).
    """
    (u0, u1), (v0, v1) = (
        np.array([starts, ends])[:, range(len(starts)), at, None] for at in (1 - across, across)
    )
    count = PIECES * int(np.clip(np.abs(u1 - u0).max() / PIECES, 1, MOST_LINES))
    lines = np.floor(u0 + (u1 - u0) * np.linspace(END_GAP, 1 - END_GAP, count))
    places = ((lines + 0.5 - u0) / (u1 - u0)).clip(0, 1)
    whole, fraction = np.divmod(v0 + (v1 - v0) * places, 1)
    depths = whole[..., None] + np.arange(-reach - 1, reach + 2)
    level = (across == 1)[:, None, None]
    rows = np.where(level, depths, lines[..., None]).astype(int)
    cols = np.where(level, lines[..., None], depths).astype(int)
    inside = rows.clip(0, picture.shape[0] - 1), cols.clip(0, picture.shape[1] - 1)
    pixels = picture.scaled(inside)
    pixels[(inside[0] != rows) | (inside[1] != cols)] = np.nan
    steps = np.diff(pixels, axis=2)
    steps[np.isnan(steps)] = 0
    steps = steps[:, :, :-1] + fraction[..., None, None].astype(np.float32) * np.diff(steps, axis=2)
    pieces = steps.reshape(len(starts), PIECES, -1, *steps.shape[2:])
    return places.reshape(len(starts), PIECES, -1).mean(axis=2), pieces.mean(axis=2)


def _best_lines(profiles: np.ndarray, places: np.ndarray, step: int) -> np.ndarray:
    """For each piece, the index in its profile of the straight line that most pieces support."""
    reach = profiles.shape[2] // 2
    trials = np.arange(-(reach // step), reach // step + 1) * step
    first, last = np.repeat(trials, len(trials)), np.tile(trials, len(trials))
    lines = np.rint(reach + first + places[..., None] * (last - first)).astype(int)
    totals = np.take_along_axis(np.sqrt(profiles), lines, axis=2).sum(axis=1)
    # An edge of equal strength nearer the start wins, as does the start where there is no edge.
    totals = (totals + 1e-6) * (1 - 0.1 * (np.abs(first) + np.abs(last)) / (2 * reach))
    return lines[range(len(lines)), :, totals.argmax(axis=1)]


def _peaks(profiles: np.ndarray, near: np.ndarray, within: int) -> tuple[np.ndarray, np.ndarray]:
    """The sub-pixel offset and the height of each profile's peak close to index `near`."""
    size = profiles.shape[2]
    close = np.abs(np.arange(size) - near[..., None]) <= within
    top = np.where(close, profiles, -1).argmax(axis=2).clip(1, size - 2)
    left, middle, right = np.take_along_axis(profiles, top[..., None] + [-1, 0, 1], axis=2).T
    shift = ((right - left) / np.maximum(2 * (2 * middle - left - right), 1e-9)).clip(-1, 1)
    return top + shift.T - size // 2, middle.T


def _robust_lines(
    places: np.ndarray, offsets: np.ndarray, heights: np.ndarray, scale: float
) -> np.ndarray:
    """The offsets at both ends of each side's best line, ignoring pieces far from it."""
    design = np.stack([1 - places, places], axis=2)
    ample = np.sort(heights, axis=1)[:, -PIECES // 3, None] + 1e-4
    weights = trust = np.minimum(heights / ample, 1) ** 2
    for tolerance in (scale, scale / 2, scale / 2, scale / 2):
        weighted = design.mT * weights[:, None]
        ends = np.linalg.solve(weighted @ design + 1e-3 * np.eye(2), weighted @ offsets[..., None])
        weights = trust / (1 + ((offsets - (design @ ends)[..., 0]) / tolerance) ** 2)
    return ends[..., 0]
