"""Training the detector's template on windows round practice pictures."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .detector import (
    CONTEXT,
    LEAST_USUAL,
    Detector,
    block_features,
    describe,
    patterns,
    rating,
    sampling_frame,
    windows_of,
)
from .fields import Floats, Shape, resize
from .pose import rotation
from .practice import Case, Practice
from .space import ShapeSpace

BLOCKS = {2: 90, 3: 240}  # In a window.
SWEEPS = {2: 360, 3: 240}  # Practice sweeps; the first of every three is at a wrong size or turn.
WINDOWS_A_SWEEP = (3, 24)  # The best, and random others.
NEAR_MISS = 0.6  # Of the usual overlap with the mean shape: windows with less should score 0.
RIDGE = 0.05
FOLDS = 4


def train_detector(cases: Sequence[Case], space: ShapeSpace, rng: np.random.Generator) -> Detector:
    """Regress, from each window's features, how well the object fills it."""
    ndim = space.ndim
    sides = np.exp(np.log(space.sides).mean(0))
    sides = np.maximum(sides, sides.max() / 4)
    window = tuple(
        np.rint(sides * (BLOCKS[ndim] / sides.prod()) ** (1 / ndim)).astype(int).tolist()
    )
    sweeps = [
        _practice_sweep(cases[at // 3 % len(cases)], window, at % 3 == 0, rng)
        for at in range(SWEEPS[ndim])
    ]
    rows, masks = (np.concatenate(part) for part in zip(*sweeps, strict=True))
    number = np.repeat(np.arange(len(sweeps)), sum(WINDOWS_A_SWEEP))
    centred = (np.arange(len(rows)) % sum(WINDOWS_A_SWEEP) == 0) & (number % 3 > 0)
    mean = masks[centred].mean(0)
    overlap = np.minimum(masks, mean).sum(1) / np.maximum(masks, mean).sum(1)
    low, high = np.median(overlap[centred]) * np.array([NEAR_MISS, 1.0])
    targets = np.clip((overlap - low) / (high - low), 0, 1)
    folds = number // 3 % len(cases) % FOLDS
    weights, fits = _ridge(rows, targets, folds)
    template = weights[:-1].reshape(-1, *window)
    pattern, resemblances = _mean_direction(patterns(rows[centred], len(template)), folds[centred])
    usual = max(float(np.median(rating(fits[centred], resemblances))), LEAST_USUAL)
    return Detector(template, float(weights[-1]), pattern.reshape(template.shape), usual)


def _mean_direction(rows: Floats, folds: NDArray) -> tuple[Floats, Floats]:
    """The unit mean of all patterns, and each one's cosine with that of the other folds."""
    others = (folds[:, None] != folds) | (np.ptp(folds) == 0)
    means = np.vstack([others @ rows, rows.sum(0)])
    means /= np.linalg.norm(means, axis=1, keepdims=True) + np.float32(1e-6)
    return means[-1], np.vecdot(means[:-1], rows)


def _practice_sweep(
    case: Case, window: Shape, wrong: bool, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Some windows round one object, the centred one first: their features and their truth."""
    ndim = len(window)
    turn = (
        rotation(rng.normal(0, 60, 2 * ndim - 3)) if wrong and rng.random() < 0.5 else np.eye(ndim)
    )
    practice = Practice(case, turn, rng)
    size = practice.tight.size * np.exp(rng.normal(0, 0.05, ndim) + wrong * rng.uniform(-1.0, 0.5))
    block = CONTEXT * size / window
    centre = (practice.tight.low + practice.tight.high - 1) / 2 + rng.uniform(
        -0.5, 0.5, ndim
    ) * block
    reach = np.array(window) // 2
    frame = sampling_frame(centre, np.diag(block), window + 2 * reach)
    blocks = block_features(practice, frame)
    truth = resize(practice.truth(frame).sum(0, keepdims=True), blocks.shape[1:])
    views = windows_of(np.concatenate([blocks, truth]), window)
    near = reach + rng.integers(-1, 2, (WINDOWS_A_SWEEP[0] - 1, ndim))
    places = np.vstack([reach, near, rng.integers(2 * reach + 1, size=(WINDOWS_A_SWEEP[1], ndim))])
    chosen = views[tuple(places.T)]
    return describe(chosen[:, :-1]), chosen[:, -1].reshape(len(places), -1)


def _ridge(rows: Floats, targets: Floats, folds: NDArray) -> tuple[Floats, Floats]:
    """The weights from all rows, and each row's prediction from the other folds."""
    emphasis = np.sqrt(1 + 4 * targets)[:, None].astype(np.float32)
    table = np.column_stack([rows, targets]).astype(np.float32) * emphasis
    products = [table[folds == fold].T @ table[folds == fold] for fold in np.unique(folds)]
    whole = np.sum(products, axis=0)

    def solve(product: Floats) -> Floats:
        penalty = RIDGE * product[-2, -2] * np.eye(len(product) - 1, dtype=np.float32)
        return np.linalg.solve(product[:-1, :-1] + penalty, product[:-1, -1])

    held_out = np.zeros(len(rows), np.float32)
    for fold, product in zip(np.unique(folds), products, strict=True):
        held_out[folds == fold] = rows[folds == fold] @ solve(
            whole - product if len(products) > 1 else whole
        )
    return solve(whole), held_out
