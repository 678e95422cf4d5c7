"""A small perceptron that classifies pixels; a few matrix products judge a whole grid."""

import itertools
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

HIDDEN = (48, 24)  # Wider layers only memorise a few dozen images.
BATCH = 256
STEPS = 1500
LEARNING_RATE = 6e-3
WEIGHT_DECAY = 0.3  # Decoupled, as in AdamW. Strong, since pixels of one image are not independent.
INPUT_NOISE = 0.15  # In standard deviations of each feature; stops reliance on any single one.


@dataclass(frozen=True)
class Network:
    """Layers of shape (outputs, inputs + 1), with the bias last and rectifiers between them."""

    layers: tuple[Floats, ...]

    def __call__(self, features: Floats) -> Floats:
        """Turn features (F, pixels) into each label's log-odds against background (K, pixels)."""
        return _forward(self.layers, features)[-1]


def probabilities(odds: Floats) -> Floats:
    """Turn log-odds against background (K, ...) into the K labels' probabilities."""
    ratios = np.exp(np.clip(odds, -30, 30))
    return ratios / (1 + ratios.sum(0))


def train(features: Floats, targets: Floats, rng: np.random.Generator) -> Network:
    """Minimise cross-entropy on features (pixels, F) and label probabilities (pixels, K)."""
    mean, spread = features.mean(0), features.std(0) + np.float32(1e-3)
    features = (features - mean) / spread
    sizes = list(itertools.pairwise((features.shape[1], *HIDDEN, targets.shape[1])))
    bounds = np.cumsum([0, *(outputs * (inputs + 1) for inputs, outputs in sizes)])
    weights, slope, momentum, energy = np.zeros((4, bounds[-1]), np.float32)

    def as_layers(flat: Floats) -> tuple[Floats, ...]:
        parts = zip(np.split(flat, bounds[1:-1]), sizes, strict=True)
        return tuple(part.reshape(outputs, -1) for part, (_, outputs) in parts)

    layers, slopes = as_layers(weights), as_layers(slope)
    for layer, (inputs, outputs) in zip(layers, sizes, strict=True):
        layer[:, :-1] = rng.normal(0, inputs**-0.5, (outputs, inputs))
    noise = rng.normal(0, INPUT_NOISE, (16 * BATCH, len(mean))).astype(np.float32)
    batches = rng.integers(len(features), size=(STEPS, BATCH))
    for step, (batch, at) in enumerate(
        zip(batches, rng.integers(15 * BATCH, size=STEPS), strict=True)
    ):
        _backward(layers, (features[batch] + noise[at : at + BATCH]).T, targets[batch].T, slopes)
        momentum += 0.1 * (slope - momentum)
        energy += max(0.01, 1 / (step + 1)) * (slope * slope - energy)
        rate = LEARNING_RATE * (1 - step / STEPS)
        weights -= rate * (momentum / np.sqrt(energy + 1e-12) + WEIGHT_DECAY * weights)
    layers[0][:, :-1] /= spread
    layers[0][:, -1] -= layers[0][:, :-1] @ mean
    return Network(layers)


def _forward(layers: tuple[Floats, ...], features: Floats) -> list[Floats]:
    activations = [features]
    for layer in layers:
        output = layer[:, :-1] @ activations[-1]
        output += layer[:, -1:]
        activations.append(output if layer is layers[-1] else np.maximum(output, 0, out=output))
    return activations


def _backward(
    layers: tuple[Floats, ...], features: Floats, targets: Floats, slopes: tuple[Floats, ...]
) -> None:
    """Write the loss's gradient into `slopes`."""
    *inputs, odds = _forward(layers, features)
    error = (probabilities(odds) - targets) / BATCH
    for depth in reversed(range(len(layers))):
        slopes[depth][:, :-1] = error @ inputs[depth].T
        slopes[depth][:, -1] = error.sum(1)
        if depth:
            error = (layers[depth][:, :-1].T @ error) * (inputs[depth] > 0)
