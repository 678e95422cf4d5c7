"""Kernel PCA on shapes and its pre-image (Malcolm, Rathi and Tannenbaum 2007, section 4).

Everything here works on squared distances, so one function serves whole shapes and, with leading
axes, many patches of them at once.
"""

import numpy as np
from numpy.typing import NDArray

# Centring always leaves one eigenvalue at zero, and duplicate shapes leave more. A ridge this
# small drops those components and keeps all the others.
NEGLIGIBLE_EIGENVALUE = 1e-8


def squared_distances(first: NDArray, second: NDArray) -> NDArray:
    """Between each row of `first` (..., M, D) and each row of `second` (..., N, D)."""
    products = first @ np.swapaxes(second, -1, -2)
    lengths = np.vecdot(first, first)[..., :, None] + np.vecdot(second, second)[..., None, :]
    return np.maximum(lengths - 2 * products, 0)


def mean_pair_distance(among: NDArray) -> NDArray:
    """The paper's kernel variance: the mean squared distance between two different shapes."""
    count = among.shape[-1]
    return among.sum(axis=(-2, -1)) / max(count * (count - 1), 1)


def preimage_weights(
    among: NDArray, to_query: NDArray, variance: NDArray | float, ridge: float = 0.0
) -> NDArray[np.float64]:
    """Weigh the training shapes so that their sum is the pre-image of a query's projection.

    Parameters
    ----------
    among : (..., N, N) ndarray
        Squared distances between the training shapes.
    to_query : (..., N) ndarray
        Squared distances from them to the query.
    variance : float or (...) ndarray
        The Gaussian kernel's sigma squared; positive.
    ridge : float
        Fades out the components whose eigenvalues are smaller than this. The paper keeps all.

    Returns
    -------
    (..., N) ndarray
        Weights that sum to 1. Some may be negative, so the pre-image needs clipping.
    """
    count = among.shape[-1]
    width = 2 * np.asarray(variance, dtype=np.float64)[..., None, None]
    gram = np.exp(-among / width)
    centring = np.eye(count) - 1 / count
    centred_query = centring @ (np.exp(-to_query[..., None] / width) - gram.mean(-1, keepdims=True))
    centred_gram = centring @ gram @ centring + (ridge + NEGLIGIBLE_EIGENVALUE) * np.eye(count)
    gamma = centring @ np.linalg.solve(centred_gram, centred_query) + 1 / count  # Equations 5-7.
    products = gram @ gamma
    distances = (gamma * products).sum(-2, keepdims=True) + 1 - 2 * products  # Equation 9.
    weights = (gamma * (1 - distances / 2))[..., 0]  # Equation 8.
    return weights / weights.sum(-1, keepdims=True)
