"""Neighbourhoods on a grid, each edge named once by its forward offset."""

import itertools
import math
from collections.abc import Sequence

Offset = tuple[int, ...]
Window = tuple[slice, ...]


def forward_offsets(ndim: int, *, diagonals: bool) -> list[Offset]:
    """List half of the 4 or 8 (in 3-D, 6 or 26) neighbours: those later in C order.

    Examples
    --------
    >>> forward_offsets(2, diagonals=True)
    [(0, 1), (1, -1), (1, 0), (1, 1)]
    """
    return [
        offset
        for offset in itertools.product((-1, 0, 1), repeat=ndim)
        if offset > (0,) * ndim and (diagonals or sum(map(abs, offset)) == 1)
    ]


def edge_ends(offset: Offset, shape: Sequence[int]) -> tuple[Window, Window]:
    """Give the windows of all `p` and of all `p + offset` such that both lie in the grid."""
    counts = [max(size - abs(step), 0) for step, size in zip(offset, shape, strict=True)]

    def window(sign: int) -> Window:
        starts = [max(sign * step, 0) for step in offset]
        return tuple(slice(s, s + count) for s, count in zip(starts, counts, strict=True))

    return window(-1), window(1)


def flat_step(offset: Offset, shape: Sequence[int]) -> int:
    """Give an offset's step in the flattened grid, or 1 if no such edge fits the grid."""
    if any(abs(part) >= size for part, size in zip(offset, shape, strict=True)):
        return 1
    return sum(int(part) * math.prod(shape[axis + 1 :]) for axis, part in enumerate(offset))
