import numpy as np
import pytest
import shapely
from scipy.spatial.distance import cdist
from skimage.segmentation import find_boundaries

from shapecut import metrics


def square(start, stop, size=100):
    mask = np.zeros((size, size), bool)
    mask[start:stop, start:stop] = True
    return mask


def test_nested_squares():
    scores = metrics.score(square(22, 78), square(20, 80))
    assert scores["iou"] == pytest.approx(56**2 / 60**2)
    assert scores["dice"] == pytest.approx(2 * 56**2 / (56**2 + 60**2))
    assert scores["boundary_iou"] == 0  # The rims are two pixels wide and just miss each other.
    assert scores["polis"] == pytest.approx((2 + 8**0.5) / 2)


def test_boundary_iou_of_rims_that_half_overlap():
    expected = (58**2 - 56**2) / (60**2 - 54**2)
    assert metrics.boundary_iou(square(21, 79), square(20, 80)) == pytest.approx(expected)


def test_hd95_equals_brute_force_with_spacing():
    grid = np.indices((20, 30, 30)).T
    masks = [(np.linalg.norm(grid - c, axis=-1) < r).T for c, r in [((9, 14, 14), 7), (11, 5)]]
    surfaces = [np.argwhere(find_boundaries(mask, mode="inner")) * (3, 1, 1) for mask in masks]
    distances = cdist(*surfaces)
    expected = max(np.percentile(distances.min(axis), 95) for axis in (0, 1))
    assert metrics.hd95(*masks, spacing=(3, 1, 1)) == pytest.approx(expected)


def test_polis_of_a_shifted_box():
    assert metrics.polis(shapely.box(0, 0, 10, 10), shapely.box(1, 0, 11, 10)) == 0.5


def test_empty_masks():
    empty = square(0, 0)
    assert metrics.score(empty, empty) == {
        "iou": 1,
        "dice": 1,
        "boundary_iou": 1,
        "hd95": 0,
        "polis": 0,
    }
    assert metrics.score(empty, square(5, 9))["hd95"] == np.inf


def test_each_label_is_scored():
    truth = square(10, 30) + 2 * square(50, 70)
    scores = metrics.score(square(10, 30) + 1 * square(50, 70), truth)
    assert (scores["dice"], scores["dice_1"], scores["dice_2"]) == pytest.approx((1, 2 / 3, 0))
