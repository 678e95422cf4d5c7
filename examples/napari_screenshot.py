"""Outline a generated town in napari, and save a picture of the window.

Run as `python examples/napari_screenshot.py napari.png`; with no screen, behind `xvfb-run -a`.
"""

import sys
import time

import numpy as np
from PIL import Image
from qtpy.QtWidgets import QApplication
from skimage.measure import regionprops

import shapecut.napari
from shapecut.samples.town import town

MARGIN = np.array([-5, -5, 5, 5])


def outline(session):
    """Box and accept all buildings but the largest, whose yard is clicked as background."""
    *others, largest = sorted(regionprops(scene.labels), key=lambda building: building.area)
    for building in others:
        session.box(building.bbox + MARGIN)
    session.accept()
    session.box(largest.bbox + MARGIN)
    session.click(largest.centroid, background=True, radius=3)


def settle():
    """Let the work end and the window draw it."""
    quiet = 0
    while quiet < 30:
        QApplication.processEvents()
        time.sleep(0.01)
        quiet = 0 if panel.bench.runner.title else quiet + 1


scene = town()
viewer = shapecut.napari.view(prior="rectilinear", block=False)
viewer.window.set_geometry(0, 0, 1380, 720)
viewer.add_image(scene.image, name="town")
(panel,) = viewer.window.dock_widgets.values()
settle()
viewer.reset_view(margin=0)
panel.bench.do("Outlining", outline)
settle()
picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=3).save(sys.argv[1], optimize=True)
viewer.close()
