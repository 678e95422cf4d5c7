"""Dynamic programming that splits a traced ring into the fewest walls that explain it."""

import numpy as np
from numpy.typing import NDArray

from .._jit import kernel

ALONG_X, ALONG_Y, SLANTED = 0, 1, 2
# Cell edges stray this much even from an exact line, once twice its slant has about this sine.
STAIR_VARIANCE, STAIR_SINE = 1 / 16, 0.1


@kernel
def running_moments(corners: NDArray[np.float64], weight: NDArray[np.float32]) -> NDArray:
    """Running sums of w, wx, wy, wxx, wyy, wxy and length at each corner, twice round a ring.

    The ring follows cell edges; each edge counts once, at its middle, with a cell's weight.
    """
    count = len(corners)
    sums = np.zeros((2 * count + 1, 7))
    for k in range(2 * count):
        x0, y0 = corners[k % count, 0], corners[k % count, 1]
        dx, dy = corners[(k + 1) % count, 0] - x0, corners[(k + 1) % count, 1] - y0
        length = max(round(abs(dx) + abs(dy)), 1)
        for moment in range(7):
            sums[k + 1, moment] = sums[k, moment]
        for step in range(length):
            x, y = x0 + dx * (step + 0.5) / length, y0 + dy * (step + 0.5) / length
            row, col = min(int(y), weight.shape[0] - 1), min(int(x), weight.shape[1] - 1)
            w = weight[row, col]
            sums[k + 1, 0] += w
            sums[k + 1, 1] += w * x
            sums[k + 1, 2] += w * y
            sums[k + 1, 3] += w * x * x
            sums[k + 1, 4] += w * y * y
            sums[k + 1, 5] += w * x * y
            sums[k + 1, 6] += 1
    return sums


@kernel(inline=True)
def _misfits(sums: NDArray, first: int, last: int) -> tuple[float, float, float]:
    """Squared distances of a stretch from its best line of each kind."""
    total = sums[last, 0] - sums[first, 0]
    x, y = sums[last, 1] - sums[first, 1], sums[last, 2] - sums[first, 2]
    xx = sums[last, 3] - sums[first, 3] - x * x / total
    yy = sums[last, 4] - sums[first, 4] - y * y / total
    xy = sums[last, 5] - sums[first, 5] - x * y / total
    spread = np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
    stairs = STAIR_VARIANCE * total * min(abs(xy) / (STAIR_SINE * spread + 1e-9), 1.0)
    across = (xx + yy) / 2 - spread - stairs
    return yy, xx, max(across, 0.0)


@kernel(inline=True)
def _surcharge(sums: NDArray, first: int, last: int, square: float, slanted: float) -> float:
    """What a slanted wall costs over a square one: less where the outline is believed more."""
    total, length = sums[last, 0] - sums[first, 0], sums[last, 6] - sums[first, 6]
    return max((slanted - square) * min(length / total, 1.0), square / 2)


@kernel
def partition(sums: NDArray, origin: int, square_cost: float, slanted_cost: float) -> NDArray:
    """Rows of (first corner, last corner, kind) for the cheapest ring of walls from `origin`."""
    count = len(sums) // 2
    cost = np.zeros((count + 1, 3))
    link = np.zeros((count + 1, 3), np.int64)
    for last in range(1, count + 1):
        for kind in range(3):
            cost[last, kind] = np.inf
        for first in range(last - 1, -1, -1):
            misfits = _misfits(sums, origin + first, origin + last)
            if misfits[SLANTED] > 4 * (square_cost + slanted_cost):
                break  # A longer stretch only fits worse.
            for kind in range(3):
                own = misfits[kind] + square_cost
                if kind == SLANTED:
                    own += _surcharge(
                        sums, origin + first, origin + last, square_cost, slanted_cost
                    )
                for before in range(3):
                    total = cost[first, before] + own
                    if (before != kind or kind == SLANTED) and total < cost[last, kind]:
                        cost[last, kind] = total
                        link[last, kind] = 3 * first + before
    walls = np.zeros((count, 3), np.int64)
    last, kind, row = count, 0, count
    for other in range(3):
        if cost[count, other] < cost[count, kind]:
            kind = other
    while last > 0:
        row -= 1
        first = link[last, kind] // 3
        walls[row, 0], walls[row, 1], walls[row, 2] = origin + first, origin + last, kind
        last, kind = first, link[last, kind] % 3
    return walls[row:]
