"""Learned appearance: one network for each round, each trained on the errors of the last."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..image.picture import Picture
from .detector import Detector
from .detector_training import train_detector
from .estimate import COARSE_ROUNDS, FINE_ROUNDS, Estimate, Judge
from .fields import smooth
from .guesses import Guesses
from .network import Network, train
from .practice import Case, Practice

PRACTICES = {2: 200, 3: 72}  # Whatever the number of cases, which keeps time and memory flat.
CELLS = 60_000  # That each network trains on.
SURE_WEIGHT = 0.1  # Cells already beyond doubt are drawn this much as often as the doubtful.


@dataclass(frozen=True)
class Appearance:
    """What objects of one kind look like in pictures of `bands` channels."""

    bands: int
    networks: tuple[Network, ...]
    detector: Detector
    separation: float  # How well colour alone usually tells the object from its surroundings.

    @property
    def judges(self) -> list[Judge]:
        return [_judge(network) for network in self.networks]


def _judge(network: Network) -> Judge:
    return lambda estimate: network(estimate.features()).reshape(estimate.belief.shape)


def with_bands(picture: Picture, bands: int) -> Picture:
    """Show a grey picture to a colour model, or a colour one to a grey model."""
    if picture.bands == bands:
        return picture
    if picture.bands == 1:
        shape = (*picture.shape, bands)
        nodata = None if picture.nodata is None else np.broadcast_to(picture.nodata[..., :1], shape)
        return Picture(
            np.broadcast_to(picture.data[..., :1], shape), picture.spacing, bands, nodata
        )
    if (picture.bands, bands) == (3, 1):
        # Green carries most of the luminance, and a slice of it costs no copy.
        nodata = None if picture.nodata is None else picture.nodata[..., 1:2]
        return Picture(picture.data[..., 1:2], picture.spacing, 1, nodata)
    if picture.bands < bands <= picture.data.shape[-1]:  # A constant band was taken for alpha.
        return replace(picture, bands=bands)
    raise ValueError(
        f"the prior learned from images of {bands} channels, got one of {picture.bands}"
    )


def learn_appearance(cases: Sequence[Case], guesses: Guesses) -> Appearance:
    """Practise the rounds on variations of the cases, training each round's network in turn."""
    rng, space = np.random.default_rng(0), guesses.space
    bands = max(case.picture.bands for case in cases)
    cases = [case._replace(picture=with_bands(case.picture, bands)) for case in cases]
    turns = space.freedom.turns
    practices = [
        Practice(cases[at % len(cases)], turns[rng.integers(len(turns))], rng)
        for at in range(PRACTICES[space.ndim])
    ]
    estimates = [Estimate.in_box(guesses, one, one.box, one.case.place) for one in practices]
    networks = []
    for number in range(COARSE_ROUNDS + FINE_ROUNDS):
        if number == COARSE_ROUNDS:
            estimates = [estimate.closer(estimate.drawn) for estimate in estimates]
        last = number + 1 == COARSE_ROUNDS + FINE_ROUNDS
        networks.append(_learn_round(estimates, practices, rng, advance=not last))
    separation = float(np.median([estimate.separation for estimate in estimates]))
    return Appearance(bands, tuple(networks), train_detector(cases, space, rng), separation)


def _learn_round(
    estimates: list[Estimate], practices: list[Practice], rng: np.random.Generator, advance: bool
) -> Network:
    """Train one round's network and, with `advance`, let it update the estimates."""
    inputs, targets = [], []
    for estimate, practice in zip(estimates, practices, strict=True):
        cells, truth = (
            _pick_cells(estimate, CELLS // len(estimates), rng),
            practice.truth(estimate.view.frame),
        )
        inputs.append(estimate.features(cells).T)
        targets.append(truth.reshape(len(truth), -1)[:, cells].T)
    network = train(np.concatenate(inputs), np.concatenate(targets), rng)
    for estimate in estimates if advance else ():
        estimate.believe(_judge(network)(estimate))
    return network


def _pick_cells(estimate: Estimate, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    near = smooth(estimate.belief, 2.0)
    weight = (SURE_WEIGHT + 4 * (near * (1 - near)).max(0)) * estimate.view.allowed
    total = weight.ravel().cumsum(dtype=np.float64)
    return np.searchsorted(total, rng.random(count) * total[-1])
