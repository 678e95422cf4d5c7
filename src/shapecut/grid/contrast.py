"""Edge weights that make a cut cheap where the image changes."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .._jit import kernel
from .neighbours import Offset, edge_ends, flat_step, forward_offsets


@kernel(fastmath=True)
def _squared_steps(values: NDArray[np.float32], step: int) -> NDArray[np.float32]:
    squares = np.zeros(values.shape[1], np.float32)
    for channel in values:
        ahead = channel[step:]
        for node in range(ahead.size):
            squares[node] += (ahead[node] - channel[node]) ** 2
    return squares


def squared_steps(values: NDArray[np.float32], offset: Offset) -> NDArray[np.float32]:
    """Square the change of (C, ...) `values` along a forward offset; junk off the grid."""
    shape = values.shape[1:]
    flat = np.ascontiguousarray(values, np.float32).reshape(len(values), -1)
    return _squared_steps(flat, flat_step(offset, shape)).reshape(shape)


def contrast_weights(
    values: NDArray[np.float32],
    *,
    diagonals: bool = True,
    spacing: Sequence[float] | None = None,
    sigma: float | None = None,
    strength: float = 1.0,
    floor: float = 0.0,
) -> dict[Offset, NDArray[np.float32]]:
    """Weigh each edge ``(floor + strength * exp(-step**2 / (2 sigma**2))) / length``.

    `values` is (C, ...). `sigma` defaults to the root-mean-square step, so that the image's own
    contrast sets the scale. Lengths are in units of the finest `spacing`.
    """
    shape = values.shape[1:]
    pixel = np.ones(len(shape)) if spacing is None else np.divide(spacing, min(spacing))
    weights = {
        offset: squared_steps(values, offset)
        for offset in forward_offsets(len(shape), diagonals=diagonals)
    }
    if sigma is None:
        inside = [squares[edge_ends(offset, shape)[0]] for offset, squares in weights.items()]
        count = max(sum(squares.size for squares in inside), 1)
        sigma = math.sqrt(sum(float(squares.sum()) for squares in inside) / count)
    for offset, weight in weights.items():
        length = math.hypot(*(offset * pixel))
        weight *= -0.5 / max(sigma**2, 1e-12)
        np.maximum(weight, -30, out=weight)  # Denormal results would be slow.
        np.exp(weight, out=weight)
        weight *= strength / length
        weight += floor / length
    return weights
