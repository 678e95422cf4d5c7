"""The experiments of Malcolm, Rathi and Tannenbaum (2007), on generated scenes."""

import numpy as np
import pytest

from shapecut.classic import kernel_pca_cut
from shapecut.metrics import iou
from shapecut.samples import creatures

EXPERIMENTS = creatures.experiments()


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_shape_succeeds_within_four_rounds_where_both_baselines_fail(name):
    scene, masks = EXPERIMENTS[name]
    single = kernel_pca_cut(scene.image, scene.start, None, mu=0, rounds=1)
    iterated = kernel_pca_cut(scene.image, scene.start, None, mu=0, rounds=10)
    result = kernel_pca_cut(scene.image, scene.start, masks, rounds=10)
    assert scene.image.shape == (120, 160)
    assert max(iou(single.mask, scene.truth), iou(iterated.mask, scene.truth)) < 0.85
    assert iou(result.mask, scene.truth) > 0.92
    assert result.converged
    assert len(result.rounds) <= 4


def test_thin_fins_are_kept_only_with_shape():
    scene, masks = EXPERIMENTS["fins"]
    fins = scene.truth & (np.abs(np.arange(120) - 60) > 14)[:, None] & (np.arange(160) < 100)
    assert kernel_pca_cut(scene.image, scene.start, None, mu=0, rounds=1).mask[fins].mean() < 0.1
    assert kernel_pca_cut(scene.image, scene.start, masks).mask[fins].mean() > 0.5


def test_one_training_mask_of_another_size_is_enough():
    scene, _ = EXPERIMENTS["leak"]
    result = kernel_pca_cut(scene.image, scene.start, [np.pad(scene.truth, (3, 40))])
    assert iou(result.mask, scene.truth) > 0.95


@pytest.mark.parametrize(
    "options", [{"mu": 1}, {"lam": 0}, {"lam": 1}, {"sigma": 1e-30}, {"sigma": 1e30}]
)
def test_extreme_parameters_give_finite_results(options):
    scene, masks = EXPERIMENTS["leak"]
    assert 0 <= kernel_pca_cut(scene.image, scene.start, masks, **options).confidence <= 1


@pytest.mark.parametrize(
    "options", [{"mu": 1.1}, {"lam": -1}, {"mu": np.nan}, {"sigma": 0}, {"rounds": 0}]
)
def test_parameters_out_of_range_are_named(options):
    scene, masks = EXPERIMENTS["leak"]
    with pytest.raises(ValueError, match=next(iter(options))):
        kernel_pca_cut(scene.image, scene.start, masks, **options)


def test_unusable_masks_are_named():
    scene, masks = EXPERIMENTS["leak"]
    with pytest.raises(ValueError, match="initial_mask"):
        kernel_pca_cut(scene.image, scene.start & False, masks)
    with pytest.raises(ValueError, match=r"training_masks\[1\]"):
        kernel_pca_cut(scene.image, scene.start, [masks[0], masks[1] & False])
    with pytest.raises(ValueError, match="training_masks must be given"):
        kernel_pca_cut(scene.image, scene.start, None)


def test_a_constant_image_holds_nothing():
    scene, masks = EXPERIMENTS["leak"]
    assert not kernel_pca_cut(np.zeros((120, 160)), scene.start, masks).objects
