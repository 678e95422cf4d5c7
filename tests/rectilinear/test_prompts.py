"""`segment(prior="rectilinear")` from every kind of prompt, and on awkward pictures."""

import csv
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
import shapely
from PIL import Image
from scipy import ndimage

import shapecut
from shapecut.metrics import iou
from shapecut.samples.rectilinear import kanizsa, noisy_shape
from shapecut.samples.town import town

segment = partial(shapecut.segment, prior="rectilinear")
SCENE = noisy_shape("L", 33)
IMAGE, (TRUTH,) = SCENE.image, SCENE.masks


def box_of(mask, margin=0.08):
    low, high = np.argwhere(mask).min(axis=0), np.argwhere(mask).max(axis=0) + 1
    pad = np.rint(margin * (high - low)).astype(int)
    return (*(low - pad).clip(0), *(high + pad))


def click(mask):
    seeds = np.zeros(mask.shape, int)
    seeds.flat[ndimage.distance_transform_edt(mask).argmax()] = 1
    return seeds


def scribbles(mask):
    seeds = np.zeros(mask.shape, int)
    row = int(ndimage.center_of_mass(mask)[0])
    seeds[row] = ndimage.binary_erosion(mask, iterations=6)[row]
    seeds[3] = -1
    return seeds


def rounded(mask):
    return np.roll(ndimage.gaussian_filter(mask * 1.0, np.sqrt(mask.sum()) / 10), 2, axis=0)


PROMPTS = {
    "box": {"box": box_of(TRUTH)},
    "exact box": {"box": box_of(TRUTH, 0)},
    "loose box": {"box": box_of(TRUTH, 0.3)},
    "whole image": {"box": (0, 0, *TRUTH.shape)},
    "click": {"seeds": click(TRUTH)},
    "scribbles": {"seeds": scribbles(TRUTH)},
    "mask": {"mask": rounded(TRUTH) > 0.5},
    "probability": {"probability": rounded(TRUTH)},
    "faint probability in a box": {"box": box_of(TRUTH), "probability": 0.4 * rounded(TRUTH)},
    "all": {"box": box_of(TRUTH), "seeds": click(TRUTH), "mask": rounded(TRUTH) > 0.5},
}


@pytest.mark.parametrize("name", PROMPTS)
def test_every_prompt_finds_the_shape(name):
    result = segment(IMAGE, **PROMPTS[name])
    assert iou(result.mask, TRUTH) > 0.97
    assert result.confidence > 0.7


@pytest.mark.parametrize("at", [(40, 50), (22, 32), (58, 68)])
def test_one_seed_anywhere_in_a_plain_square_gives_the_square(at):
    image, seeds = np.zeros((90, 130)), np.zeros((90, 130), int)
    image[20:60, 30:70], seeds[at] = 1, 1
    assert np.array_equal(segment(image, seeds=seeds).mask, image > 0)


def test_a_small_shape_off_centre_in_a_box_that_is_the_whole_image():
    image = np.random.default_rng(0).normal(0, 0.05, (120, 160))
    image[15:45, 100:145] += 1
    assert iou(segment(image, box=(0, 0, 120, 160)).mask, image > 0.5) > 0.97


@pytest.mark.parametrize("kind", ["box", "click"])
def test_the_kanizsa_square_is_completed(kind):
    scene = kanizsa()
    (truth,) = scene.masks
    prompt = {"box": box_of(truth)} if kind == "box" else {"seeds": click(truth)}
    assert iou(segment(scene.image, **prompt).mask, truth) > 0.95


def test_boxes_outline_a_town_without_overlap():
    image, labels, _ = town((256, 320))
    truths = [labels == k for k in range(1, labels.max() + 1)]
    result = segment(image, box=[box_of(truth) for truth in truths])
    scores = [iou(found.mask, truth) for found, truth in zip(result.objects, truths, strict=True)]
    assert np.mean(scores) > 0.95
    assert np.sum([found.mask for found in result.objects], axis=0).max() == 1


def test_a_stroke_adds_or_removes_a_whole_wing():
    image = np.random.default_rng(0).normal(0, 0.03, (100, 130))
    image[20:80, 20:80] += 1
    image[35:65, 80:110] += 0.55
    for sign in (1, -1):
        seeds = np.zeros(image.shape, int)
        seeds[50, 50], seeds[50, 90:100] = 1, sign
        found = segment(image, box=(14, 14, 86, 116), seeds=seeds)
        assert iou(found.mask, image > (0.3 if sign > 0 else 0.8)) > 0.97


def test_seeds_against_the_picture_are_obeyed_by_mask_and_polygon():
    seeds = -click(TRUTH)
    row, col = np.argwhere(ndimage.distance_transform_edt(~TRUTH) == 4)[0]
    seeds[row, col] = 1
    (found,) = segment(IMAGE, box=box_of(TRUTH, 0.15), seeds=seeds).objects
    rows, cols = np.nonzero(seeds)
    wanted = seeds[rows, cols] > 0
    assert np.array_equal(found.mask[rows, cols], wanted)
    assert np.array_equal(shapely.contains_xy(found.polygon, cols + 0.5, rows + 0.5), wanted)


def test_every_pixel_seeded_comes_back():
    assert np.array_equal(segment(IMAGE, seeds=np.where(TRUTH, 1, -1)).mask, TRUTH)


@pytest.mark.parametrize("shape", [(1, 1), (2, 30), (50, 60)])
def test_nothing_is_invented_on_a_constant_image(shape):
    image, seeds = np.full(shape, 7), np.zeros(shape, int)
    seeds[0, 0] = 1
    assert not segment(image, box=(0, 0, *shape)).objects
    assert np.array_equal(segment(image, seeds=seeds).mask, seeds > 0)


@pytest.mark.parametrize("shape", [(1, 9), (2, 30), (3, 3), (5, 400)])
def test_slivers_of_noise_give_finite_results(shape):
    image = np.random.default_rng(0).random(shape)
    for prompt in ({"box": (0, 0, *shape)}, {"mask": image > 0.5}, {"seeds": click(image > 0.5)}):
        assert 0 <= segment(image, **prompt).confidence <= 1


def test_a_thin_wall_in_a_rough_mask_survives():
    truth = np.zeros((400, 400), bool)
    truth[40:360, 40:360], truth[48:352, 48:352] = True, False
    image = truth + np.random.default_rng(0).normal(0, 0.1, truth.shape)
    assert iou(segment(image, mask=np.roll(truth, 1, axis=0)).mask, truth) > 0.95


@pytest.mark.parametrize("kind", ["T", "U", "courtyard"])
def test_a_crisp_picture_overrules_a_poor_mask(kind):
    scene = noisy_shape(kind, 20)
    (truth,) = scene.masks
    poor = rounded(truth) > 0.65
    assert iou(poor, truth) < 0.8
    assert iou(segment(scene.image, mask=poor).mask, truth) > 0.98


def test_confidence_is_low_on_noise():
    noise = np.random.default_rng(0).random((100, 100))
    assert segment(noise, box=(20, 20, 80, 80)).confidence < 0.2


def test_dtype_range_and_grey_as_rgb_change_nothing():
    expected = segment(IMAGE, **PROMPTS["box"]).mask
    for image in (IMAGE.astype(np.uint16) * 16, IMAGE / 255 - 1000, np.dstack([IMAGE] * 3)):
        assert np.array_equal(segment(image, **PROMPTS["box"]).mask, expected)


@pytest.mark.parametrize("name", ["box", "whole image", "click", "mask"])
def test_nodata_and_hot_pixels_carry_no_evidence(name):
    image = IMAGE.astype(float)
    image[:12], image[:, -15:], image[100, 120] = np.nan, np.nan, np.nan
    image[90, 100] = image[60, 150] = 65535
    assert iou(segment(image, **PROMPTS[name]).mask, TRUTH) > 0.97


def test_calls_repeat_bit_for_bit_in_threads():
    def polygon(name):
        return segment(IMAGE, **PROMPTS[name]).objects[0].polygon.wkb

    names = ["box", "click", "mask"] * 3
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(polygon, names)) == [polygon(name) for name in names[:3]] * 3


@pytest.mark.parametrize("kind", ["box", "click", "mask"])
@pytest.mark.parametrize("thickness", [1, 3])
def test_an_l_shaped_block_in_a_noisy_volume(kind, thickness):
    truth = np.zeros((60, 64, 70), bool)
    truth[12:48, 15:50, 20:58], truth[:, 32:, 40:] = True, False
    truth = truth[::thickness]
    image = truth + np.random.default_rng(0).normal(0, 0.3, truth.shape)
    prompt = {
        "box": {"box": box_of(truth, 0.1)},
        "click": {"seeds": click(truth)},
        "mask": {"mask": ndimage.gaussian_filter(truth * 1.0, (4 / thickness, 4, 4)) > 0.5},
    }
    assert iou(segment(image, spacing=(thickness, 1, 1), **prompt[kind]).mask, truth) > 0.95


def test_buildings_from_their_boxes(data):
    folder = data / "buildings"
    with (folder / "cases.csv").open(newline="") as table:
        cases = list(csv.DictReader(table))
    scores = []
    for case in cases:
        image, truth = (np.array(Image.open(folder / case[key])) for key in ("image", "mask"))
        scores.append(iou(segment(image, box=list(map(int, case["box"].split()))).mask, truth))
    assert np.mean(scores) >= 0.87
