import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import ndimage, sparse
from scipy.sparse import csgraph

from shapecut import GridGraph
from shapecut.grid.geodesic import Geodesics
from shapecut.grid.multilabel import cut_labels
from shapecut.grid.neighbours import forward_offsets

NEIGHBOURHOODS = [(2, False), (2, True), (3, False), (3, True)]


def random_weights(rng, shape, diagonals, high=6):
    offsets = forward_offsets(len(shape), diagonals=diagonals)
    return {offset: rng.integers(0, high, shape) for offset in offsets}


def edges(weights):
    """Flat ends and weights of all edges, listed without the package's help."""
    listed = []
    for offset, weight in weights.items():
        starts = np.argwhere(np.ones(weight.shape))
        starts = starts[((starts + offset >= 0) & (starts + offset < weight.shape)).all(axis=1)]
        ends = [np.ravel_multi_index(tuple(p.T), weight.shape) for p in (starts, starts + offset)]
        listed.append((*ends, weight.ravel()[ends[0]]))
    return [np.concatenate(column) for column in zip(*listed, strict=True)]


def energies(weights, gain, masks):
    first, second, weight = edges(weights)
    return (masks[:, first] != masks[:, second]) @ weight - masks @ gain.ravel()


def every_labelling(size, count=2):
    return np.array(list(itertools.product(range(count), repeat=size)))


def scipy_smallest_cut(weights, gain):
    """What the source still reaches after SciPy's maximum flow."""
    first, second, weight = edges(weights)
    size, nodes, gain = gain.size, np.arange(gain.size), gain.ravel()
    tails = np.concatenate([first, second, np.full(size, size), nodes])
    heads = np.concatenate([second, first, nodes, np.full(size, size + 1)])
    capacity = np.concatenate([weight, weight, gain.clip(0), (-gain).clip(0)]).astype(np.int32)
    graph = sparse.csr_array((capacity, (tails, heads)), shape=(size + 2, size + 2))
    room = (graph - csgraph.maximum_flow(graph, size, size + 1).flow) > 0
    return np.isin(nodes, csgraph.breadth_first_order(room, size, return_predecessors=False))


@pytest.mark.parametrize(("ndim", "diagonals"), NEIGHBOURHOODS)
def test_the_cut_is_the_smallest_optimum_of_brute_force(ndim, diagonals):
    rng = np.random.default_rng(ndim + diagonals)
    shapes = [(3, 4), (1, 9), (6, 2), (1, 1)] if ndim == 2 else [(2, 2, 3), (1, 3, 3), (5, 1, 2)]
    for shape in shapes:
        masks = every_labelling(np.prod(shape))
        for _ in range(15):
            weights = random_weights(rng, shape, diagonals, high=3)
            graph = GridGraph(weights)
            for _ in range(3):
                gain = rng.integers(-8, 9, shape) * (rng.random(shape) < 0.7)
                energy = energies(weights, gain, masks)
                smallest = masks[energy == energy.min()].all(axis=0)
                np.testing.assert_array_equal(graph.cut(gain).ravel(), smallest)


@pytest.mark.parametrize(("ndim", "diagonals"), NEIGHBOURHOODS)
@pytest.mark.parametrize("share", [1, 0.01])
def test_cuts_and_recuts_equal_scipy(ndim, diagonals, share):
    rng = np.random.default_rng(7)
    shape = (41, 53) if ndim == 2 else (9, 13, 11)
    for _ in range(5):
        weights = random_weights(rng, shape, diagonals, high=40)
        graph = GridGraph(weights)
        for _ in range(4):
            field = ndimage.gaussian_filter(rng.normal(size=shape), 1.5)
            size = 8 * len(weights) / share / field.std()
            gain = (size * field * (rng.random(shape) < share)).astype(int)
            np.testing.assert_array_equal(
                graph.cut(gain).ravel(), scipy_smallest_cut(weights, gain)
            )


@pytest.mark.parametrize("shape", [(1, 50), (20, 25), (6, 7, 8)])
@pytest.mark.parametrize("share", [1, 0.02])
def test_a_long_run_of_small_edits_equals_scipy(shape, share):
    rng = np.random.default_rng(8)
    weights = random_weights(rng, shape, diagonals=False, high=12)
    graph, gain = GridGraph(weights), rng.integers(-15, 16, shape) * (rng.random(shape) < share)
    for _ in range(200):
        edited = rng.integers(gain.size, size=gain.size // 50)
        gain.flat[edited] = rng.choice([-999, -7, 0, 0, 0, 7, 999], edited.size)
        np.testing.assert_array_equal(graph.cut(gain).ravel(), scipy_smallest_cut(weights, gain))


def test_backward_and_long_offsets():
    rng = np.random.default_rng(1)
    weights = {offset: rng.integers(0, 9, (12, 14)) for offset in [(0, -1), (-2, 1), (20, 0)]}
    gain = rng.integers(-9, 10, (12, 14))
    np.testing.assert_array_equal(
        GridGraph(weights).cut(gain).ravel(), scipy_smallest_cut(weights, gain)
    )


@pytest.mark.parametrize("scale", [1e-200, 1e-9, 1.0, 1e12, 1e200])
def test_floats_are_within_tolerance_at_any_scale(scale):
    rng = np.random.default_rng(2)
    masks = every_labelling(12)
    for _ in range(20):
        weights = {offset: scale * rng.random((3, 4)) ** 8 for offset in [(0, 1), (1, 0)]}
        gain = scale * rng.normal(size=(3, 4)) ** 3 / 4
        found = energies(weights, gain, GridGraph(weights).cut(gain).reshape(1, -1))[0]
        total = edges(weights)[2].sum() + np.abs(gain).sum()
        assert found - energies(weights, gain, masks).min() <= 1e-6 * total


def test_one_huge_weight_does_not_drown_the_rest():
    rng = np.random.default_rng(3)
    weights = random_weights(rng, (30, 30), diagonals=False)
    gain = rng.integers(-6, 7, (30, 30))
    weights[0, 1][0, 0] = 1000
    expected = GridGraph(weights).cut(gain)
    weights[0, 1][0, 0] = 2**45
    np.testing.assert_array_equal(GridGraph(weights).cut(gain), expected)


def test_integers_above_32_bits_are_exact():
    graph = GridGraph({(0, 1): [[2**40, 2**40 + 1, 0]]})
    assert graph.cut([[2**62, 0, -(2**62)]]).tolist() == [[True, False, False]]
    assert graph.cut([[2**62, 2, -(2**62)]]).tolist() == [[True, True, False]]


@pytest.mark.parametrize("weight", [0.0, 1.0, 1e30])
def test_infinite_gains_are_constraints(weight):
    weights = {offset: np.full((3, 3), weight) for offset in [(0, 1), (1, 0)]}
    gain = np.full((3, 3), -np.inf)
    gain[1, 1] = np.inf
    np.testing.assert_array_equal(GridGraph(weights).cut(gain), gain > 0)
    np.testing.assert_array_equal(GridGraph(weights).cut(-gain), gain < 0)


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ({}, "offsets"),
        ({(0, 1): [[np.nan, 1]]}, "finite"),
        ({(0, 1): [[np.inf, 1]]}, "finite"),
        ({(0, 1): [[-1, 1]]}, "negative"),
        ({(0, 1): [[2**60, 1]]}, "at most"),
        ({(0, 0): [[1, 1]]}, "offset"),
        ({(0, 0, 1): [[1, 1]]}, "offset"),
        ({(0, 1): [[1, 1]], (1, 0): [[1]]}, "share"),
        ({(0, 1): [["a", "b"]]}, "numbers"),
        ({(0, 1): np.broadcast_to(1.0, (2**16, 2**16))}, "limit"),
    ],
)
def test_bad_weights_are_named(weights, cause):
    with pytest.raises(ValueError, match=cause):
        GridGraph(weights)


def test_a_refused_gain_leaves_the_graph_usable():
    graph = GridGraph({(0, 1): [[1, np.nan]]})  # The NaN leaves the grid.
    with pytest.raises(ValueError, match="NaN"):
        graph.cut([[5, np.nan]])
    with pytest.raises(ValueError, match="shape"):
        graph.cut([[5]])
    assert graph.cut([[5, -5]]).tolist() == [[True, False]]


def test_threads_may_share_a_graph():
    rng = np.random.default_rng(4)
    weights = random_weights(rng, (80, 80), diagonals=True)
    gains = rng.integers(-12, 13, (16, 80, 80))
    with ThreadPoolExecutor(4) as pool:
        shared = list(pool.map(GridGraph(weights).cut, gains))
    np.testing.assert_array_equal(shared, [GridGraph(weights).cut(gain) for gain in gains])


def test_the_kernels_are_plain_python_too():
    script = (
        "import numpy as np, shapecut; rng = np.random.default_rng(0);"
        "weights = {o: rng.integers(0, 9, (9, 9)) for o in [(0, 1), (1, 0)]};"
        "print(shapecut.GridGraph(weights).cut(rng.integers(-12, 13, (9, 9))).tolist())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, text=True
    )
    rng = np.random.default_rng(0)
    weights = {offset: rng.integers(0, 9, (9, 9)) for offset in [(0, 1), (1, 0)]}
    expected = scipy_smallest_cut(weights, rng.integers(-12, 13, (9, 9)))
    assert printed.strip() == str(expected.reshape(9, 9).tolist())


def test_no_expansion_move_improves_several_labels():
    rng = np.random.default_rng(5)
    moves = every_labelling(9).astype(bool)
    for _ in range(30):
        weights = random_weights(rng, (3, 3), diagonals=False)
        first, second, weight = edges(weights)
        gains = rng.integers(-8, 9, (3, 3, 3)).astype(np.float32)
        table = np.vstack([np.zeros(9), gains.reshape(3, 9)])
        labels = cut_labels(GridGraph(weights), gains).ravel()
        moved = np.vstack([np.where(moves, label, labels) for label in range(4)])
        energy = (moved[:, first] != moved[:, second]) @ weight - table[moved, range(9)].sum(axis=1)
        assert energy[0] == energy.min()


def test_geodesics_are_real_paths_and_close_to_dijkstra():
    rng = np.random.default_rng(6)
    lengths = {o: 1 + rng.random((20, 25)) for o in forward_offsets(2, diagonals=True)}
    sources = rng.random((20, 25)) < 0.01
    first, second, length = edges(lengths)
    graph = sparse.csr_array((length, (first, second)), shape=(500, 500))
    expected = csgraph.dijkstra(graph, False, np.flatnonzero(sources), min_only=True)
    found = Geodesics(lengths).distance(sources).ravel()
    assert (found >= expected - 1e-4).all()
    np.testing.assert_allclose(found, expected, rtol=0.03)  # Raster scans miss winding paths.
