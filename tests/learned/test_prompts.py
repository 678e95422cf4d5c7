"""Segmenting with a learned prior, from each kind of prompt and from none."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage

from shapecut import segment
from shapecut.metrics import iou
from shapecut.samples import creatures


def test_a_box_gives_the_object(prior, new_fish, box_of):
    for image, truth in new_fish:
        result = segment(image, box=box_of(truth), prior=prior)
        assert iou(result.mask, truth) > 0.9
        assert result.converged
        assert result.confidence > 0.6
        assert result.rounds[-1].prior.shape[1:] == result.rounds[-1].labels.shape


@pytest.mark.parametrize("margin", [0, 0.25])
def test_exact_and_loose_boxes_work(prior, new_fish, box_of, margin):
    scores = [
        iou(segment(im, box=box_of(truth, margin), prior=prior).mask, truth)
        for im, truth in new_fish
    ]
    assert np.mean(scores) > 0.88


def test_an_occluded_part_is_filled_in(prior, box_of):
    image, truth, _ = creatures.shark(occluded=True)
    mask = segment(image, box=box_of(truth), prior=prior).mask
    assert mask[:, 68:82][truth[:, 68:82]].mean() > 0.7
    assert iou(mask, truth) > 0.85


def test_one_click_gives_the_object(prior, new_fish):
    for image, truth in new_fish:
        seeds = np.zeros(truth.shape, int)
        seeds.flat[ndimage.distance_transform_edt(truth).argmax()] = 1
        assert iou(segment(image, seeds=seeds, prior=prior).mask, truth) > 0.85


@pytest.mark.parametrize("kind", ["mask", "probability"])
def test_a_rough_guess_comes_out_better(prior, new_fish, kind):
    for image, truth in new_fish:
        soft = ndimage.gaussian_filter(np.roll(truth, 2, axis=0).astype(float), 3)
        soft[:4, :4] = 1  # A stray speck.
        result = segment(
            image, prior=prior, **{kind: soft if kind == "probability" else soft > 0.5}
        )
        assert iou(result.mask, truth) > iou(soft > 0.5, truth) + 0.08


def test_a_click_corrects_more_than_its_pixel(prior, new_fish, box_of):
    image, truth = new_fish[0]
    row, col = np.unravel_index(ndimage.distance_transform_edt(truth).argmax(), truth.shape)
    seeds = np.zeros(truth.shape, int)
    seeds[row, col] = -1
    before = segment(image, box=box_of(truth), prior=prior).mask
    after = segment(image, box=box_of(truth), seeds=seeds, prior=prior).mask
    assert not after[row, col]
    assert (before & ~after).sum() > 50


def test_with_images_no_prompt_is_needed(full_prior, new_fish):
    for image, truth in new_fish:
        assert iou(segment(image, prior=full_prior).mask, truth) > 0.9


def test_no_prompt_works_at_another_resolution(full_prior, new_fish):
    image, truth = (np.kron(array, np.ones((5, 5), array.dtype)) for array in new_fish[0])
    assert iou(segment(image, prior=full_prior).mask, truth) > 0.88


def test_an_image_without_the_object_gives_nothing(full_prior):
    noise = np.random.default_rng(0).normal(size=(120, 160))
    others = [
        noise,
        ndimage.gaussian_filter(noise, 3),
        np.ones((120, 160)),
        creatures.training_set("man", 1)[0][0],
    ]
    assert [len(segment(image, prior=full_prior).objects) for image in others] == [0] * 4


def test_without_images_a_prompt_is_needed(shape_prior, new_fish):
    with pytest.raises(ValueError, match="box"):
        segment(new_fish[0][0], prior=shape_prior)


def test_confidence_is_low_for_another_kind_of_object(prior, box_of):
    for kind in ("octopus", "man"):
        (image,), (truth,) = creatures.training_set(kind, 1)
        assert segment(image, box=box_of(truth), prior=prior).confidence < 0.4


def test_dtype_range_and_grey_as_rgb_change_nothing(prior, new_fish, box_of):
    image, truth = new_fish[0]
    expected = segment(image, box=box_of(truth), prior=prior).mask
    for same in (image * np.uint16(16), image / 255, image * 8.0 - 1000, np.dstack([image] * 3)):
        np.testing.assert_array_equal(segment(same, box=box_of(truth), prior=prior).mask, expected)


def test_a_nan_and_a_hot_pixel_are_harmless(prior, new_fish, box_of):
    image, truth = new_fish[0]
    spoiled = image.astype(float)
    spoiled[60, 80], spoiled[55, 70] = np.nan, 60000
    masks = [segment(one, box=box_of(truth), prior=prior).mask for one in (image, spoiled)]
    assert iou(*masks) > 0.98


@pytest.mark.parametrize("shape", [(1, 1), (2, 50), (40, 40)])
def test_constant_and_tiny_images_hold_nothing(prior, shape):
    assert not segment(np.ones(shape), box=(0, 0, *shape), prior=prior).objects


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 2), (2, 50), (300, 3)])
def test_slivers_do_not_crash(prior, shape):
    image = np.random.default_rng(0).random(shape)
    seeds = np.zeros(shape, int)
    seeds[0, 0] = 1
    for prompt in ({"box": (0, 0, *shape)}, {"seeds": seeds}, {"mask": seeds}):
        assert 0 <= segment(image, prior=prior, **prompt).confidence <= 1


def test_every_pixel_seeded_gives_the_seeds_back(prior, new_fish):
    seeds = np.where(new_fish[1][1], 1, -1)
    np.testing.assert_array_equal(segment(new_fish[0][0], seeds=seeds, prior=prior).mask, seeds > 0)


def test_threads_and_earlier_calls_change_nothing(prior, new_fish, box_of):
    def run(case):
        result = segment(case[0], box=box_of(case[1]), prior=prior)
        return result.mask.tobytes(), result.confidence

    alone = [run(case) for case in new_fish]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, new_fish[::-1] * 2)) == alone[::-1] * 2
