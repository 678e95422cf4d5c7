"""What `ShapePrior.fit` learns, and the training sets it accepts."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from shapecut import ShapePrior, cross_validate, segment
from shapecut.metrics import dice, iou
from shapecut.samples import creatures

MASKS = creatures.training_set("fish", 8)[1]


@pytest.fixture
def score(box_of):
    def mean_iou(prior, images, truths):
        pairs = zip(images, truths, strict=True)
        return np.mean(
            [iou(segment(im, box=box_of(truth), prior=prior).mask, truth) for im, truth in pairs]
        )

    return mean_iou


def picture_of(truth, seed=0):
    return (truth > 0) + np.random.default_rng(seed).normal(0, 0.3, truth.shape)


def as_jpeg(mask):
    file = io.BytesIO()
    Image.fromarray(mask * np.uint8(255)).save(file, "JPEG", quality=60)
    return np.array(Image.open(file))


@pytest.mark.parametrize(
    "masks",
    [
        MASKS[:1],
        MASKS[:1] * 5,
        [mask.astype(np.uint8) * (1, 255)[at % 2] for at, mask in enumerate(MASKS)],
        [as_jpeg(mask) for mask in MASKS],
        [mask[..., None] * np.uint8([200, 30, 30]) for mask in MASKS],
        [np.kron(mask, np.ones((at + 1, at + 1))) for at, mask in enumerate(MASKS[:4])],
        np.array(MASKS),
    ],
    ids=["one", "identical", "1 and 255", "jpeg", "rgb", "sizes", "stack"],
)
def test_masks_as_people_have_them(masks, new_fish, score):
    prior = ShapePrior.fit(masks)
    assert prior.labels == (1,)
    assert score(prior, *zip(*new_fish, strict=True)) > 0.87


def test_one_image_is_enough_to_need_no_prompt(new_fish):
    images, masks = creatures.training_set("fish", 1)
    prior = ShapePrior.fit(masks, images)
    assert np.isnan(prior.held_out_iou)
    assert (
        np.mean([iou(segment(image, prior=prior).mask, truth) for image, truth in new_fish]) > 0.85
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"masks": []}, "at least one"),
        ({"masks": [np.zeros((9, 9))], "names": ["a.png"]}, "empty, a.png"),
        ({"masks": MASKS[0]}, r"single mask as \[mask\]"),
        ({"masks": [MASKS[0], np.ones((9, 9, 9))]}, r"masks\[1\] is 3-D"),
        ({"masks": [-1 * MASKS[0]]}, "from 0 up"),
        ({"masks": MASKS, "images": MASKS[:2]}, "images must have one entry"),
        ({"masks": MASKS[:1], "images": [np.ones((9, 9))]}, r"masks\[0\] has shape"),
        ({"masks": [np.arange(80).repeat(80).reshape(80, 80)]}, "instances=True"),
        ({"masks": MASKS, "spacing": (1, 0)}, "spacing"),
        ({"masks": MASKS, "rotation": -1}, "rotation"),
        ({"masks": MASKS, "scale": 0.5}, "scale"),
    ],
)
def test_unusable_training_sets_name_the_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        ShapePrior.fit(**arguments)


def test_empty_and_odd_masks_are_flagged():
    odd = creatures.training_set("man", 1)[1]
    assert ShapePrior.fit([*MASKS[:3], MASKS[0] & False, *MASKS[3:], *odd]).outliers == (3, 9)
    assert ShapePrior.fit(MASKS).outliers == ()


def test_fitting_is_repeatable_and_touches_nothing():
    state, masks = np.random.get_state()[1].copy(), [mask.copy() for mask in MASKS]  # noqa: NPY002
    np.testing.assert_array_equal(
        ShapePrior.fit(masks).mean_shape, ShapePrior.fit(masks).mean_shape
    )
    np.testing.assert_array_equal(masks, MASKS)
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_rotation_is_learned_from_the_masks_or_widened(shape_prior, score):
    turned = creatures.training_set("fish", 6, seed=5, rotation=180, scale=1.5)
    learned = ShapePrior.fit(creatures.training_set("fish", 14, rotation=180, scale=1.5)[1])
    slight = ShapePrior.fit(creatures.training_set("fish", 14, rotation=30)[1])
    assert (shape_prior.rotation, learned.rotation) == (0, 180)
    assert 20 <= slight.rotation <= 60
    assert score(learned, *turned) > 0.88
    assert score(ShapePrior.fit(MASKS, rotation=180), *turned) > 0.88
    assert score(shape_prior, *turned) < 0.8


def test_mirroring_is_learned_from_the_masks_or_widened(shape_prior, new_fish, score):
    mixed = [mask[:, :: (-1) ** at] for at, mask in enumerate(MASKS)]
    flipped = [[array[:, ::-1] for array in arrays] for arrays in zip(*new_fish, strict=True)]
    assert not shape_prior.mirror
    assert not ShapePrior.fit(mixed, mirror=False).mirror
    for prior in (ShapePrior.fit(mixed), ShapePrior.fit(MASKS, mirror=True)):
        assert prior.mirror
        assert score(prior, *flipped) > 0.9


@pytest.mark.parametrize("ndim", [2, 3])
def test_mirroring_keeps_left_and_right(box_of, ndim):
    *others, col = np.indices((40, 50, 70)[-ndim:])
    depth = sum(((along - 20) / 13) ** 2 for along in others)
    labels = 1 * (depth + ((col - 20) / 12) ** 2 < 1) + 2 * (
        1.3 * depth + ((col - 50) / 9) ** 2 < 1
    )
    mirrored = np.array([0, 2, 1])[labels[..., ::-1]]
    prior = ShapePrior.fit([labels], mirror=True)
    for truth in (labels, mirrored):
        found = segment(picture_of(truth), box=box_of(truth), prior=prior).labels
        assert min(dice(found == 1, truth == 1), dice(found == 2, truth == 2)) > 0.9


def test_mirroring_takes_a_head_label_along(box_of):
    labels = MASKS[0] * np.where(np.arange(160) < np.nonzero(MASKS[0])[1].mean() - 15, 3, 7)
    truth = labels[:, ::-1]
    result = segment(
        picture_of(truth), box=box_of(truth), prior=ShapePrior.fit([labels], mirror=True)
    )
    assert [found.label for found in result.objects] == [3, 7]
    assert min(dice(found.mask, truth == found.label) for found in result.objects) > 0.85


def test_one_prior_holds_several_classes(score):
    prior = ShapePrior.fit(
        [m for kind in creatures.KINDS for m in creatures.training_set(kind, 8)[1]]
    )
    for kind in creatures.KINDS:
        assert score(prior, *creatures.training_set(kind, 2, seed=7)) > 0.88


def test_holes_and_separate_parts_are_kept(score):
    rows, cols = np.indices((80, 120))
    radius = np.hypot(rows - 40, cols - 40)
    masks = [
        (np.abs(radius - 22) < width) | (np.hypot(rows - 40, cols - 90) < 10) for width in (6, 7, 8)
    ]
    assert score(ShapePrior.fit(masks[::2]), [picture_of(masks[1])], masks[1:2]) > 0.9


def test_instances_are_separate_examples(new_fish, score):
    prior = ShapePrior.fit(
        [np.hstack([mask * at for at, mask in enumerate(MASKS, 1)])], instances=True
    )
    assert (prior.count, prior.labels) == (8, (1,))
    assert score(prior, *zip(*new_fish, strict=True)) > 0.9


def test_a_sphere_in_thick_slices_keeps_its_volume(box_of):
    sphere = np.linalg.norm(np.indices((48, 48, 48)) - 23.5, axis=0) < 16
    prior, image = ShapePrior.fit([sphere]), ndimage.gaussian_filter(picture_of(sphere), 0.7)
    fine = segment(image, box=box_of(sphere), prior=prior)
    thick = segment(image[1::3], box=box_of(sphere[1::3]), prior=prior, spacing=(3, 1, 1))
    assert 3 * thick.mask.sum() == pytest.approx(fine.mask.sum(), rel=0.05)
    assert iou(fine.mask, sphere) > 0.9


def test_labelled_volumes_are_found_in_thick_slices_and_off_centre():
    volumes, labels = creatures.volume_set(7)
    prior = ShapePrior.fit(labels[:6], volumes[:6])
    volume, truth, room = volumes[6], labels[6], ((50, 8), (5, 40), (10, 45))
    large = np.random.default_rng(0).normal(80, 9, np.pad(truth, room).shape)
    large[50:82, 5:53, 10:42] = volume
    cases = [
        (volume, truth, None),
        (volume[:, ::3], truth[:, ::3], (1, 3, 1)),
        (large, np.pad(truth, room), None),
    ]
    for image, expected, spacing in cases:
        found = segment(image, prior=prior, spacing=spacing).labels
        assert min(dice(found == label, expected == label) for label in (1, 2)) > 0.85


def test_the_plot_shows_the_mean_and_modes(shape_prior):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    assert len(shape_prior.plot(modes=2).axes) == 10
    assert [axes.get_title() for axes in ShapePrior.fit(MASKS[:1]).plot().axes] == ["mean"]
    pyplot.close("all")
    rows, cols = np.ptp(np.nonzero(shape_prior.mean_shape > 0.5), axis=1)
    assert 1.5 < cols / rows < 2.3


def test_cross_validation_keeps_groups_together():
    images, masks = creatures.training_set("fish", 7)
    groups, calls = list("aabbbcd"), []
    validation = cross_validate(
        masks,
        images,
        groups=groups,
        folds=3,
        appearance=False,
        progress=lambda *at: calls.append(at),
    )
    assert [case["fold"] for case in validation.scores] == [1, 1, 0, 0, 0, 2, 2]
    assert validation.mean["iou"] > 0.9
    assert calls[-1] == (7, 7)
    with pytest.raises(ValueError, match="2 groups"):
        cross_validate(masks, images, groups="a" * 7)


def test_cross_validation_never_trains_on_the_group_it_scores():
    fish, men = creatures.training_set("fish", 3), creatures.training_set("man", 3)
    masks, images = fish[1] + men[1], fish[0] + men[0]
    mixed = cross_validate(masks, images, folds=3, appearance=False)
    apart = cross_validate(masks, images, groups="aaabbb", appearance=False)
    assert apart.mean["iou"] < mixed.mean["iou"] - 0.1
