"""The numerical parts, each against an independent reference."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from shapecut.learned import detector, fields, kernel_pca, network, pose


def test_preimage_follows_the_papers_equations():
    rng = np.random.default_rng(0)
    shapes, query = rng.random((9, 40)).round(), rng.random((1, 40)).round()
    among, to_query = cdist(shapes, shapes, "sqeuclidean"), cdist(query, shapes, "sqeuclidean")[0]
    variance = among[~np.eye(9, dtype=bool)].mean()
    gram, column = np.exp(-among / (2 * variance)), np.exp(-to_query / (2 * variance))
    centring = np.eye(9) - 1 / 9
    centred = centring @ (column - gram.mean(1))
    m = np.linalg.pinv(centring @ gram @ centring, rcond=1e-10)
    gamma = m @ centred + (1 - (m @ centred).sum()) / 9
    distances = [
        (centred + 2 * centring @ (gram.mean(1) - row)) @ m @ centred
        + gram.mean()
        + 1
        - 2 * row.mean()
        for row in gram
    ]
    expected = gamma * (2 - np.array(distances)) / 2
    found = kernel_pca.preimage_weights(
        kernel_pca.squared_distances(shapes, shapes), to_query, kernel_pca.mean_pair_distance(among)
    )
    np.testing.assert_allclose(found, expected / expected.sum(), atol=1e-6)


def test_a_training_shape_is_its_own_preimage_even_among_duplicates():
    shapes = np.random.default_rng(1).random((6, 30)).round()[[0, 1, 2, 2, 3, 4, 5, 5]]
    among = kernel_pca.squared_distances(shapes, shapes)
    weights = kernel_pca.preimage_weights(among, among[2], kernel_pca.mean_pair_distance(among))
    np.testing.assert_allclose(weights @ shapes, shapes[2], atol=1e-5)


@pytest.mark.parametrize("shape", [(7, 9), (5, 6, 4), (1, 1)])
def test_reading_between_cells_matches_scipy(shape):
    rng = np.random.default_rng(2)
    field = rng.random(shape, np.float32)
    points = rng.uniform(-3, 12, (len(shape), 200)).astype(np.float32)
    expected = ndimage.map_coordinates(field, points, order=1, mode="nearest")
    np.testing.assert_allclose(fields.read(field[None], points)[0], expected, atol=1e-5)


def test_reading_at_wild_points_stays_in_bounds():
    field = np.arange(1, 13, dtype=np.float32).reshape(1, 3, 4)
    points = np.array([[np.nan, np.inf, -np.inf, 1e30]] * 2)
    assert fields.read(field, points).tolist() == [[1, 12, 1, 12]]


def test_smoothing_matches_scipy_away_from_the_border():
    field = np.random.default_rng(3).random((30, 28, 26), np.float32)
    inner = (slice(8, -8),) * 3
    found = fields.smooth(field[None], 1.5)[0]
    np.testing.assert_allclose(found[inner], ndimage.gaussian_filter(field, 1.5)[inner], atol=1e-4)


def test_rotations_match_scipy():
    vectors = np.random.default_rng(4).normal(0, 50, (5, 3))
    expected = Rotation.from_rotvec(vectors, degrees=True)
    np.testing.assert_allclose(pose.rotation(vectors), expected.as_matrix(), atol=1e-12)
    np.testing.assert_allclose(
        pose.degrees_of(expected.as_matrix()), np.degrees(expected.magnitude())
    )


def test_the_network_learns_a_nonlinear_rule():
    rng = np.random.default_rng(5)
    points = rng.uniform(-1, 1, (6000, 2)).astype(np.float32)
    classes = np.where(points.prod(1) > 0, 0, 1 + (points[:, 0] > 0))
    learned = network.train(100 * points + 7, np.eye(3, dtype=np.float32)[classes][:, 1:], rng)
    odds = np.vstack([np.zeros(len(points)), learned(100 * points.T + 7)])
    assert (odds.argmax(0) == classes).mean() > 0.95


@pytest.mark.parametrize("window", [(3, 4), (2, 3, 2)])
def test_sliding_the_template_equals_scoring_each_window(window):
    rng, ndim = np.random.default_rng(6), len(window)
    channels = detector.channel_count(ndim, 3)
    template = rng.normal(size=(channels, *window)).astype(np.float32)
    blocks = rng.random((channels, *np.add(window, 3)), np.float32)
    each = np.moveaxis(sliding_window_view(blocks, window, range(1, ndim + 1)), 0, ndim)
    expected = detector.describe(each.reshape(-1, *template.shape)) @ [*template.ravel(), 0.5]
    found = detector.Detector(template, 0.5, template, 1.0).fits(blocks)
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-3)
