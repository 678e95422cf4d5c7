"""The matrix-free parts against dense matrices, and the preset's handling of its inputs."""

import numpy as np
import pytest
import scipy.linalg
from scipy import ndimage

import shapecut
from shapecut.classic import opposing_metrics
from shapecut.metrics import iou
from shapecut.opposing.metric import Metric, largest_steps
from shapecut.opposing.ratio import OpposingRatio
from shapecut.opposing.separable import SeparableRoot, border_faces
from shapecut.opposing.stencil import crofton_stencil, l1_stencil
from shapecut.samples import rectilinear as scenes


def dense_laplacian(shape, stencil, factors):
    index = np.arange(np.prod(shape)).reshape(shape)
    matrix = np.zeros((index.size, index.size))
    for factor, (offset, weight) in zip(factors, stencil.items(), strict=True):
        for here in np.ndindex(shape):
            there = np.add(here, offset)
            if (there >= 0).all() and (there < shape).all():
                matrix[index[here], index[*there]] -= weight * factor[here]
    matrix += matrix.T
    return matrix - np.diag(matrix.sum(axis=1))


@pytest.fixture(params=[(14, 11), (9, 16), (2, 19), (1, 12), (5, 7, 6), (6, 4, 8)], ids=str)
def problem(request):
    shape, gamma = request.param, 0.05
    stencil = crofton_stencil(len(shape), 3)
    factors = np.exp(2 * np.random.default_rng(0).random((len(stencil), *shape), np.float32))
    l1 = dense_laplacian(shape, l1_stencil(len(shape)), np.ones((len(shape), *shape)))
    l1 += gamma * np.diag(2 * len(shape) - l1.diagonal())
    dense = l1, dense_laplacian(shape, stencil, factors)
    return OpposingRatio(shape, gamma), Metric(shape, stencil, factors), dense


@pytest.mark.parametrize("count", [1, 4])
def test_eigenpairs_match_a_dense_solver(problem, count):
    objective, metric, (l1, l2) = problem
    values, vectors = objective.eigenvectors(metric, count, tolerance=1e-4, max_steps=128)
    expected = 1 / scipy.linalg.eigvalsh(l2, l1)[::-1][:count]
    np.testing.assert_allclose(values, expected, rtol=1e-5)
    np.testing.assert_allclose([x @ l1 @ x / (x @ l2 @ x) for x in vectors], expected, rtol=1e-5)


@pytest.mark.parametrize("shape", [(320, 300), (301, 330), (2, 303, 300)], ids=str)
@pytest.mark.parametrize("gamma", [0.5, 50])
def test_long_axes_are_solved_as_exactly_as_short_ones(shape, gamma):
    root, l1 = SeparableRoot(shape, gamma), Metric(shape, l1_stencil(len(shape)))
    right = np.random.default_rng(2).standard_normal(np.prod(shape), np.float32)
    solved = root.solve(root.solve_transposed(right))
    again = l1.laplacian(solved) + gamma * border_faces(shape).ravel() * solved
    np.testing.assert_allclose(again, right, atol=1e-3)


def test_sweeps_match_every_threshold_tried_in_turn(problem):
    objective, metric, (l1, l2) = problem
    vector = np.random.default_rng(1).random(len(l1), np.float32)
    for sweep in objective.sweeps(metric, vector):
        masks = [sweep.region(k, objective.shape).ravel() * 1.0 for k in range(len(l1) - 1)]
        np.testing.assert_allclose(sweep.ratios, [x @ l1 @ x / (x @ l2 @ x) for x in masks], 1e-4)


def test_an_edge_takes_the_largest_step_on_its_line():
    ramp = np.broadcast_to(np.float32([0, 1, 4, 6, 6]), (1, 3, 5))
    steps = largest_steps(ramp, np.ones((3, 5), bool), {(1, 3): 1, (1, -2): 1, (1, 0): 1})
    assert steps[:, 0].tolist() == [[3, 3, 0, 0, 0], [0, 0, 3, 3, 2], [0] * 5]


def test_colour_edges_count_where_brightness_is_flat():
    truth = scenes.four_shapes().masks[0]
    image = np.where(truth[..., None], [200, 50, 100], [50, 200, 100])
    assert iou(opposing_metrics(image)[0].mask, truth) == 1


def test_a_feature_image_finds_a_textured_square():
    (truth,) = scenes.kanizsa().masks
    image = np.random.default_rng(0).choice([-1, 1], truth.shape) * np.where(truth, 3.0, 2.0)
    assert iou(opposing_metrics(image, features=np.abs(image))[0].mask, truth) > 0.98


def test_dtype_nan_hot_pixels_and_repetition_change_nothing():
    image = scenes.four_shapes().image
    expected = opposing_metrics(image)[0]
    holed, hot = image / 255, image.astype(np.uint16) * 16
    holed[50, 50], hot[55, 45] = np.nan, 65535
    for variant in (holed, hot, np.dstack([image] * 3), image - 1000.0):
        np.testing.assert_array_equal(opposing_metrics(variant)[0].mask, expected.mask)
    np.testing.assert_array_equal(opposing_metrics(image)[0].eigenvector, expected.eigenvector)
    assert expected.eigenvalue <= expected.ratio
    np.testing.assert_array_equal(shapecut.Result.of([expected], image).mask, expected.mask)


@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (50, 50), (20, 20, 20)])
def test_a_constant_image_has_no_object(shape):
    assert opposing_metrics(np.full(shape, 7)) == []


@pytest.mark.parametrize("shape", [(1, 2), (2, 2), (2, 5000), (30, 1)])
def test_tiny_and_thin_images_give_finite_results(shape):
    for found in opposing_metrics(np.random.default_rng(0).random(shape), 2):
        assert np.isfinite(found.ratio) and np.isfinite(found.eigenvector).all()


@pytest.mark.parametrize(
    "settings", [{"beta": 0}, {"beta": 20}, {"gamma": 1e-4}, {"gamma": 1e4}, {"decay": 0}], ids=str
)
def test_extreme_settings_give_finite_results(settings):
    image = ndimage.gaussian_filter(scenes.four_shapes().image, 1)
    found = opposing_metrics(image, 2, **settings)
    assert len(found) == 2
    assert all(0 < segment.eigenvalue <= segment.ratio < np.inf for segment in found)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_objects", 0),
        ("beta", 1e6),
        ("beta", np.nan),
        ("gamma", 0),
        ("radius", 2.5),
        ("decay", 1),
        ("angles", ()),
        ("features", np.zeros((3, 3))),
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        opposing_metrics(scenes.four_shapes().image, **{name: value})


def test_a_huge_image_is_refused_with_the_way_round():
    with pytest.raises(ValueError, match=r"limit.*find_rectilinear"):
        opposing_metrics(np.broadcast_to(np.uint8(0), (20000, 20000)))
