"""Scenes with rectilinear objects: the figures of Sinop and Grady, noisy shapes and pages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely
from scipy import ndimage
from shapely import affinity

Kind = Literal["rectangle", "L", "T", "U", "courtyard"]
Desk = Literal["plain", "wood", "checks"]

# What each kind removes from the unit square, as (x0, y0, x1, y1).
NOTCHES: dict[str, list[tuple[float, float, float, float]]] = {
    "rectangle": [],
    "L": [(0.45, 0, 1, 0.55)],
    "T": [(0, 0.4, 0.32, 1), (0.68, 0.4, 1, 1)],
    "U": [(0.32, 0, 0.68, 0.6)],
    "courtyard": [(0.3, 0.3, 0.7, 0.7)],
}


@dataclass(frozen=True)
class Scene:
    """A generated uint8 image and the true outlines of its objects, in (x, y) at pixel corners."""

    image: np.ndarray
    polygons: list[shapely.Polygon]

    @property
    def masks(self) -> list[np.ndarray]:
        """One mask for each object. They may overlap."""
        return [_coverage(polygon, self.image.shape[:2], 1) > 0 for polygon in self.polygons]


def paint(
    polygons: Sequence[shapely.Polygon],
    greys: Sequence[float],
    shape: tuple[int, int] = (100, 100),
    *,
    background: float = 0,
    noise: float | None = None,
    seed: int = 0,
) -> Scene:
    """Draw `polygons` in order: as hard pixels or, given `noise`, as a camera would see them."""
    image = np.full(shape, float(background))
    for polygon, grey in zip(polygons, greys, strict=True):
        image += _coverage(polygon, shape, 1 if noise is None else 3) * (grey - image)
    return Scene(_photograph(image, noise or 0, np.random.default_rng(seed)), list(polygons))


def four_shapes() -> Scene:
    """Fig. 2: a square, a right triangle, a circle and a diamond, from most rectilinear down."""
    triangle = shapely.Polygon([(60, 10), (60, 40), (90.5, 40)])
    diamond = shapely.Point(75, 75).buffer(17.5, quad_segs=1)
    return paint([shapely.box(10, 10, 40, 40), triangle, _disc(25, 75, 15), diamond], [255] * 4)


def square_and_circle() -> Scene:
    """Fig. 3: a square joined to a circle of the same grey, centred on its corner."""
    return paint([shapely.box(22, 22, 62, 62), _disc(62, 62, 18)], [255, 255])


def overlapping_rectangles() -> Scene:
    """Fig. 4: two rectangles, the second lying over the first."""
    return paint([shapely.box(15, 20, 60, 60), shapely.box(42, 42, 85, 80)], [140, 255])


def kanizsa(side: int = 40, radius: float = 13, size: int = 100) -> Scene:
    """Fig. 5: four notched discs, and the illusory square between them."""
    square = shapely.box(*[(size - side) // 2] * 2, *[(size + side) // 2] * 2)
    discs = [_disc(x, y, radius) for x, y in square.exterior.coords[:4]]
    drawn = paint([*discs, square], [0, 0, 0, 0, 255], (size, size), background=255)
    return Scene(drawn.image, [square])


def shelf() -> Scene:
    """As Fig. 7: two cartons in a photograph that scikit-image ships, with model-labelled boxes."""
    from PIL import Image
    from skimage.data import stereo_motorcycle

    crop = Image.fromarray(stereo_motorcycle()[0][:130, 520:650])
    cartons = [shapely.box(55, 50, 87, 79), shapely.box(2, 22, 54, 78)]
    return Scene(np.array(crop.resize((100, 100), Image.Resampling.BOX)), cartons)


def turned_square(angle: float) -> Scene:
    """Section 3.2: a square turned by `angle` degrees anticlockwise, and a circle as wide."""
    square = affinity.rotate(shapely.box(13, 13, 43, 43), -angle)
    return paint([square, _disc(72, 72, 15)], [255, 255])


def outline(
    kind: Kind, centre: tuple[float, float], size: tuple[float, float], angle: float = 0
) -> shapely.Polygon:
    """A rectilinear shape of `size` (width, height), turned anticlockwise about `centre` (x, y)."""
    notches = shapely.union_all([shapely.box(*notch) for notch in NOTCHES[kind]])
    corner = np.subtract(centre, np.divide(size, 2))
    placed = shapely.transform(shapely.box(0, 0, 1, 1) - notches, lambda xy: corner + xy * size)
    return affinity.rotate(placed, -angle, origin=tuple(centre))


def noisy_shape(kind: Kind = "L", angle: float = 20, *, noise: float = 15, seed: int = 0) -> Scene:
    """One shape of random size and place, 80 grey levels from a 200 by 240 background."""
    rng = np.random.default_rng(seed)
    (x, y), (width, height) = rng.uniform(-15, 15, 2), rng.uniform(65, 115, 2)
    polygon = outline(kind, (120 + x, 100 + y), (width, height), angle)
    grey = 128 + rng.choice([-80, 80])
    return paint([polygon], [grey], (200, 240), background=128, noise=noise, seed=seed)


def photographed_page(
    seed: int = 0,
    *,
    aspect: float = 2**-0.5,
    tilt: float = 25,
    desk: Desk = "wood",
    torn: bool = False,
    shape: tuple[int, int] = (480, 640),
) -> Scene:
    """A printed page on a desk, seen by a camera `tilt` degrees from overhead.

    `aspect` is the page's width over its height. Its polygon runs clockwise from the top left
    corner, and stays whole when a corner is `torn` off.
    """
    rng = np.random.default_rng(seed)
    to_image = _camera(aspect, tilt, shape, rng)
    corners = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]) @ to_image.T
    page = shapely.Polygon(corners[:, :2] / corners[:, 2:])
    rows, cols = np.indices(shape) + 0.5
    u, v, w = np.tensordot(np.linalg.inv(to_image), [cols, rows, np.ones(shape)], 1)
    u, v = u / w, v / w
    cover = _coverage(page, shape, 3)
    if torn:
        cover *= (1 - u) * aspect + v > 0.22 * min(aspect, 1) + 0.01 * np.sin(90 * v)
    paper = ndimage.gaussian_filter(1 - 0.75 * _print(u, v, rng), 0.7)[..., None] * [238, 235, 226]
    image = _desk(desk, shape, rng)
    image += cover[..., None] * (paper - image)
    image *= (1 - 0.2 * cols / shape[1])[..., None]  # The light comes from the left.
    return Scene(_photograph(image, 3, rng), [page])


def flatbed(seed: int = 0, *, count: int = 4, shape: tuple[int, int] = (1100, 850)) -> Scene:
    """Up to six colour prints laid askew on a scanner's white lid, two to a row."""
    rng = np.random.default_rng(seed)
    image = np.full((*shape, 3), 243.0)
    cell = np.array([shape[1] / 2, shape[0] / max((count + 1) // 2, 2)])
    prints = []
    for index in range(count):
        x, y = cell * (index % 2 + 0.5, index // 2 + 0.5)
        width, height = cell * rng.uniform(0.6, 0.8, 2)
        prints.append(outline("rectangle", (x, y), (width, height), rng.uniform(-10, 10)))
        picture = np.stack([_clouds(shape, 20, rng) for _ in range(3)], axis=-1)
        picture = (rng.uniform(70, 170, 3) + 35 * picture).clip(0, 225)
        image += _coverage(prints[-1], shape, 2)[..., None] * (picture - image)
    return Scene(_photograph(image, 2, rng), prints)


def _disc(x: float, y: float, radius: float) -> shapely.Polygon:
    return shapely.Point(x, y).buffer(radius, quad_segs=64)


def _coverage(polygon: shapely.Polygon, shape: tuple[int, ...], samples: int) -> np.ndarray:
    """The share of each pixel inside `polygon`, from `samples` squared points near its edge."""
    rows, cols = np.indices(shape) + 0.5
    cover = shapely.contains_xy(polygon, cols, rows).astype(float)
    edge = ndimage.maximum_filter(cover, 3) != ndimage.minimum_filter(cover, 3)
    dy, dx = (np.indices((samples, samples)).reshape(2, -1, 1) + 0.5) / samples - 0.5
    cover[edge] = shapely.contains_xy(polygon, cols[edge] + dx, rows[edge] + dy).mean(axis=0)
    return cover


def _photograph(image: np.ndarray, noise: float, rng: np.random.Generator) -> np.ndarray:
    return (image + rng.normal(0, noise, image.shape)).round().clip(0, 255).astype(np.uint8)


def _clouds(shape: tuple[int, int], cells: int, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of about unit size, with `cells` blobs along each axis."""
    return ndimage.zoom(rng.normal(size=(cells, cells)), np.divide(shape, cells), order=2)


def _camera(
    aspect: float, tilt: float, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """The homography from the unit square to a page in front of a pinhole camera."""
    from scipy.spatial.transform import Rotation

    lean = np.radians(rng.uniform(-35, 35))
    tilted = Rotation.from_rotvec(-np.radians(tilt) * np.array([np.cos(lean), np.sin(lean), 0]))
    turn = tilted * Rotation.from_euler("z", rng.uniform(-20, 20), degrees=True)
    across, down = turn.apply(np.diag([aspect, 1, 0])[:2] / np.hypot(aspect, 1))
    focal = max(shape) * rng.uniform(0.7, 1.0)
    centre = np.array([*rng.uniform(-0.04, 0.04, 2), 1.3 * focal / min(shape)])
    lens = np.array([[focal, 0, shape[1] / 2], [0, focal, shape[0] / 2], [0, 0, 1]])
    return lens @ np.column_stack([across, down, centre - (across + down) / 2])


def _print(u: np.ndarray, v: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ink at page coordinates (u, v): a heading at the top left, then lines of words."""
    words = rng.random((31, 40)) < 0.8
    line, letter = (v * 30).astype(int).clip(0, 30), (u * 39).astype(int).clip(0, 39)
    body = (np.abs(u - 0.5) < 0.39) & (v > 0.2) & (v < 0.9) & (v * 30 % 1 < 0.35)
    heading = (np.abs(u - 0.33) < 0.22) & (np.abs(v - 0.115) < 0.02)
    return (heading | (body & words[line, letter])).astype(float)


def _desk(desk: Desk, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    rows, cols = np.indices(shape) / max(shape)
    turn = rng.uniform(0, np.pi)
    along, across = (
        cols * np.cos(turn) + rows * np.sin(turn),
        rows * np.cos(turn) - cols * np.sin(turn),
    )
    if desk == "checks":
        bands = np.floor(along * 14) % 2 + np.floor(across * 14) % 2
        return ndimage.gaussian_filter(bands, 0.7)[..., None] * [-15, -70, -65] + [205, 195, 185]
    grain = np.sin(260 * across + 3 * _clouds(shape, 6, rng)) if desk == "wood" else 0 * rows
    return (1 + 0.1 * grain + 0.04 * _clouds(shape, 8, rng))[..., None] * [140, 98, 62]
