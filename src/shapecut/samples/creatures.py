"""Generated animals, people and organs with their true masks, for learned shape priors."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

SHAPE = (120, 160)
WATER, BODY = 80.0, 150.0  # Grey levels.

Mask = NDArray[np.bool_]
Image = NDArray[np.uint8]
Stroke = tuple[tuple[float, float, float], ...]  # Discs (row, column, radius), joined smoothly.


class Scene(NamedTuple):
    """A picture, the object's true mask, and a rough first guess at it."""

    image: Image
    truth: Mask
    start: Mask


def _fish(rng: np.random.Generator) -> list[Stroke]:
    length, girth = rng.uniform(43, 46), rng.uniform(10, 13)
    bend, fin = rng.uniform(-4, 4), rng.uniform(25, 30)
    return [
        ((1, -length, 3), (0, -22, girth), (0, 0, girth), (bend, length - 8, 3)),
        ((-8, -10, 6), (-fin, rng.uniform(2, 5), 1.2)),
        ((8, -18, 5), (fin - 2, rng.uniform(-5, -2), 1.2)),
        ((bend - 20, length + 5, 1.2), (bend, length - 8, 4), (bend + 14, length + 2, 1.2)),
    ]


def _octopus(rng: np.random.Generator, spread: float | None = None) -> list[Stroke]:
    spread = rng.uniform(0.45, 1.6) if spread is None else spread
    strokes: list[Stroke] = [((-24, rng.uniform(-2, 2), rng.uniform(14, 16)), (-6, 0, 12))]
    for angle in spread * np.linspace(-1, 1, 5) + rng.normal(0, 0.03, 5):
        joints = [(0, 0, 7), (24, 1, 5), (rng.uniform(40, 45), 1.15, 2.5)]
        strokes.append(
            tuple((r * np.cos(curl * angle), r * np.sin(curl * angle), w) for r, curl, w in joints)
        )
    return strokes


def _figure(rng: np.random.Generator, height: float, stride: float) -> list[Stroke]:
    """A head, two arms and two legs."""
    strokes: list[Stroke] = [((-height, 0, 7), (-height + 2, 0, 7), (-height + 12, 0, 3))]
    for side in (-1, 1):
        strokes.append(((-height + 15, 8 * side, 4), (2, side * rng.uniform(19, 23), 3)))
        strokes.append(((6, 4 * side, 5.5), (height + 4, side * (stride + rng.normal()), 3.5)))
    return strokes


def _man(rng: np.random.Generator) -> list[Stroke]:
    height = rng.uniform(42, 46)
    return [*_figure(rng, height, stride=13), ((-height + 21, 0, 12), (2, 0, 9))]


def _woman(rng: np.random.Generator) -> list[Stroke]:
    height = rng.uniform(35, 39)
    skirt: list[Stroke] = [((-4, 0, 6), (21, flare, 5)) for flare in (-15, -5, 5, 15)]
    return [*_figure(rng, height, stride=4), ((-height + 18, 0, 8), (0, 0, 6)), *skirt]


KINDS: dict[str, Callable[[np.random.Generator], list[Stroke]]] = {
    "fish": _fish,
    "octopus": _octopus,
    "man": _man,
    "woman": _woman,
}


def _draw(
    strokes: list[Stroke], centre: tuple[float, float], scale: float = 1.0, degrees: float = 0.0
) -> Mask:
    points = (np.arange(SHAPE[0])[:, None] - centre[0]) + 1j * (np.arange(SHAPE[1]) - centre[1])
    points = points / (scale * np.exp(1j * np.radians(degrees)))
    mask = np.zeros(SHAPE, dtype=bool)
    for stroke in strokes:
        for (row0, col0, radius0), (row1, col1, radius1) in itertools.pairwise(stroke):
            start, step = complex(row0, col0), complex(row1 - row0, col1 - col0)
            along = np.clip(((points - start) / step).real, 0, 1)
            mask |= np.abs(points - start - along * step) <= radius0 + along * (radius1 - radius0)
    return mask


def _mottle(rng: np.random.Generator, shape: tuple[int, ...], size: float) -> NDArray[np.float64]:
    field = ndimage.gaussian_filter(rng.normal(size=shape), size)
    return field / field.std()


def _photograph(levels: NDArray[np.float64], rng: np.random.Generator) -> Image:
    """Soften the edges of a map of grey levels, and add uneven light and grain."""
    grey = ndimage.gaussian_filter(levels, 0.7) + 6 * _mottle(rng, levels.shape, 6)
    return np.clip(grey + rng.normal(0, 7, levels.shape), 0, 255).astype(np.uint8)


def _ellipse(centre: tuple[float, float], radii: tuple[float, float]) -> Mask:
    rows, cols = np.indices(SHAPE)
    return np.hypot((rows - centre[0]) / radii[0], (cols - centre[1]) / radii[1]) <= 1


def training_set(
    kind: str = "fish", count: int = 20, seed: int = 0, *, rotation: float = 0.0, scale: float = 1.0
) -> tuple[list[Image], list[Mask]]:
    """Draw pictures of one kind of creature among rocks of its own brightness.

    Parameters
    ----------
    kind : {"fish", "octopus", "man", "woman"}
    count : int
        The number of pictures.
    seed : int
    rotation : float
        Creatures are turned by up to this many degrees either way.
    scale : float
        Creatures are shrunk by a factor of up to this.

    Returns
    -------
    images : list of (120, 160) ndarray of uint8
    masks : list of (120, 160) ndarray of bool
    """
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}, got {kind!r}")
    rng = np.random.default_rng(seed)
    images, masks = [], []
    for _ in range(count):
        centre = (rng.uniform(55, 65), rng.uniform(62, 98))
        size, degrees = scale ** -rng.random(), rng.uniform(-rotation, rotation)
        mask = _draw(KINDS[kind](rng), centre, size, degrees)
        rocks = _mottle(rng, SHAPE, 5) > 1.5
        images.append(_photograph(np.where(mask | rocks, BODY, WATER), rng))
        masks.append(mask)
    return images, masks


def octopus_beside_fish(spread: float = 0.6, seed: int = 0) -> Scene:
    """An octopus touching a fish of its own brightness; `spread` is its arms' angle in radians."""
    rng = np.random.default_rng(seed)
    octopus = _draw(_octopus(rng, spread), (58, 56))
    fish = _draw(_fish(rng), (30, 104), scale=0.9)
    image = _photograph(np.where(octopus | fish, BODY, WATER), rng)
    return Scene(image, octopus, _ellipse((57, 56), (34, 18 + 8 * spread)))


def shark(occluded: bool = False, seed: int = 0) -> Scene:
    """A shark whose thin fins have the sea bed's grey, or else an evenly lit one behind a post."""
    rng = np.random.default_rng(seed)
    strokes = _fish(rng)
    whole, trunk_and_tail = _draw(strokes, (60, 80)), _draw(strokes[::3], (60, 80))
    levels = np.where(whole, BODY, WATER)
    if occluded:
        levels[:, 68:82] = WATER
    else:
        levels[whole & ~trunk_and_tail] = levels[-20:] = (BODY + WATER) / 2
    return Scene(_photograph(levels, rng), whole, _ellipse((60, 80), (17, 44)))


def couple(partner: str = "man", seed: int = 0) -> Scene:
    """A man and a woman of one brightness holding hands; the start lies on `partner`."""
    rng = np.random.default_rng(seed)
    columns = {"man": 60, "woman": 99}
    if partner not in columns:
        raise ValueError(f"partner must be 'man' or 'woman', got {partner!r}")
    people = {kind: _draw(KINDS[kind](rng), (60, column)) for kind, column in columns.items()}
    image = _photograph(np.where(people["man"] | people["woman"], BODY, WATER), rng)
    return Scene(image, people[partner], _ellipse((58, columns[partner]), (38, 14)))


def experiments(seed: int = 0) -> dict[str, tuple[Scene, list[Mask]]]:
    """The scenes of Malcolm, Rathi and Tannenbaum (2007), each with its training masks."""
    counts = {"octopus": 22, "fish": 49, "man": 22, "woman": 22}
    masks = {kind: training_set(kind, count, seed + 1)[1] for kind, count in counts.items()}
    people = masks["man"] + masks["woman"]
    return {
        "leak": (octopus_beside_fish(0.6, seed), masks["octopus"]),
        "pose": (octopus_beside_fish(1.5, seed), masks["octopus"]),
        "fins": (shark(False, seed), masks["fish"]),
        "occlusion": (shark(True, seed), masks["fish"]),
        "man": (couple("man", seed), people),
        "woman": (couple("woman", seed), people),
    }


def volume_set(count: int = 8, seed: int = 0) -> tuple[list[Image], list[NDArray[np.uint8]]]:
    """Draw volumes of a bent organ, with a head (label 1) and a tail (label 2), in clutter.

    Returns
    -------
    volumes, labels : list of (32, 48, 32) ndarray of uint8
    """
    rng = np.random.default_rng(seed)
    shape = (32, 48, 32)
    volumes, masks = [], []
    for _ in range(count):
        centre = np.array(shape) / 2 + rng.uniform(-2, 2, 3)
        x, y, z = (np.indices(shape) - centre[:, None, None, None]) / rng.uniform(0.9, 1.1)
        radius = np.interp(y, [-17, -15, 2, 10, 14, 17], [-1, 3, 4.5, rng.uniform(7, 8), 6, -1])
        organ = np.hypot(x, z - rng.uniform(0.01, 0.03) * (y - 4) ** 2 + 2) < radius
        labels = np.where(organ, np.where(y > 3, 1, 2), 0).astype(np.uint8)
        clutter = np.where(_mottle(rng, shape, 2.5) > 1.3, BODY, WATER)
        volumes.append(_photograph(np.where(organ, BODY, clutter), rng))
        masks.append(labels)
    return volumes, masks
