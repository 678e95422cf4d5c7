"""A generated aerial photograph of a suburb, with its true footprints."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage
from shapely import Geometry, Polygon, affinity, box

_FINE = 3  # Samples along each side of a pixel; odd, so that one lies on the pixel's centre.
_LOT, _STREET = 92, 34  # In pixels of 0.3 m.
_BLOCK = 2 * _LOT + _STREET
_SHADOW = (3.5, 3.0)
_ROOFS = ((176, 88, 62), (112, 118, 128), (198, 124, 84), (206, 204, 196), (84, 108, 138))
_CARS = ((228, 228, 230), (168, 40, 40), (44, 70, 128), (40, 42, 46))
_PLANS = ("oblong", "L", "row", "T", "courtyard", "oblong", "U", "L")


class Town(NamedTuple):
    """An RGB image, and its buildings both as labels 1..N and as polygons in (x, y)."""

    image: NDArray[np.uint8]
    labels: NDArray[np.int32]
    footprints: list[Polygon]


def town(shape: tuple[int, int] = (384, 512), seed: int = 0) -> Town:
    """Draw a suburb from above, at about 0.3 m a pixel.

    It has oblong, L, T and U-shaped houses, courtyards and row houses with shared walls,
    among streets, cars, trees and shadows. Every building lies wholly inside the picture.

    Parameters
    ----------
    shape : (int, int), optional
        Rows and columns.
    seed : int, optional
        The same seed draws the same town.

    Returns
    -------
    Town
        ``image, labels, footprints``; ``footprints[k - 1]`` is the building labelled ``k``.
    """
    rng = np.random.default_rng(seed)
    canvas = _Canvas(shape, rng)
    bearing = rng.uniform(12, 33) * rng.choice([-1, 1])
    view = box(0, 0, shape[1], shape[0])
    canvas.lay_streets(bearing)
    lots = [lot for lot in _lots(shape, bearing) if view.distance(shapely.Point(lot[:2])) < _LOT]
    houses: list[Polygon] = []
    built = 0
    for x, y, facing in lots:
        turn = facing + rng.uniform(-5, 5)
        plan = [_place(part, x, y, turn) for part in _plan(_PLANS[built % len(_PLANS)], rng)]
        if view.buffer(-4).contains(shapely.union_all(plan)):
            houses += plan
            built += 1
            canvas.paint(_place(box(-5, 20, 5, _LOT / 2), x, y, facing), (172, 166, 154))
        else:
            canvas.plant(x + rng.uniform(-20, 20), y + rng.uniform(-20, 20), rng.uniform(10, 17))
        _furnish(canvas, x, y, facing, rng)
    for house in houses:
        canvas.shade(house)
    for label, house in enumerate(houses, 1):
        canvas.roof(house, label)
    return Town(canvas.photograph(), canvas.labels, houses)


def _lots(shape: tuple[int, int], bearing: float) -> Iterator[tuple[float, float, float]]:
    """Each lot's centre, and the rotation that turns its front to the street."""
    reach = int(np.hypot(*shape) / 2 / _BLOCK) + 1
    block_starts = np.arange(-reach, reach + 1) * _BLOCK + _STREET / 2
    centres = (block_starts[:, None] + [_LOT / 2, 3 * _LOT / 2]).ravel()
    turn = np.exp(1j * np.radians(bearing))
    for row, v in enumerate(centres):
        for u in centres:
            centre = complex(u, v) * turn + complex(shape[1], shape[0]) / 2
            yield centre.real, centre.imag, bearing + (0 if row % 2 else 180)


def _plan(kind: str, rng: np.random.Generator) -> list[Polygon]:
    """The houses of one lot, centred on the origin."""
    x, y = rng.uniform(26, 33), rng.uniform(22, 27)
    whole = box(-x, -y, x, y)
    if kind == "row":
        return [box(left, -19, left + 24, 19) for left in (-36, -12, 12)]
    if kind == "oblong":
        return [box(-x, -0.7 * y, x, 0.8 * y)]
    if kind == "courtyard":
        return [box(-33, -29, 33, 29) - box(-14, -11, 14, 11)]
    if kind == "L":
        return [whole - box(rng.uniform(-3, 5), -y, x, rng.uniform(-5, 1))]
    notch = box(-0.38 * x, -y, 0.38 * x, 0)
    return [whole - notch if kind == "U" else shapely.simplify(box(-x, 0, x, y) | notch, 0)]


def _place(shape: Geometry, x: float, y: float, degrees: float) -> Geometry:
    return affinity.translate(affinity.rotate(shape, degrees, origin=(0, 0)), x, y)


def _furnish(
    canvas: "_Canvas", x: float, y: float, facing: float, rng: np.random.Generator
) -> None:
    """Trees along the back of a lot, and perhaps a car in front of it."""
    for along in rng.uniform(-_LOT / 2, _LOT / 2, rng.integers(1, 4)):
        tree = _place(shapely.Point(along, 2 - _LOT / 2), x, y, facing)
        canvas.plant(tree.x, tree.y, rng.uniform(6, 11))
    if rng.random() < 0.6:
        left, kerb = rng.uniform(-36, 20), _LOT / 2 + 7
        body = _place(box(left, kerb, left + 12, kerb + 3).buffer(1.5), x, y, facing)
        canvas.shade(body, 0.35)
        canvas.paint(body, _CARS[rng.integers(len(_CARS))])
        canvas.paint(_place(box(left + 8, kerb - 1, left + 10, kerb + 4), x, y, facing), 48)


class _Canvas:
    """A supersampled picture and the things that can be drawn on it."""

    def __init__(self, shape: tuple[int, int], rng: np.random.Generator) -> None:
        self.rng = rng
        self.labels = np.zeros(shape, np.int32)
        self.y, self.x = ((np.arange(n * _FINE, dtype=np.float32) + 0.5) / _FINE for n in shape)
        self.grain = self._noise(0.9)
        dryness = np.clip(0.4 + 0.22 * self._noise(16) + 0.08 * self._noise(3), 0, 1)[..., None]
        lush, dry = np.array([(80, 114, 62), (142, 144, 92)], np.float32)
        self.colour = (lush + dryness * (dry - lush)) * (1 + 0.04 * self.grain[..., None])

    def _noise(self, scale: float) -> NDArray[np.float32]:
        white = self.rng.standard_normal(self.labels.shape, np.float32)
        smooth = ndimage.gaussian_filter(white, scale, mode="wrap")
        return ndimage.zoom(smooth / smooth.std(), _FINE, order=1)

    def _samples(self, shape: Geometry) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        left, top, right, bottom = shape.bounds
        col0, col1 = np.searchsorted(self.x, [left, right])
        row0, row1 = np.searchsorted(self.y, [top, bottom])
        inside = shapely.contains_xy(shape, self.x[col0:col1], self.y[row0:row1, None])
        rows, cols = np.nonzero(inside)
        return rows + row0, cols + col0

    def lay_streets(self, bearing: float) -> None:
        place = self.x - self.x.mean() + 1j * (self.y - self.y.mean())[:, None]
        place *= np.exp(-1j * np.radians(bearing))
        u, v = (abs((t + _BLOCK / 2) % _BLOCK - _BLOCK / 2) for t in (place.real, place.imag))
        off_centre, along = np.minimum(u, v), np.maximum(u, v)
        dashes = (off_centre < 0.45) & (along > _STREET / 2 + 4) & (along % 16 < 8)
        for where, colour in (
            (off_centre < _STREET / 2, (176, 172, 162)),
            (off_centre < _STREET / 2 - 4.5, (92, 94, 98)),
            (dashes, (214, 212, 200)),
        ):
            self.colour[where] = np.outer(1 + 0.015 * self.grain[where], colour)

    def paint(self, shape: Geometry, colour: ArrayLike) -> None:
        self.colour[self._samples(shape)] = colour

    def shade(self, shape: Geometry, height: float = 1.0) -> None:
        steps = np.outer(np.linspace(0, height, 9), _SHADOW)
        shadow = shapely.union_all([affinity.translate(shape, *step) for step in steps])
        self.colour[self._samples(shadow)] *= (0.5, 0.53, 0.64)

    def plant(self, x: float, y: float, radius: float) -> None:
        boughs = shapely.multipoints(self.rng.uniform(-0.5, 0.5, (9, 2)) * radius + (x, y))
        crown = boughs.buffer(0.55 * radius)
        self.shade(crown)
        rows, cols = self._samples(crown)
        sunward = (x - self.x[cols] + y - self.y[rows]) / radius
        light = 1 + 0.22 * sunward + 0.13 * self.grain[rows, cols]
        self.colour[rows, cols] = np.outer(light, (56 + self.rng.uniform(0, 22), 96, 50))

    def roof(self, house: Polygon, label: int) -> None:
        """A hipped roof: each point belongs to the facet that rises from its nearest wall."""
        rows, cols = self._samples(house)
        points = self.x[cols] + 1j * self.y[rows]
        rings = shapely.get_rings(shapely.orient_polygons(house))
        corners = [shapely.get_coordinates(ring) @ [1, 1j] for ring in rings]
        starts = np.concatenate([ring[:-1] for ring in corners])
        walls = np.concatenate([np.diff(ring) for ring in corners])
        local = (points[:, None] - starts - walls / 2) * abs(walls) / walls
        beyond = abs(local.real) - abs(walls) / 2
        rise = np.where(local.imag >= 0, np.maximum(local.imag, beyond + 1e-3), np.inf)
        facet = walls[rise.argmin(axis=1)]
        light = 1 + 0.17 * np.cos(np.angle(facet) + np.radians(35))
        light += 0.02 * np.cos(2.4 * rise.min(axis=1)) + 0.015 * self.grain[rows, cols]
        self.colour[rows, cols] = np.outer(light, _ROOFS[label % len(_ROOFS)])
        centres = (rows % _FINE == _FINE // 2) & (cols % _FINE == _FINE // 2)
        self.labels[rows[centres] // _FINE, cols[centres] // _FINE] = label

    def photograph(self) -> NDArray[np.uint8]:
        rows, cols = self.labels.shape
        pixels = self.colour.reshape(rows, _FINE, cols, _FINE, 3).mean(axis=(1, 3))
        pixels += self.rng.normal(0, 1.8, pixels.shape)
        return np.clip(pixels.round(), 0, 255).astype(np.uint8)
