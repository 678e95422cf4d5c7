"""Graph cuts with a kernel-PCA shape prior, as Malcolm, Rathi and Tannenbaum (2007) gave them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..engine.loop import Labels, iterate
from ..engine.outline import Outline, Round
from ..engine.prompt import Prompt
from ..grid.contrast import contrast_weights
from ..grid.graph import GridGraph
from ..grid.neighbours import Window
from ..image import windows
from ..image.colour import Histograms
from ..image.frame import Frame
from ..image.picture import ChannelAxis, Picture
from ..learned.examples import TrainingSet
from ..learned.fields import soft_iou
from ..learned.kernel_pca import mean_pair_distance, preimage_weights, squared_distances
from ..result import Result
from ..segmentation import segment

PREIMAGE_LIMIT = 0.02  # The pre-image may leave 0 to 1, and its logarithm must exist.
HISTOGRAM_SMOOTHING = 2.0  # In bins; the paper says "as necessary".
MAX_SHAPE_PIXELS = 2**28  # Over all training shapes, which are held at full resolution.


def kernel_pca_cut(
    image: ArrayLike,
    initial_mask: ArrayLike,
    training_masks: Sequence[Any] | None,
    *,
    mu: float = 0.4,
    lam: float = 0.5,
    sigma: float = 20.0,
    rounds: int = 4,
    channel_axis: ChannelAxis = "auto",
) -> Result:
    """Segment by the paper's method, with its parameters.

    Shapes are aligned by their centroids only, so the training masks must show the object at its
    size and orientation in the image. `shapecut.ShapePrior` has no such limit.

    Parameters
    ----------
    image : array_like
    initial_mask : array_like
        Non-zero on a rough first guess.
    training_masks : sequence of array_like
        Not needed when `mu` is 0.
    mu : float
        The weight of shape against intensity, from 0 to 1. With 0 this is the paper's iterated
        cut without shape and, with ``rounds=1`` as well, its single-pass cut.
    lam : float
        The weight of regions against boundaries, from 0 to 1: the paper's lambda.
    sigma : float
        The step in intensity, on a scale of 0 to 255, from which on a boundary is cheap.
    rounds : int
        The most cuts to make.
    channel_axis : int, None or "auto"

    Returns
    -------
    Result
        Its confidence is the overlap of the mask with its pre-image; 0 without shape.
    """
    for name, weight in ("mu", mu), ("lam", lam):
        if not 0 <= weight <= 1:
            raise ValueError(f"{name} must be from 0 to 1, got {weight!r}")
    if not 0 < sigma < math.inf or rounds < 1:
        raise ValueError(
            f"sigma and rounds must be positive and finite, got {sigma!r} and {rounds!r}"
        )
    start = np.asarray(initial_mask) != 0
    if start.all() or not start.any():
        raise ValueError("initial_mask must mark some pixels, but not all, as the object")
    if mu and training_masks is None:
        raise ValueError("training_masks must be given unless mu is 0, got None")
    shapes = (
        _CentredShapes(training_masks, start.ndim) if mu and training_masks is not None else None
    )
    prior: Any = _PaperPrior(shapes, mu, lam, sigma, rounds)
    return segment(image, mask=start, prior=prior, channel_axis=channel_axis)


class _CentredShapes:
    """Training masks on one canvas, each with its centroid at the origin."""

    def __init__(self, masks: Sequence[Any], ndim: int) -> None:
        training = TrainingSet(masks)
        crops = []
        for case, name in enumerate(training.names):
            mask = training.labels(case) > 0
            window = windows.bounds(mask)
            if window is None or mask.ndim != ndim:
                raise ValueError(f"training_{name} must be {ndim}-D and not empty")
            crops.append(mask[window].copy())
        self._canvas = windows.union(_centred(crop) for crop in crops)
        if (size := len(crops) * math.prod(windows.shape_of(self._canvas))) > MAX_SHAPE_PIXELS:
            raise ValueError(
                f"training_masks hold {size:,} pixels, over the limit of {MAX_SHAPE_PIXELS:,}; "
                "reduce them and the image, or use ShapePrior"
            )
        self._rows = np.array([self._on_canvas(crop) for crop in crops])
        self._among = squared_distances(self._rows, self._rows)
        # One shape, or copies of one, have no spread; any width then gives that shape back.
        self._variance = float(mean_pair_distance(self._among)) or 1.0

    def preimage(self, mask: NDArray[np.bool_]) -> NDArray[np.float32]:
        query = self._on_canvas(mask)
        off_canvas = np.count_nonzero(mask) - query.sum()
        to_query = squared_distances(query[None], self._rows)[0] + off_canvas
        weights = preimage_weights(self._among, to_query, self._variance).astype(np.float32)
        shape = (weights @ self._rows).reshape(windows.shape_of(self._canvas))
        return windows.move(shape, self._canvas, _centred(mask))

    def _on_canvas(self, mask: NDArray[np.bool_]) -> NDArray[np.float32]:
        return windows.move(mask, _centred(mask), self._canvas).astype(np.float32).ravel()


def _centred(mask: NDArray[np.bool_]) -> Window:
    """Where a mask lies once its centroid is at the origin."""
    centroid = np.rint(np.mean(np.nonzero(mask), axis=1))
    return windows.between(-centroid, mask.shape - centroid)


class _PaperPrior:
    """Section 5 of the paper as a prior of the shared loop."""

    def __init__(
        self, shapes: _CentredShapes | None, mu: float, lam: float, sigma: float, rounds: int
    ) -> None:
        self._shapes, self._mu, self._lam, self._sigma, self._rounds = (
            shapes,
            mu,
            lam,
            sigma,
            rounds,
        )

    def outline(self, picture: Picture, prompt: Prompt) -> Outline:
        window = windows.whole(picture.shape)
        frame = Frame.over(window)
        values, valid = picture.sample(frame)
        if prompt.mask is None or not np.ptp(values):
            return Outline.nothing(picture.ndim)
        histograms = Histograms(values, smoothing=HISTOGRAM_SMOOTHING)
        sigma = self._sigma / _grey_levels(picture)
        graph = GridGraph(contrast_weights(values, sigma=sigma, strength=1 - self._lam))
        priors = []

        def gain(labels: Labels) -> NDArray[np.float32]:
            mask = labels > 0
            prior = self._shapes.preimage(mask) if self._shapes else np.full(mask.shape, 0.5)
            priors.append(prior.clip(PREIMAGE_LIMIT, 1 - PREIMAGE_LIMIT).astype(np.float32))
            intensity = histograms.log_ratio(mask & valid, ~mask & valid) * valid
            shape = np.log(priors[-1] / (1 - priors[-1]))
            return self._lam * ((1 - self._mu) * intensity + self._mu * shape)

        run = iterate(graph, gain, prompt.mask.over(window), rounds=self._rounds)
        rounds = tuple(Round(frame, *step) for step in zip(priors, run.history, strict=True))
        return Outline(
            window, run.mask, soft_iou(run.mask, priors[-1] > 0.5), run.converged, rounds=rounds
        )


def _grey_levels(picture: Picture) -> float:
    """How many of the paper's 255 grey levels the picture's range spans."""
    low, high = picture.levels
    return high - low if picture.data.dtype == np.uint8 else 255.0
