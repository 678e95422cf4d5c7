import io

import numpy as np
import pytest
from PIL import Image

import shapecut
from shapecut import plot


@pytest.fixture
def result():
    image = np.full((40, 60), 30, np.uint8)
    image[10:30, 20:50] = 200
    return shapecut.segment(image, box=(5, 15, 35, 55))


def test_the_overlay_marks_the_outline_and_leaves_the_background(result):
    drawn = plot.overlay(result.image, result)
    assert (drawn[~result.mask] == 30).all()
    assert (drawn[10, 20:50] == plot.COLOURS[0]).all()
    assert (drawn[20, 35] != plot.COLOURS[0]).all()


def test_a_result_draws_itself_in_a_notebook(result):
    assert max(Image.open(io.BytesIO(result._repr_png_())).size) == plot.NOTEBOOK_SIZE
    assert result.plot().axes[0].get_title().startswith("1 object,")


def test_a_volume_is_shown_where_the_object_is():
    volume = np.zeros((30, 40, 50))
    volume[3:9, 10:30, 10:40] = 1
    result = shapecut.segment(volume, box=(1, 5, 5, 11, 35, 45), spacing=(3, 2, 1))
    drawn = plot.overlay(volume, result, longest=80)
    assert drawn.shape == (80, 50, 3)
    assert (drawn == plot.COLOURS[0]).all(axis=-1).any()
