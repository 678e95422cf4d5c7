"""What `find_rectilinear` returns for generated scenes whose truth is known."""

import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import shapely
import skimage.data
from PIL import Image
from scipy import ndimage
from shapely import affinity

import shapecut
from shapecut import find_rectilinear
from shapecut.metrics import iou
from shapecut.samples import rectilinear as scenes
from shapecut.samples.rectilinear import outline

CORNERS = {"rectangle": 4, "L": 6, "T": 8, "U": 8, "courtyard": 8}


def painted(polygons, greys, shape=(200, 240)):
    return scenes.paint(polygons, greys, shape, background=100, noise=8)


def worst_match(found, scene):
    return min(max(iou(one.mask, truth) for one in found) for truth in scene.masks)


def corner_cosines(polygon):
    steps = np.concatenate([np.diff(ring.coords, axis=0) for ring in shapely.get_rings(polygon)])
    directions = steps @ [1, 1j] / np.hypot(*steps.T)
    return ((directions / directions[0]) ** 2).imag / 2


@pytest.mark.parametrize("angle", range(0, 91, 15))
@pytest.mark.parametrize("kind", CORNERS)
def test_noisy_shapes_at_any_angle(kind, angle):
    scene = scenes.noisy_shape(kind, angle, seed=1000 + angle)
    (found,) = find_rectilinear(scene.image)
    assert iou(found.mask, scene.masks[0]) > 0.95
    assert abs((found.angle - angle + 45) % 90 - 45) < 1 and -45 <= found.angle < 45
    assert found.polygon.is_valid and found.polygon.hausdorff_distance(scene.polygons[0]) < 1.5
    np.testing.assert_allclose(corner_cosines(found.polygon), np.zeros(CORNERS[kind]), atol=1e-6)
    assert found.rectilinearity == pytest.approx(1) and found.confidence > 0.7


@pytest.mark.parametrize("sizes", [(40, 13, 100), (50, 12, 128), (200, 60, 400)])
def test_the_kanizsa_square(sizes):
    scene = scenes.kanizsa(*sizes)
    assert iou(find_rectilinear(scene.image)[0].mask, scene.masks[0]) > 0.98


def test_a_square_comes_before_other_shapes():
    scene = scenes.four_shapes()
    found = find_rectilinear(scene.image, 4)
    assert max(iou(found[0].mask, scene.masks[index]) for index in (0, 3)) > 0.95
    assert [one.confidence for one in found] == sorted((f.confidence for f in found), reverse=True)
    assert [one.id for one in found] == list(range(1, len(found) + 1))


def test_a_slanted_wall_stays_slanted():
    chamfered = shapely.Polygon([(60, 55), (130, 55), (180, 100), (180, 145), (60, 145)])
    scene = painted([affinity.rotate(chamfered, 15)], [180])
    (found,) = find_rectilinear(scene.image)
    assert found.polygon.hausdorff_distance(scene.polygons[0]) < 1.5
    assert len(found.polygon.exterior.coords) == 6 and found.rectilinearity < 0.97


@pytest.mark.parametrize(("angle", "turn"), [(0, 0), (20, 0), (10, 30)])
def test_overlapping_rectangles_come_out_whole(angle, turn):
    under = outline("rectangle", (95, 80), (90, 80), angle)
    scene = painted([under, outline("rectangle", (145, 120), (85, 75), angle + turn)], [160, 220])
    assert worst_match(find_rectilinear(scene.image, 2), scene) > 0.95


@pytest.mark.parametrize(("centre", "angle"), [((20, 100), 0), ((25, 20), 0), ((15, 120), 30)])
def test_objects_cut_by_the_border(centre, angle):
    scene = painted([outline("rectangle", centre, (100, 90), angle)], [30])
    (found,) = find_rectilinear(scene.image)
    assert iou(found.mask, scene.masks[0]) > 0.97
    assert shapely.box(0, 0, 240, 200).covers(found.polygon)


@pytest.fixture(scope="module")
def three_sizes():
    shapes = [
        outline("rectangle", (170, 200), (220, 250), 10),
        outline("L", (400, 100), (80, 70), -25),
        outline("rectangle", (420, 320), (18, 14), 40),
    ]
    return painted(shapes, [200, 170, 20], (400, 500))


def test_large_and_small_objects_and_no_others(three_sizes):
    found = find_rectilinear(three_sizes.image, 5)
    assert len(found) == 3 and worst_match(found, three_sizes) > 0.9


@pytest.mark.parametrize(
    ("bounds", "index"),
    [
        ({"max_area": 1000}, 2),
        ({"min_area": 1000, "max_area": 10000}, 1),
        ({"min_area": 10000}, 0),
        ({"min_area": 250, "max_area": 2500, "spacing": (0.5, 0.5)}, 1),
    ],
)
def test_area_bounds_choose_the_object(three_sizes, bounds, index):
    (found,) = find_rectilinear(three_sizes.image, 3, **bounds)
    assert iou(found.mask, three_sizes.masks[index]) > 0.9


def test_two_dozen_objects():
    rng = np.random.default_rng(0)
    centres = 50 + 80 * np.argwhere(np.ones((6, 4)))
    shapes = [outline("rectangle", c, rng.uniform(30, 50, 2), rng.uniform(0, 90)) for c in centres]
    scene = painted(shapes, rng.uniform(160, 240, 24), (340, 500))
    assert worst_match(find_rectilinear(scene.image, 24), scene) > 0.95


@pytest.mark.parametrize("kind", ["rectangle", "L"])
def test_angles_and_corners_are_true_on_the_ground(kind):
    scene = scenes.noisy_shape(kind, 30, noise=5)
    (found,) = find_rectilinear(scene.image.reshape(100, 2, 240).mean(axis=1), spacing=(2, 1))
    on_ground = shapely.transform(found.polygon, lambda xy: xy * (1, 2))
    assert found.angle == pytest.approx(30, abs=1)
    assert on_ground.hausdorff_distance(scene.polygons[0]) < 2
    np.testing.assert_allclose(corner_cosines(on_ground), 0, atol=1e-6)


def empty_pictures():
    rng = np.random.default_rng(3)
    clouds = 8 * ndimage.zoom(rng.normal(size=(5, 6)), 40)[..., None]
    sky = np.uint8([90, 140, 200] + np.linspace(0, 1, 200)[:, None, None] * [70, 50, 20] + clouds)
    Image.fromarray(sky).save(saved := io.BytesIO(), "JPEG")
    grass = skimage.data.grass()[:240, :240]
    collar = ~painted([outline("rectangle", (120, 120), (170, 170), 15)], [0], (240, 240)).masks[0]
    return {
        "noise": rng.random((200, 200)),
        "colour noise": rng.random((128, 160, 3)),
        "blurred noise": ndimage.gaussian_filter(rng.random((160, 160)), 3),
        "sky": sky,
        "sky as JPEG": np.array(Image.open(saved)),
        "grass": grass,
        "horizon": painted([shapely.box(-5, 100, 300, 300)], [200]).image,
        "NaN collar": np.where(collar, np.nan, grass),
        "masked collar": np.ma.masked_array(grass * ~collar, collar),
        "constant": np.full((100, 100, 3), 7),
        "all NaN": np.full((50, 50), np.nan),
        "1 x 1": np.ones((1, 1)),
        "2 x N": rng.random((2, 3000)),
        "5 x 5": rng.random((5, 5)),
        "noisy volume": rng.random((40, 40, 40)),
        "blobby volume": ndimage.gaussian_filter(rng.random((40, 40, 40)), 3),
        "constant volume": np.zeros((20, 20, 20)),
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", empty_pictures())
def test_nothing_is_found_in_a_picture_of_nothing(name):
    assert find_rectilinear(empty_pictures()[name], 3) == []


def test_any_encoding_and_a_few_bad_pixels_give_the_same_object():
    image = scenes.noisy_shape("rectangle", 25).image
    (expected,) = find_rectilinear(image)
    holed, hot = image / 255, image.astype(np.uint16) * 16
    holed[100, 120] = np.nan
    hot[[10, 100, 150], [20, 120, 200]] = 65535
    for variant in (image.astype(np.uint16) * 16, image * 4.0 - 1000, np.dstack([image] * 3)):
        np.testing.assert_array_equal(find_rectilinear(variant)[0].mask, expected.mask)
    for variant in (holed, hot, np.pad(image * 1.0, (0, 60), constant_values=np.nan)):
        assert iou(find_rectilinear(variant)[0].mask[:200, :240], expected.mask) > 0.995
    bands = np.stack([image, 255 - image] * 3)
    assert iou(find_rectilinear(bands, channel_axis=0)[0].mask, expected.mask) > 0.995


def test_threads_and_earlier_calls_change_nothing():
    images = [scenes.noisy_shape("L").image, scenes.photographed_page().image]
    for image in images:
        image.flags.writeable = False
    expected = [find_rectilinear(image)[0].polygon for image in images]
    with ThreadPoolExecutor(4) as pool:
        assert [
            found[0].polygon for found in pool.map(find_rectilinear, images * 4)
        ] == expected * 4


def test_results_can_be_gathered():
    scene = scenes.overlapping_rectangles()
    result = shapecut.Result.of(find_rectilinear(scene.image, 2), scene.image)
    assert iou(result.mask, np.any(scene.masks, axis=0)) > 0.98


@pytest.mark.parametrize(
    "settings",
    [
        {"max_objects": 0},
        {"max_objects": 1.5},
        {"min_area": -1},
        {"min_area": np.nan},
        {"max_area": 0},
        {"max_area": 5, "min_area": 9},
        {"spacing": (1, 0)},
    ],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        find_rectilinear(np.zeros((20, 20)), **settings)


@pytest.mark.parametrize(
    ("shape", "box", "spacing"),
    [
        ((48, 48, 48), np.s_[10:30, 12:36, 20:40], None),
        ((64, 64, 64), np.s_[0:30, 12:36, 20:60], None),
        ((128, 128, 128), np.s_[90:105, 12:30, 20:36], None),
        ((20, 100, 100), np.s_[5:15, 30:70, 20:50], (3, 1, 1)),
    ],
)
def test_a_box_in_a_noisy_volume(shape, box, spacing):
    volume = np.random.default_rng(0).normal(0, 0.3, shape)
    volume[box] += 1
    (found,) = find_rectilinear(volume, spacing=spacing)
    assert found.window == box and found.patch.all() and found.polygon is None


def test_boxes_are_found_and_a_ball_is_not():
    volume = (np.linalg.norm(np.indices((40, 60, 80)).T - [20, 20, 56], axis=-1).T < 13) * 1.0
    boxes = [np.s_[10:26, 10:26, 8:24], np.s_[5:30, 40:54, 20:60]]
    volume[boxes[0]], volume[boxes[1]] = 1, 0.6
    assert sorted((one.window for one in find_rectilinear(volume, 3)), key=str) == boxes


def test_real_documents(data):
    scores = []
    for path in sorted((data / "documents" / "images").iterdir()):
        truth = np.array(Image.open(path.parents[1] / "masks" / f"{path.stem}.png")) > 0
        scores.append(iou(find_rectilinear(np.array(Image.open(path)))[0].mask, truth))
    assert np.mean(scores) > 0.92 and np.mean(np.greater(scores, 0.9)) > 0.85
