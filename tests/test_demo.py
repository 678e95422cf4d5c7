import numpy as np
import pytest
from PIL import Image

import shapecut


def test_the_demo_draws_outlines_and_keeps_earlier_pictures(tmp_path):
    paths = shapecut.demo.run(tmp_path)
    assert [path.name for path in paths] == ["photographs.jpg", "scenes.jpg"]
    for path in paths:
        pixels = np.asarray(Image.open(path), int)
        assert (np.abs(pixels - shapecut.plot.COLOURS[0]).max(axis=-1) < 40).sum() > 500
    with pytest.raises(FileExistsError):
        shapecut.demo.run(tmp_path)
