import numpy as np
import pytest
import shapely
from scipy import ndimage

from shapecut.image import windows
from shapecut.image.filters import blur
from shapecut.image.frame import Frame
from shapecut.image.picture import as_picture
from shapecut.image.polygons import rasterise, trace


@pytest.mark.parametrize("shape", [(17, 23), (5, 9, 4), (2, 40)])
def test_blur_equals_scipy(shape):
    array = np.random.default_rng(0).random(shape)
    expected = ndimage.gaussian_filter(array, 2, mode="nearest", truncate=3)
    np.testing.assert_allclose(blur(array, 2), expected, atol=1e-5)


def test_a_coarser_frame_averages_its_pixels():
    array = np.random.default_rng(0).random((40, 60))
    frame = Frame.over(windows.whole(array.shape), cells=150)
    expected = array.reshape(10, 4, 15, 4).mean(axis=(1, 3))
    np.testing.assert_allclose(frame.take(array), expected, atol=1e-6)


@pytest.mark.parametrize("ndim", [2, 3])
def test_a_turned_frame_equals_scipy(ndim):
    rng = np.random.default_rng(ndim)
    array = rng.random((30,) * ndim)
    frame = Frame.around((14,) * ndim, np.linalg.qr(rng.normal(size=(ndim, ndim)))[0], (9,) * ndim)
    expected = ndimage.affine_transform(array, frame.matrix, frame.origin, frame.shape, order=1)
    np.testing.assert_allclose(frame.take(array), expected, atol=1e-5)


@pytest.mark.parametrize("cells", [400, 10_000])
def test_a_ramp_stays_in_place_through_take_and_lift(cells):
    ramp = np.add.outer(np.arange(700.0), 2 * np.arange(900.0))
    frame = Frame.over((slice(31, 650), slice(17, 880)), cells=cells)
    inner = (slice(120, 560), slice(110, 790))
    np.testing.assert_allclose(frame.lift(frame.take(ramp), inner), ramp[inner], atol=0.01)


def test_thick_slices_are_not_split():
    frame = Frame.over(windows.whole((20, 300, 300)), (5, 1, 1), cells=20 * 100**2)
    assert frame.shape == (20, 100, 100)


@pytest.mark.parametrize(
    ("shape", "ndim", "spatial"),
    [
        ((30, 40), None, (30, 40)),
        ((30, 40, 4), None, (30, 40)),
        ((30, 40, 50), None, (30, 40, 50)),
        ((30, 40, 3), 3, (30, 40, 3)),
        ((30, 40, 8), 2, (30, 40)),
        ((60, 70, 32), 2, (60, 70)),
        ((12, 13, 8), 2, (12, 13)),
        ((3, 30, 40), 2, (30, 40)),
        ((30, 40, 50, 3), None, (30, 40, 50)),
    ],
)
def test_spatial_axes(shape, ndim, spatial):
    assert as_picture(np.zeros(shape), ndim=ndim).shape == spatial


@pytest.mark.parametrize("shape", [(3, 30, 40), (30, 40, 8), (16, 30, 40)])
def test_ambiguous_axes_ask_for_channel_axis(shape):
    with pytest.raises(ValueError, match="channel_axis"):
        as_picture(np.zeros(shape))


@pytest.mark.parametrize("seed", range(8))
def test_tracing_is_valid_and_exact(seed):
    mask = np.random.default_rng(seed).random((14, 19)) < 0.2 + seed / 10
    window = (slice(5, 19), slice(7, 26))
    polygon = trace(mask, window)
    pixels = [shapely.box(x + 7, y + 5, x + 8, y + 6) for y, x in np.argwhere(mask)]
    assert polygon.is_valid
    assert polygon.equals(shapely.union_all(pixels))
    np.testing.assert_array_equal(rasterise(polygon, window), mask)


def test_rasterising_equals_shapely():
    ring = shapely.Point(11.3, 9.6).buffer(12.2).difference(shapely.box(6.2, 5.1, 12.7, 9.9))
    rows, cols = np.indices((20, 22)) + 0.5
    expected = shapely.contains_xy(ring, cols, rows)
    np.testing.assert_array_equal(rasterise(ring, windows.whole((20, 22))), expected)
