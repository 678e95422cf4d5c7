import runpy
from pathlib import Path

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


def test_the_example_draws_both_papers(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["paper_figures.py", str(tmp_path)])
    runpy.run_path(Path(__file__).parents[1] / "examples/paper_figures.py", run_name="__main__")
    drawn = {path.stem for path in tmp_path.glob("*.png")}
    assert drawn >= {"opposing_metrics", "shape_prior_leak", "shape_prior_rounds"}
