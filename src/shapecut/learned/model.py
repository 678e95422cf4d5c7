"""Everything that is learned from a training set, and the learning of it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .alignment import Figure, align
from .appearance import PRACTICES, Appearance, learn_appearance
from .colour_judge import ColourJudge
from .estimate import COARSE_ROUNDS, FINE_ROUNDS, Judge
from .examples import Example, TrainingSet
from .fields import Matrix, soft_iou
from .guesses import Guesses
from .practice import Case
from .sizes import Sizes
from .space import ShapeSpace

MAX_SHAPES = {2: 400, 3: 100}  # An even sample of a larger set; more add time, not accuracy.
COLOUR_SHARE = ((1, 10, 25), (0.5, 0.25, 0.0))  # Numbers of examples, and the share at each.
RIGID_SHARE = 0.25  # A rigid shape is well placed by its box and edges, however many examples.
LEAST_SHARE = 0.05  # Less is not worth its time.
FEW_SHAPES_DOUBT = 0.15  # Of IoU, for a single shape, which rebuilds itself perfectly.
MAX_SCALE = 100.0
# An outlier is rebuilt worse than the median by this many robust deviations, and by this much IoU.
OUTLIER_DEVIATIONS, OUTLIER_GAP = 3.5, 0.1


@dataclass(frozen=True)
class Model:
    """Attributes
    ----------
    labels : tuple of int
        The masks' values, in the order of the shapes' layers.
    rebuilt : (examples,) ndarray
        Each example's IoU with the pre-image that the others give.
    outliers : tuple of int
        Cases that are empty or unlike the rest.
    """

    labels: tuple[int, ...]
    space: ShapeSpace
    sizes: Sizes
    rebuilt: NDArray[np.float64]
    outliers: tuple[int, ...]
    appearance: Appearance | None = None

    @property
    def regularity(self) -> float:
        """How well the shapes predict one another, as an IoU, discounted if they are few."""
        return float(np.median(self.rebuilt) - FEW_SHAPES_DOUBT / len(self.rebuilt))

    @property
    def judges(self) -> list[Judge]:
        """One for each round. Networks share the say with colour where that is the steadier."""
        colour = ColourJudge(self.regularity)
        if self.appearance is None:
            return [colour] * (COARSE_ROUNDS + FINE_ROUNDS)
        few = float(np.interp(len(self.rebuilt), *COLOUR_SHARE))
        shares = [few] * COARSE_ROUNDS + [max(few, RIGID_SHARE * colour.rigidity)] * FINE_ROUNDS
        return [
            _mixed(judge, colour, share) if share > LEAST_SHARE else judge
            for judge, share in zip(self.appearance.judges, shares, strict=True)
        ]

    @functools.cached_property
    def guesses(self) -> Guesses:
        return Guesses(self.space)


def _mixed(first: Judge, second: Judge, share: float) -> Judge:
    return lambda estimate: (1 - share) * first(estimate) + share * second(estimate)


def learn(
    training: TrainingSet,
    appearance: bool,
    rotation: float | None = None,
    scale: float | None = None,
    mirror: bool | None = None,
) -> Model:
    """Do the work of `ShapePrior.fit`."""
    rotation, scale = rotation or 0.0, 1.0 if scale is None else scale
    if not 0 <= rotation <= 360:
        raise ValueError(f"rotation must be from 0 to 180 degrees, got {rotation!r}")
    if not 1 <= scale <= MAX_SCALE:
        raise ValueError(f"scale must be a factor from 1 to {MAX_SCALE:g}, got {scale!r}")
    examples = training.examples()
    labels = tuple(sorted({label for example in examples for label in example.silhouette.parts}))
    ndim = len(examples[0].silhouette.step)
    kept = _spread(len(examples), MAX_SHAPES[ndim])
    space, turns = align(
        [_figure(examples[at], labels) for at in kept], min(rotation, 180.0), mirror
    )
    places = {at: place for place, at in enumerate(kept)}
    rebuilt = np.array(
        [_rebuilt(space, _figure(one, labels), places.get(at)) for at, one in enumerate(examples)]
    )
    sizes = space.sides[: len(kept)].prod(1) ** (1 / ndim)
    relative = sizes / [examples[at].canvas for at in kept]
    ranges = ((float(one.min() / scale), float(one.max() * scale)) for one in (sizes, relative))
    model = Model(
        labels, space, Sizes(*ranges), rebuilt, _outliers(examples, rebuilt, training.cases)
    )
    if not appearance:
        return model
    cases = _cases(training, examples, kept, turns, labels)
    return replace(model, appearance=learn_appearance(cases, model.guesses))


def _spread(count: int, limit: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, limit)).round().astype(int).tolist()


def _figure(example: Example, labels: Sequence[int]) -> Figure:
    return Figure(example.silhouette.fields(labels), example.silhouette.step)


def _rebuilt(space: ShapeSpace, figure: Figure, place: int | None) -> float:
    return soft_iou(space.explain(*figure, place).whole > 0.5, figure.fields > 0.5)


def _outliers(examples: Sequence[Example], rebuilt: NDArray, cases: list[int]) -> tuple[int, ...]:
    median = np.median(rebuilt)
    deviation = 1.4826 * np.median(np.abs(rebuilt - median))
    odd = rebuilt < median - max(OUTLIER_DEVIATIONS * deviation, OUTLIER_GAP)
    owners = np.array([example.case for example in examples])
    return tuple(np.union1d(owners[odd], np.setdiff1d(cases, owners)).tolist())


def _cases(
    training: TrainingSet,
    examples: Sequence[Example],
    kept: list[int],
    turns: Matrix,
    labels: Sequence[int],
) -> list[Case]:
    """Read the surroundings of as many of the kept examples as training can use."""
    places = {kept[place]: place for place in _spread(len(kept), PRACTICES[turns.shape[-1]])}
    owners = [example.case for example in examples]
    cases = []
    for case in sorted({owners[at] for at in places}):
        for at, (picture, truth) in enumerate(training.surroundings(case), owners.index(case)):
            if at in places:
                cases.append(Case(picture, truth.fields(labels), places[at], turns[places[at]]))
    return cases
