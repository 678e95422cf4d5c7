"""Opposing Metrics as printed by Sinop and Grady (2007)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_count
from ..image import windows
from ..image.picture import ChannelAxis, Picture, as_picture
from ..opposing.metric import Metric, crossing_edges, largest_steps, rectilinearity
from ..opposing.ratio import MAX_PIXELS, OpposingRatio
from ..opposing.stencil import Stencil, crofton_stencil
from ..opposing.turn import Turn
from ..result import Segment

TOLERANCE = 1e-3  # On the residual; the eigenvalue's error is about its square.
MAX_STEPS = 128
MAX_BETA = 20.0  # Beyond this the weights span more than float32 can add up.
GAMMA_RANGE = (1e-4, 1e4)  # At zero the l1 matrix is singular.
MAX_RADIUS = 8
MAX_EDGES = 2**28  # Three float32 numbers are held for each.


@dataclass(frozen=True, eq=False, kw_only=True)
class OpposingSegment(Segment):
    """A `Segment` with the numbers that chose it. Its `confidence` is its `rectilinearity`.

    Attributes
    ----------
    ratio : float
        The paper's objective (Eq. 12) for the mask; lower is better.
    eigenvalue : float
        The same for the relaxed problem, and so a lower bound on `ratio`.
    eigenvector : ndarray of float32
        The relaxed solution on the image's grid, high on the object and at most 1 in size.
    """

    ratio: float
    eigenvalue: float
    eigenvector: np.ndarray = field(repr=False)


def opposing_metrics(
    image: ArrayLike,
    n_objects: int = 1,
    beta: float = 1.0,
    gamma: float = 0.01,
    radius: int = 3,
    decay: float = 0.2,
    *,
    features: ArrayLike | None = None,
    angles: Sequence[float] = (0.0,),
    channel_axis: ChannelAxis = "auto",
) -> list[OpposingSegment]:
    """Segment the most rectilinear regions of an image, exactly as the paper does.

    For photographs use `shapecut.find_rectilinear`, which builds on this.

    Parameters
    ----------
    image : array_like
        Grey or colour, 2-D or 3-D.
    n_objects : int
        How many regions to return. They may overlap.
    beta : float
        How strongly image edges attract the boundary (Eq. 11), from 0 to 20.
    gamma : float
        The cost of boundary on the image's border (Eq. 12).
    radius : int
        The reach of the Euclidean graph's edges, in pixels.
    decay : float
        The factor, from 0 to below 1, on edges that an earlier region has cut (section 2.4.4).
    features : array_like, optional
        Values whose steps replace the image's, such as a texture measure: the image's spatial
        shape, with any channels last.
    angles : sequence of float
        Degrees anticlockwise at which to look for a 2-D object (section 3.2). One run tolerates
        about 17 degrees either way.
    channel_axis : int, None or "auto"
        The axis of `image` that holds channels.

    Returns
    -------
    list of OpposingSegment
        In the order found; empty for a constant image.

    References
    ----------
    A. K. Sinop and L. Grady, "Uninitialized, Globally Optimal, Graph-Based Rectilinear Shape
    Segmentation: The Opposing Metrics Method", ICCV 2007.

    Examples
    --------
    >>> from shapecut.samples.rectilinear import four_shapes
    >>> opposing_metrics(four_shapes().image)[0].polygon.bounds
    (10.0, 10.0, 40.0, 40.0)
    """
    _check_settings(n_objects, beta, gamma, radius, decay)
    picture = _gradient_source(as_picture(image, channel_axis=channel_axis), features)
    if not len(angles) or not np.isfinite(angles).all() or (picture.ndim == 3 and any(angles)):
        raise ValueError(f"angles must be finite degrees, and only 0 in 3-D, got {angles!r}")
    stencil = crofton_stencil(picture.ndim, int(radius))
    turns = [Turn(picture.shape, angle) for angle in angles]
    _check_size(max(math.prod(turn.shape) for turn in turns), len(stencil))
    found: list[OpposingSegment] = []
    while len(found) < n_objects:
        earlier = [segment.mask for segment in found]
        runs = (_run(picture, turn, stencil, earlier, beta, gamma, decay) for turn in turns)
        best = min(filter(None, runs), key=lambda segment: segment.ratio, default=None)
        if best is None:
            break
        found.append(replace(best, id=len(found) + 1))
    return found


def _run(
    picture: Picture,
    turn: Turn,
    stencil: Stencil,
    earlier: list[np.ndarray],
    beta: float,
    gamma: float,
    decay: float,
) -> OpposingSegment | None:
    """The five steps of the paper's section 2.5, at one angle."""
    steps = largest_steps(*turn.sample(picture), stencil)
    if not steps.any():
        return None
    factors = _attraction(steps, beta)
    if earlier:
        cut = np.logical_or.reduce([crossing_edges(turn.take(mask), stencil) for mask in earlier])
        factors = _attraction(steps * ~cut, beta)
        factors[cut] = decay * _attraction(steps[cut], beta)
    l2, objective = Metric(turn.shape, stencil, factors), OpposingRatio(turn.shape, gamma)
    (value,), (vector,) = objective.eigenvectors(l2, 1, tolerance=TOLERANCE, max_steps=MAX_STEPS)
    below, above = objective.sweeps(l2, vector)
    sweep, sign = (below, -1) if below.ratios.min() < above.ratios.min() else (above, 1)
    region = sweep.region(int(sweep.ratios.argmin()), turn.shape)
    mask = turn.lift(region)
    if (window := windows.bounds(mask)) is None:
        return None
    score = rectilinearity(region, stencil)
    return OpposingSegment(
        window=window,
        patch=mask[window],
        image_shape=picture.shape,
        confidence=score,
        angle=(turn.angle + 45.0) % 90 - 45,
        rectilinearity=score,
        ratio=float(sweep.ratios.min()),
        eigenvalue=float(value),
        eigenvector=turn.lift(vector.reshape(turn.shape) * (sign / np.abs(vector).max())),
    )


def _attraction(steps: np.ndarray, beta: float) -> np.ndarray:
    """Eq. 11, with eta the largest of `steps`."""
    factors = steps * np.float32(beta / (steps.max(initial=0) or 1))
    return np.exp(factors, out=factors)


def _gradient_source(picture: Picture, features: ArrayLike | None) -> Picture:
    if features is None:
        return picture
    shape = np.shape(features)
    if shape[: picture.ndim] != picture.shape or len(shape) > picture.ndim + 1:
        raise ValueError(f"features must have shape {picture.shape}, channels last, got {shape}")
    return as_picture(features, channel_axis=-1 if len(shape) > picture.ndim else None)


def _check_settings(n_objects: int, beta: float, gamma: float, radius: int, decay: float) -> None:
    check_count("n_objects", n_objects)
    if not 0 <= beta <= MAX_BETA:
        raise ValueError(f"beta must be from 0 to {MAX_BETA:g}, got {beta!r}")
    if not GAMMA_RANGE[0] <= gamma <= GAMMA_RANGE[1]:
        raise ValueError(f"gamma must be from {GAMMA_RANGE[0]} to {GAMMA_RANGE[1]}, got {gamma!r}")
    if radius not in range(1, MAX_RADIUS + 1):
        raise ValueError(f"radius must be a whole number from 1 to {MAX_RADIUS}, got {radius!r}")
    if not 0 <= decay < 1:
        raise ValueError(f"decay must be at least 0 and below 1, got {decay!r}")


def _check_size(pixels: int, families: int) -> None:
    limit = min(MAX_PIXELS, MAX_EDGES // families)
    if pixels > limit:
        raise ValueError(
            f"a grid of {pixels:,} pixels is over the limit of {limit:,} at this radius; "
            "shrink the image, or use find_rectilinear"
        )
