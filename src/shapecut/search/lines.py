"""From a rough quadrilateral to the best supported ones near it, a straight line for each side.

Quadrilaterals are (4, 2) arrays of (x, y), clockwise as displayed.
"""

import numpy as np

from .._jit import kernel

SAMPLES = 16  # Points read along a side while searching; each already averages its neighbours.
INWARD, OUTWARD = 0.35, 0.5  # How far a side may move, as shares of the shape's depth.
LEAST_TRAVEL = 6  # And in pixels, since a small proposal is wrong by more of its size.
MAX_SLOPE = 0.3  # How far a side may turn: about 17 degrees.
NEARNESS = 0.8  # A line at the far end of the travel loses up to this share of its support.
LINES = 4  # Lines kept for each side.
KEPT = 6  # Quadrilaterals kept for each start.
SHORTEST = 4.0  # The shortest side, in pixels.
GAP = 0.1  # Added to a side's support before its logarithm, so that one missing side is not fatal.
SIZE_BONUS = 0.15  # Per log perimeter, so that an object's rim beats the frame printed inside it.


@kernel(fastmath=True)
def fit_quadrilaterals(support: np.ndarray, starts: np.ndarray, skew_cost: float) -> np.ndarray:
    """For each of `starts`, the `KEPT` best quadrilaterals, or NaN where there are too few.

    A quadrilateral scores the log support of each side, less `skew_cost` times the squared
    cosine of each corner.
    """
    fitted = np.full((len(starts), KEPT, 4, 2), np.nan)
    lines = np.empty((4, LINES, 4))
    for index in range(len(starts)):
        for side in range(4):
            _search_side(support, starts[index], side, lines[side])
        corners = _crossings(lines)
        _keep_best(corners, _side_scores(support, lines, corners, skew_cost), fitted[index])
    return fitted


@kernel(inline=True, borrows=True)
def _read(plane: np.ndarray, x: float, y: float) -> float:
    row = min(max(int(y), 0), plane.shape[0] - 1)
    return abs(plane[row, min(max(int(x), 0), plane.shape[1] - 1)])


@kernel(fastmath=True)
def _search_side(support: np.ndarray, quad: np.ndarray, side: int, lines: np.ndarray) -> None:
    """Fill `lines` with the best (x, y, dx, dy) near one side, by summing a sheared strip."""
    x0, y0, x1, y1 = quad[side, 0], quad[side, 1], quad[side - 3, 0], quad[side - 3, 1]
    length = np.hypot(x1 - x0, y1 - y0)
    nx, ny = (y1 - y0) / length, (x0 - x1) / length
    depth = abs((x0 - quad[side - 2, 0]) * nx + (y0 - quad[side - 2, 1]) * ny)
    inward = int(INWARD * depth) + 1
    travel = inward + int(OUTWARD * depth) + LEAST_TRAVEL
    swing = int(MAX_SLOPE * length / 2) + 1
    angle = np.arctan2(y1 - y0, x1 - x0)
    strip = np.empty((SAMPLES, travel + 2 * swing), np.float32)
    total, best = np.empty(travel, np.float32), np.zeros(travel + 2, np.float32)
    turns = np.zeros(travel + 2)
    loaded = 1 << 30
    for turn in range(-swing, swing + 1):
        direction = round((angle - 2 * turn / length) * len(support) / np.pi)
        if direction != loaded:
            loaded, plane = direction, support[direction % len(support)]
            for sample in range(SAMPLES):
                along = (sample + 0.5) / SAMPLES
                x, y = x0 + along * (x1 - x0), y0 + along * (y1 - y0)
                for i in range(strip.shape[1]):
                    out = i - inward - swing
                    strip[sample, i] = _read(plane, x + out * nx, y + out * ny)
        total[:] = -0.01 * abs(turn)  # Where nothing is known, a side keeps its direction.
        for sample in range(SAMPLES):
            row = strip[sample, swing + round(turn * ((2 * sample + 1) / SAMPLES - 1)) :]
            for i in range(travel):
                total[i] += row[i]
        for i in range(travel):
            if total[i] > best[i + 1]:
                best[i + 1], turns[i + 1] = total[i], turn
    peaks = np.zeros(travel + 2, np.float32)
    for i in range(1, travel + 1):
        if best[i - 1] < best[i] >= best[i + 1]:
            peaks[i] = best[i] * (1 - NEARNESS * abs(i - 1 - inward) / travel)
    for line in lines:
        peak = int(peaks.argmax())
        out = peak - 1 - inward
        turned = angle - np.arctan(2 * turns[peak] / length)
        line[0], line[1] = (x0 + x1) / 2 + out * nx, (y0 + y1) / 2 + out * ny
        line[2], line[3] = np.cos(turned), np.sin(turned)
        peaks[peak] = 0


@kernel(fastmath=True)
def _crossings(lines: np.ndarray) -> np.ndarray:
    """Entry [side, i, j] is where line i of the side before meets line j of this side."""
    corners = np.empty((4, LINES, LINES, 2))
    for side in range(4):
        for i in range(LINES):
            for j in range(LINES):
                a, b = lines[side - 1, i], lines[side, j]
                sine = max(a[2] * b[3] - a[3] * b[2], 0.1)
                along = ((b[0] - a[0]) * b[3] - (b[1] - a[1]) * b[2]) / sine
                corners[side, i, j, 0] = a[0] + along * a[2]
                corners[side, i, j, 1] = a[1] + along * a[3]
    return corners


@kernel(fastmath=True)
def _side_scores(
    support: np.ndarray, lines: np.ndarray, corners: np.ndarray, skew_cost: float
) -> np.ndarray:
    """Entry [side, i, j, k] scores line j between its neighbours i and k, with its first corner."""
    scores = np.full((4, LINES, LINES, LINES), -1e9)
    ends = np.empty((2, LINES))
    for side in range(4):
        for j in range(LINES):
            x, y, dx, dy = (
                lines[side, j, 0],
                lines[side, j, 1],
                lines[side, j, 2],
                lines[side, j, 3],
            )
            for i in range(LINES):
                start, stop = corners[side, i, j], corners[side - 3, j, i]
                ends[0, i] = (start[0] - x) * dx + (start[1] - y) * dy
                ends[1, i] = (stop[0] - x) * dx + (stop[1] - y) * dy
            first = ends.min()
            plane = support[round(np.arctan2(dy, dx) * len(support) / np.pi) % len(support)]
            running = np.zeros(int(ends.max() - first) + 2)
            for step in range(1, running.size):
                along = first + step - 0.5
                running[step] = running[step - 1] + _read(plane, x + along * dx, y + along * dy)
            for i in range(LINES):
                skew = (lines[side - 1, i, 2] * dx + lines[side - 1, i, 3] * dy) ** 2
                for k in range(LINES):
                    length = ends[1, k] - ends[0, i]
                    if length >= SHORTEST:
                        total = (
                            running[round(ends[1, k] - first)] - running[round(ends[0, i] - first)]
                        )
                        score = np.log(total / length + GAP) + SIZE_BONUS * np.log(length)
                        scores[side, i, j, k] = score - skew_cost * skew
    return scores


@kernel(fastmath=True)
def _keep_best(corners: np.ndarray, scores: np.ndarray, kept: np.ndarray) -> None:
    totals = np.empty(LINES**4)
    for choice in range(totals.size):
        a, b, c, d = _digits(choice)
        totals[choice] = (
            scores[0, d, a, b] + scores[1, a, b, c] + scores[2, b, c, d] + scores[3, c, d, a]
        )
    for quad in kept:
        choice = int(totals.argmax())
        if totals[choice] > -1e8:
            picks = _digits(choice)
            for side in range(4):
                for axis in range(2):
                    quad[side, axis] = corners[side, picks[side - 1], picks[side], axis]
        totals[choice] = -1e9


@kernel(inline=True, borrows=True)
def _digits(choice: int) -> tuple[int, int, int, int]:
    return choice % LINES, choice // LINES % LINES, choice // LINES**2 % LINES, choice // LINES**3
