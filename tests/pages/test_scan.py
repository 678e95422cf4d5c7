"""Corners, proportions and pixels of scanned pages."""

import numpy as np
import pytest

from shapecut import scan
from shapecut.metrics import iou
from shapecut.pages.perspective import true_aspect
from shapecut.samples import rectilinear as scenes

A4 = 2**-0.5


def errors(page, scene, aspect):
    """The worst corner in pixels, and the relative error of the aspect."""
    corners = np.array(scene.polygons[0].exterior.coords[:4])
    height, width = page.image.shape[:2]
    return np.hypot(*(page.corners - corners).T).max(), abs(width / height / aspect - 1)


@pytest.mark.parametrize("seed", range(200, 204))
@pytest.mark.parametrize(
    "settings",
    [{}, {"tilt": 0}, {"aspect": 1 / 3, "tilt": 35}, {"torn": True}, {"aspect": 1.6, "tilt": 45}],
    ids=str,
)
def test_corners_and_aspect(settings, seed):
    scene = scenes.photographed_page(seed, **settings)
    (page,) = scan(scene.image)
    corner, aspect = errors(page, scene, settings.get("aspect", A4))
    assert corner < 1 and (aspect < 0.03 or page.confidence < 0.5)


@pytest.mark.parametrize("aspect", [A4, 1 / 3])
def test_a_patterned_desk_gives_the_page_or_low_confidence(aspect):
    right = 0
    for seed in range(200, 210):
        scene = scenes.photographed_page(seed, aspect=aspect, desk="checks")
        for page in scan(scene.image):
            corner, stretch = errors(page, scene, aspect)
            right += (close := corner < 2 and stretch < 0.03)
            assert close or page.confidence < 0.5
    assert right >= 8


def test_a_tilt_about_the_pages_own_axis_needs_the_focal_length():
    tilt, focal = np.radians(40), 50 * 800 / 43.27
    x, y = np.array([[-1, 1, 1, -1], [-3, -3, 3, 3]]) / 2
    corners = focal * np.c_[x, y * np.cos(tilt)] / (8 - y * np.sin(tilt))[:, None] + (320, 240)
    assert true_aspect(corners, np.array([480, 640]), None)[1] < 0.5
    aspect, certainty = true_aspect(corners, np.array([480, 640]), 50)
    assert aspect == pytest.approx(1 / 3, rel=0.005) and certainty > 0.9


def test_the_flattened_page_is_upright_and_at_full_resolution():
    (page,) = scan(scenes.photographed_page(1, shape=(900, 1200)).image)
    longest = np.hypot(*(page.corners - np.roll(page.corners, 1, axis=0)).T).max()
    grey = page.image.mean(axis=2)
    heading = round(0.115 * len(grey))
    assert len(grey) >= longest - 1
    assert grey[heading, round(0.3 * grey.shape[1])] < 80
    assert grey[heading, round(0.8 * grey.shape[1])] > 180
    assert min(grey[[2, -3], 2:-2].min(), grey[2:-2, [2, -3]].min()) > 170


@pytest.mark.parametrize("count", [1, 2, 4, 6])
def test_prints_on_a_flatbed_come_out_separately_in_reading_order(count):
    scene = scenes.flatbed(10 + count, count=count, shape=(550, 425))
    pages = scan(scene.image)
    assert [page.segment.id for page in pages] == list(range(1, count + 1))
    for page, mask, polygon in zip(pages, scene.masks, scene.polygons, strict=True):
        assert iou(page.segment.mask, mask) > 0.99 and page.confidence > 0.8
        assert page.image[..., 0].size == pytest.approx(polygon.area, rel=0.01)
        assert page.image[2:-2, 2:-2].max() < 238  # None of the lid is left.
    assert len(scan(scene.image, 1)) == 1


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float32])
def test_an_upright_print_keeps_its_pixels_and_dtype(dtype):
    image = np.full((200, 260), 20, dtype)
    image[40:150, 60:210] = 180 + np.random.default_rng(0).integers(0, 10, (110, 150))
    (page,) = scan(image)
    assert page.image.dtype == dtype
    assert page.image.shape == (110, 150)
    np.testing.assert_allclose(page.image[2:-2, 2:-2] * 1.0, image[42:148, 62:208], atol=4)


def test_no_page_and_bad_settings():
    assert scan(np.random.default_rng(0).random((200, 200, 3))) == []
    with pytest.raises(ValueError, match="max_pages"):
        scan(np.zeros((9, 9)), 0)
    with pytest.raises(ValueError, match="focal_length"):
        scan(np.zeros((9, 9)), focal_length=-1)
