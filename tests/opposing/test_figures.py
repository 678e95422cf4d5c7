"""The figures and numbers of Sinop and Grady."""

import numpy as np
import pytest
import shapely

from shapecut.classic import opposing_metrics
from shapecut.metrics import iou
from shapecut.opposing.metric import perimeter, rectilinearity
from shapecut.opposing.stencil import crofton_stencil, l1_stencil
from shapecut.samples import rectilinear as scenes


def test_fig_2_orders_square_triangle_circle_diamond():
    scene = scenes.four_shapes()
    found = opposing_metrics(scene.image, 4)
    assert [segment.id for segment in found] == [1, 2, 3, 4]
    assert min(iou(f.mask, truth) for f, truth in zip(found, scene.masks, strict=True)) > 0.95
    scores = [segment.rectilinearity for segment in found]
    assert scores == sorted(scores, reverse=True)


def test_fig_3_takes_the_square_from_the_circle_on_its_corner():
    scene = scenes.square_and_circle()
    (found,) = opposing_metrics(scene.image, beta=0.3, radius=2)
    assert iou(found.mask, scene.masks[0]) > 0.95
    assert found.eigenvector[found.mask].min() >= found.eigenvector[~found.mask].max()


def test_fig_4_gives_both_overlapping_rectangles_whole():
    scene = scenes.overlapping_rectangles()
    top, bottom = opposing_metrics(scene.image, 2, beta=0.5, decay=0.7)
    assert iou(top.mask, scene.masks[1]) > 0.95
    assert iou(bottom.mask, scene.masks[0]) > 0.95


def test_fig_5_completes_the_kanizsa_square():
    scene = scenes.kanizsa()
    (found,) = opposing_metrics(scene.image, beta=0.06, radius=4)
    assert iou(found.mask, scene.masks[0]) > 0.94


@pytest.mark.parametrize(
    ("radius", "families", "at_50"), [(2, 8, 1.024), (3, 12, 1.019), (4, 20, 1.017)]
)
def test_fig_6_ratio_of_a_square_falls_towards_one(radius, families, at_50):
    stencil = crofton_stencil(2, radius)
    ratios = [1 / rectilinearity(np.ones((side, side), bool), stencil) for side in (5, 20, 50, 200)]
    assert len(stencil) == families
    assert ratios == sorted(ratios, reverse=True)
    assert ratios[2] == pytest.approx(at_50, abs=1e-3)


def test_fig_7_finds_two_objects_in_a_photograph():
    scene = scenes.shelf()
    found = opposing_metrics(scene.image, 2, beta=0.5)
    assert all(max(iou(f.mask, carton) for f in found) > 0.75 for carton in scene.masks)


def test_a_circle_has_ratio_four_over_pi():
    (disc,) = scenes.paint([shapely.Point(50, 50).buffer(40)], [1]).masks
    assert perimeter(disc, l1_stencil(2)) == 8 * 40
    assert 1 / rectilinearity(disc, crofton_stencil(2, 4)) == pytest.approx(4 / np.pi, rel=0.01)


def test_the_circle_takes_over_at_17_degrees():
    def square_wins(angle):
        scene = scenes.turned_square(angle)
        return iou(opposing_metrics(scene.image, radius=2)[0].mask, scene.masks[0]) > 0.8

    wins = [square_wins(angle) for angle in range(30)]
    assert wins == sorted(wins, reverse=True)
    assert 15 <= wins.index(False) <= 19


@pytest.mark.parametrize("angle", [30, 40, -27])
def test_reruns_under_rotation_recover_a_turned_square(angle):
    scene = scenes.turned_square(angle)
    square, circle = opposing_metrics(scene.image, 2, angles=range(0, 90, 9))
    assert iou(square.mask, scene.masks[0]) > 0.9
    assert iou(circle.mask, scene.masks[1]) > 0.9
    assert square.angle == pytest.approx(angle, abs=9)


def test_a_cube_is_chosen_over_a_ball():
    cube = np.zeros((30, 32, 56), bool)
    cube[7:23, 8:24, 6:22] = True
    ball = np.linalg.norm(np.indices(cube.shape).T - [15, 16, 40], axis=-1).T < 10
    first, second = opposing_metrics(cube | ball, 2)
    assert iou(first.mask, cube) > 0.95
    assert iou(second.mask, ball) > 0.9
    assert perimeter(ball, crofton_stencil(3, 3)) == pytest.approx(4 * np.pi * 100, rel=0.03)
