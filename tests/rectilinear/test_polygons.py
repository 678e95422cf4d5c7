"""Polygons from the rectilinear prior, against the shapes that the pictures were drawn from."""

import numpy as np
import pytest
import shapely
from scipy import ndimage
from shapely import affinity

from shapecut import segment
from shapecut.image.polygons import rasterise
from shapecut.metrics import iou
from shapecut.rectilinear.geometry import areal, rectilinearity, rings_of, rotation
from shapecut.samples.rectilinear import noisy_shape, outline, paint


def drawn(polygon, shape=(200, 240), noise=6):
    return paint([polygon], [190], shape, background=90, noise=noise).image


def boxed(image, polygon, margin=0.08, **options):
    left, top, right, bottom = affinity.scale(polygon, *[1 + 2 * margin] * 2).bounds
    box = np.rint([top, left, bottom, right]).astype(int)
    (found,) = segment(image, box=box, prior="rectilinear", **options).objects
    assert found.polygon.is_valid
    return found


def corner_angles(polygon):
    rings = [np.diff(ring @ [1, 1j]) for ring in rings_of(polygon)[0]]
    return np.concatenate([abs(np.angle(ring / np.roll(ring, 1), deg=True)) for ring in rings])


def farthest(polygon, truth):
    return shapely.hausdorff_distance(polygon.boundary, truth.boundary, densify=0.05)


@pytest.mark.parametrize("kind", ["rectangle", "L", "T", "U", "courtyard"])
@pytest.mark.parametrize("angle", [0, 7, 23, 44, 61, 88])
def test_noisy_shapes_get_their_own_corners_and_angle(kind, angle):
    scene = noisy_shape(kind, angle, seed=angle)
    (truth,) = scene.polygons
    found = boxed(scene.image, truth)
    assert len(corner_angles(found.polygon)) == len(corner_angles(truth))
    assert corner_angles(found.polygon) == pytest.approx(90, abs=1e-6)
    assert farthest(found.polygon, truth) < 1
    assert abs((found.angle - angle + 45) % 90 - 45) < 0.5
    assert -45 <= found.angle < 45
    assert found.rectilinearity == pytest.approx(1)


@pytest.mark.parametrize("side", [16, 40, 1100])
def test_walls_are_within_half_a_pixel_at_any_size(side):
    truth = outline("L", (side + 0.3, side + 0.8), (side, 0.9 * side), 17)
    found = boxed(drawn(truth, (2 * side, 2 * side)), truth)
    assert (found.polygon ^ truth).area / truth.length < 0.25
    assert farthest(found.polygon, truth) < 0.8


SLANTED = {
    "trapezoid": [(50, 50), (190, 50), (150, 150), (50, 150)],
    "chamfer": [(50, 50), (160, 50), (190, 80), (190, 150), (50, 150)],
    "slight": [(50, 50), (190, 50), (190, 142), (50, 150)],
    "triangle": [(50, 50), (190, 50), (50, 150)],
}


@pytest.mark.parametrize("name", SLANTED)
@pytest.mark.parametrize("angle", [0, 25])
def test_a_slanted_wall_stays_one_wall(name, angle):
    truth = affinity.rotate(shapely.Polygon(SLANTED[name]), angle)
    found = boxed(drawn(truth), truth)
    assert len(corner_angles(found.polygon)) == len(SLANTED[name])
    assert farthest(found.polygon, truth) < 1.5
    assert np.isclose(corner_angles(found.polygon), 90).any()
    assert found.rectilinearity < 1


@pytest.mark.parametrize("angle", [0, 30])
def test_a_round_bay_is_followed_without_stairs(angle):
    truth = shapely.box(50, 50, 150, 150) | shapely.Point(150, 100).buffer(38)
    truth = affinity.rotate(truth, angle)
    found = boxed(drawn(truth), truth)
    assert farthest(found.polygon, truth) < 2.5
    assert found.polygon.length == pytest.approx(truth.length, rel=0.02)
    assert len(corner_angles(found.polygon)) < 24


def test_a_disc_scores_a_quarter_of_pi():
    truth = shapely.Point(120, 100).buffer(60)
    found = boxed(drawn(truth), truth)
    assert farthest(found.polygon, truth) < 2
    assert found.rectilinearity == pytest.approx(np.pi / 4, abs=0.04)


def test_angles_are_right_on_the_ground_when_pixels_are_not_square():
    on_ground = outline("L", (120, 100), (110, 90), 30)
    truth = affinity.scale(on_ground, 1, 0.5, origin=(0, 0))
    found = boxed(drawn(truth, (100, 240)), truth, spacing=(0.6, 0.3))
    assert corner_angles(affinity.scale(found.polygon, 1, 2)) == pytest.approx(90, abs=1e-6)
    assert found.angle == pytest.approx(30, abs=0.5)
    assert farthest(found.polygon, truth) < 1


@pytest.mark.parametrize("angle", [0, 20])
def test_a_shape_cut_by_the_border_ends_exactly_there(angle):
    truth = outline("rectangle", (25, 100), (120, 80), angle) & shapely.box(0, 0, 240, 200)
    found = boxed(drawn(truth), truth)
    assert found.polygon.bounds[0] == pytest.approx(0, abs=1e-6)
    assert farthest(found.polygon, truth) < 1
    assert len(corner_angles(found.polygon)) <= 5


@pytest.mark.parametrize("seed", range(25))
def test_any_prompt_on_any_texture_gives_a_valid_polygon_that_is_its_mask(seed):
    rng = np.random.default_rng(seed)
    image, blobs = (ndimage.gaussian_filter(rng.normal(size=(60, 70)), s) for s in (seed % 4, 3))
    seeds = rng.choice([0, 1, -1], image.shape, p=[0.998, 0.001, 0.001])
    seeds[30, 30] = 1
    prompt = [{"mask": blobs > 0}, {"seeds": seeds}, {"box": (5, 8, 50, 70), "seeds": seeds}]
    result = segment(image, prior="rectilinear", **prompt[seed % 3])
    assert result.objects
    for found in result.objects:
        assert found.polygon.is_valid and found.polygon.area > 0
        assert iou(rasterise(found.polygon, np.s_[0:60, 0:70]), found.mask) > 0.95


def test_rectilinearity_is_the_ratio_of_the_two_perimeters():
    square = shapely.box(0, 0, 1, 1)
    assert rectilinearity(square, np.eye(2)) == 1
    assert rectilinearity(square, rotation(np.pi / 4)) == pytest.approx(2**-0.5)
    disc = shapely.Point(0, 0).buffer(1, quad_segs=64)
    assert rectilinearity(disc, np.eye(2)) == pytest.approx(np.pi / 4, abs=1e-4)


def test_areal_keeps_both_halves_of_a_bow_tie_and_drops_lines():
    bow_tie = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    mended = areal(shapely.GeometryCollection([bow_tie, shapely.LineString([(5, 5), (6, 6)])]))
    assert mended.is_valid and mended.geom_type == "MultiPolygon" and mended.area == 2
