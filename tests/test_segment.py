from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage
from skimage import data as photographs

from shapecut import follow, segment
from shapecut.metrics import iou

BOX = (15, 25, 75, 95)


def ellipse(shape, centre, radii):
    grid = np.ogrid[tuple(slice(size) for size in shape)]
    return sum(((at - c) / r) ** 2 for at, c, r in zip(grid, centre, radii, strict=True)) < 1


def render(mask, noise=10, seed=0):
    clean = np.where(mask[..., None], (190, 120, 60), (70, 110, 120))
    noisy = clean + np.random.default_rng(seed).normal(0, noise, clean.shape)
    return noisy.clip(0, 255).astype(np.uint8)


def seeds_at(shape, marks):
    seeds = np.zeros(shape, int)
    for point, value in marks.items():
        seeds[point] = value
    return seeds


TRUTH = ellipse((90, 120), (45, 60), (24, 30))
IMAGE = render(TRUTH)
ROUGH = np.roll(TRUTH, (3, -4), axis=(0, 1))
PROMPTS = {
    "box": {"box": BOX},
    "click": {"seeds": seeds_at(TRUTH.shape, {(45, 60): 1})},
    "scribbles": {"seeds": seeds_at(TRUTH.shape, {(45, 60): 1, (5, 5): -1})},
    "mask": {"mask": ROUGH * np.uint8(255)},
    "probability": {"probability": ndimage.gaussian_filter(ROUGH * 1.0, 4)},
    "combined": {"box": BOX, "mask": ROUGH, "seeds": seeds_at(TRUTH.shape, {(45, 60): 1})},
}


@pytest.mark.parametrize("prompt", PROMPTS)
@pytest.mark.parametrize("image", [IMAGE, IMAGE[..., 0], np.dstack([IMAGE, 255 - IMAGE])])
def test_every_prompt_finds_the_object(prompt, image):
    result = segment(image, **PROMPTS[prompt])
    assert iou(result.mask, TRUTH) > 0.98
    assert result.converged
    assert 0.5 < result.confidence <= 1
    (found,) = result.objects
    assert found.polygon.area == found.mask.sum() == (result.labels == found.id).sum()


@pytest.mark.parametrize("size", [(64, 64), (1500, 2000)])
@pytest.mark.parametrize("side", [10, 40])
def test_one_seed_in_a_plain_square_gives_the_square(size, side):
    image = np.zeros(size, np.uint8)
    image[11 : 11 + side, 17 : 17 + side] = 200
    result = segment(image, seeds=seeds_at(size, {(13, 20): 1}))
    np.testing.assert_array_equal(result.mask, image > 0)


def test_a_large_image_ends_on_its_own_pixels():
    truth = ellipse((1500, 2000), (700, 1000), (500, 700))
    truth[650:750, 200:400] = True
    result = segment(render(truth), box=(120, 130, 1300, 1800))
    assert np.count_nonzero(result.mask != truth) < 200  # The outline is 4,000 pixels long.


@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image / 255,
        lambda image: image.astype(np.float32) / 255,
        lambda image: image.astype(np.uint16) * 16,
        lambda image: image.astype(np.int16) * 8 - 1024,
        lambda image: image * 1e-30,
        lambda image: image + 1e12,
        lambda image: image.astype(">u2"),
        np.asfortranarray,
        lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
    ],
)
def test_any_type_and_range_gives_the_same_answer(convert):
    photo, box = photographs.coffee(), (10, 70, 395, 490)
    np.testing.assert_array_equal(segment(convert(photo), box).mask, segment(photo, box).mask)


def test_grey_copied_into_rgb_is_grey():
    coins, box = photographs.coins(), (10, 300, 80, 370)
    assert (segment(np.dstack([coins] * 3), box).mask == segment(coins, box).mask).all()


def test_nan_and_hot_pixels_change_nothing():
    clean = IMAGE[..., 0].astype(np.uint16)
    hot, holed = clean.copy(), clean.astype(float)
    hot[[18, 45, 70, 3], [28, 60, 90, 3]] = 65535
    holed[45, 60] = holed[17, 30] = np.nan
    for spoilt in (hot, holed):
        np.testing.assert_array_equal(segment(spoilt, BOX).mask, segment(clean, BOX).mask)


def test_a_nodata_collar_is_no_evidence():
    collar = np.ones(IMAGE.shape, bool)
    collar[19:80, 27:] = False
    assert iou(segment(np.ma.array(IMAGE * ~collar, mask=collar), BOX).mask, TRUTH) > 0.98


@pytest.mark.parametrize("shape", [(40, 50), (1, 1), (2, 50), (50, 1), (20, 20, 20)])
@pytest.mark.parametrize("value", [0, 7.5, np.nan])
def test_nothing_is_invented_in_a_constant_image(shape, value):
    result = segment(np.full(shape, value), box=(0,) * len(shape) + shape)
    assert (result.objects, result.confidence, result.labels.any()) == ([], 0, False)


def test_a_strip_two_pixels_high():
    strip = np.zeros((2, 60))
    strip[:, 20:40] = 1
    np.testing.assert_array_equal(segment(strip, box=(0, 15, 2, 45)).mask, strip > 0)


@pytest.mark.parametrize("box", [(0, 0, 90, 120), (-20, -20, 75, 95), (15.2, 25.4, 74.8, 300)])
def test_a_box_may_reach_the_edge_or_beyond(box):
    assert iou(segment(IMAGE, box).mask, TRUTH) > 0.98


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({}, "nothing points"),
        ({"seeds": seeds_at(TRUTH.shape, {(5, 5): -1})}, "object seeds"),
        ({"box": (75, 25, 15, 95)}, "reversed"),
        ({"box": (15, 25, 15, 95)}, "empty"),
        ({"box": (200, 200, 300, 300)}, "outside"),
        ({"box": (1, 2, 3)}, "4 numbers"),
        ({"box": (1, 2, np.nan, 9)}, "4 numbers"),
        ({"seeds": np.ones((3, 3))}, "shape"),
        ({"seeds": np.full(TRUTH.shape, -2)}, "-2"),
        ({"seeds": np.full(TRUTH.shape, 0.5)}, "0.5"),
        ({"mask": TRUTH / 3}, "probability"),
        ({"probability": TRUTH * 3.0}, r"\[0, 1\]"),
        ({"box": BOX, "prior": "round"}, "prior must be"),
        ({"box": BOX, "spacing": (1, 0)}, "spacing"),
        ({"box": BOX, "channel_axis": 5}, "channel_axis"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        segment(IMAGE, **arguments)


def test_an_oversized_image_is_refused():
    with pytest.raises(ValueError, match="limit"):
        segment(np.broadcast_to(np.uint8(0), (10**5, 10**5)), BOX)


def test_an_empty_guess_gives_an_empty_result():
    assert segment(IMAGE, probability=np.zeros(TRUTH.shape)).objects == []


def test_seeds_are_obeyed_even_everywhere():
    seeds = np.random.default_rng(0).choice([-1, 1, 2], TRUTH.shape)
    np.testing.assert_array_equal(segment(IMAGE, seeds=seeds).labels, seeds.clip(0))


def test_seeds_overrule_the_box_and_the_image():
    mask = segment(IMAGE, BOX, seeds_at(TRUTH.shape, {(2, 2): 1, (45, 60): -1})).mask
    assert mask[2, 2]
    assert not mask[45, 60]


def test_one_background_click_removes_a_look_alike():
    image = np.zeros((40, 60))
    image[10:30, 5:25] = image[10:30, 35:55] = 1
    result = segment(image, (5, 0, 35, 60), seeds_at(image.shape, {(20, 45): -1}))
    assert result.objects[0].polygon.bounds == (5, 10, 25, 30)


def test_each_seed_value_is_an_object():
    truth = np.zeros((80, 120), int)
    truth[20:60, 15:45], truth[20:60, 45:75], truth[30:70, 75:105] = 2, 5, 9
    image = truth * 25 + np.random.default_rng(0).normal(0, 4, truth.shape)
    seeds = seeds_at(truth.shape, {(40, 30): 2, (40, 60): 5, (50, 90): 9, (5, 5): -1})
    result = segment(image, seeds=seeds)
    assert [found.id for found in result.objects] == [2, 5, 9]
    assert (result.labels == truth).mean() > 0.995


def test_touching_objects_from_overlapping_boxes_share_no_pixel():
    left, right = (ellipse((80, 130), (40, col), (25, 25)) for col in (42, 88))
    result = segment(render(left | right), box=[(10, 12, 70, 73), (10, 57, 70, 118)])
    first, second = result.objects
    assert not (first.mask & second.mask).any()
    assert min(iou(first.mask, left), iou(second.mask, right)) > 0.95


def test_a_labelled_rough_mask_keeps_its_ids():
    left, right = (ellipse((80, 130), (40, col), (20, 20)) for col in (35, 95))
    rough = np.roll(3 * left + 70_000 * right, 3, axis=0)
    labels = segment(render(left | right), mask=rough).labels
    assert (labels == 3 * left + 70_000 * right).mean() > 0.995


@pytest.mark.parametrize("thickness", [1, 3])
def test_a_sphere_keeps_its_volume_in_thick_slices(thickness):
    sphere = ellipse((72, 72, 72), (36, 36, 36), (22, 22, 22))[::thickness]
    volume = sphere + np.random.default_rng(0).normal(0, 0.15, sphere.shape)
    box = (9 // thickness, 9, 9, 63 // thickness, 63, 63)
    result = segment(volume, box, spacing=(thickness, 1, 1))
    assert result.mask.sum() * thickness == pytest.approx(4 / 3 * np.pi * 22**3, rel=0.02)
    assert result.objects[0].polygon is None


def test_calls_are_repeatable_and_touch_nothing():
    photo, boxes = photographs.coffee(), [(10, 70, 395, 490), (10, 160, 250, 420)] * 3
    photo.flags.writeable = False
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    alone = [segment(photo, box).mask for box in boxes]
    with ThreadPoolExecutor(2) as pool:
        together = [result.mask for result in pool.map(lambda box: segment(photo, box), boxes)]
    np.testing.assert_array_equal(alone[0], alone[2])
    np.testing.assert_array_equal(alone, together)
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_objects_are_followed_as_they_move_grow_and_hide():
    truths = [
        ellipse((90, 160), (25, 30 + 4 * time), (12 + time / 2, 15))
        + 2 * ellipse((90, 160), (68, 130 - 4 * time), (12, 14))
        for time in range(10)
    ]
    frames = [render(truth > 0, seed=time) for time, truth in enumerate(truths)]
    frames.insert(5, np.zeros_like(frames[0]))
    results = list(follow(iter(frames), box=[(8, 10, 42, 50), (52, 110, 85, 150)]))
    assert results.pop(5).objects == []
    for result, truth in zip(results, truths, strict=True):
        assert min(iou(result.labels == k, truth == k) for k in (1, 2)) > 0.95


def test_frames_of_another_size_are_refused():
    with pytest.raises(ValueError, match="frame 1"):
        list(follow([IMAGE, IMAGE[1:]], box=BOX))


def test_a_ball_is_followed_from_a_small_slice_through_its_widest():
    ball = ellipse((50, 70, 70), (25, 35, 35), (24, 24, 24))[4:47]
    results = follow((render(plane) for plane in ball), box=(18, 18, 52, 52))
    assert iou([result.mask for result in results], ball) > 0.97
