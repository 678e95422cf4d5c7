"""Correcting by hand"""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
from operator import methodcaller
from pathlib import Path
from statistics import mean, median

import numpy as np
from PIL import Image
from scipy import ndimage

import shapecut
from shapecut.samples import creatures

from ..harness import Case, Row, cases, spread, timed
from ..peers import GRABCUT, GrabCut, box_mask
from ..recipes import box_with_margin

GOAL = 0.9  # IoU.
MAX_CLICKS = 20  # What a case that never gets there counts as.
CLICK_RADIUS = 3  # Pixels, for every method: about the plugin's brush on such an image.
ACCEPTED = 10
SETS = ("lungs", "fetal_head", "horses")
PEER_CASES = 10  # A set; GrabCut takes seconds on each.
TIMED_CASES, TIMED_CLICKS = 6, 3
WINDOW_MEGAPIXELS = (0.1, 1, 12)


def run(options):
    yield from correction_times(options)
    for name in SETS:
        yield from click_counts(options, name)
    yield from window_times(options)


def worst_error(mask, truth):
    """Where a user clicks next: deepest in the largest wrong region, and whether on background."""
    regions = [ndimage.label(wrong)[0] for wrong in (truth & ~mask, mask & ~truth)]
    sizes = [np.bincount(labels[labels > 0], minlength=1) for labels in regions]
    background = bool(sizes[1].max() > sizes[0].max())
    largest = regions[background] == sizes[background].argmax()
    depth = ndimage.distance_transform_edt(np.pad(largest, 1))[1:-1, 1:-1]
    point = np.unravel_index(depth.argmax(), depth.shape)
    # A careful user keeps the brush inside the error.
    return point, background, min(CLICK_RADIUS, max(depth.max() - 1, 0))


class Ours:
    def __init__(self, case, prior=None):
        self.session = shapecut.Session(case.image, prior)
        self.mask = self.session.box(case.box).mask

    def click(self, point, background, radius):
        self.mask = self.session.click(point, background=background, radius=radius).mask


class Theirs:
    def __init__(self, case):
        self.cut = GrabCut(case.image)
        inside = box_mask(case.image.shape, case.box)
        self.mask = self.cut.start(inside, inside)

    def seeds(self, point, background, radius):
        rows, columns = np.ogrid[: len(self.mask), : self.mask.shape[1]]
        return (np.hypot(rows - point[0], columns - point[1]) <= radius) * (-1 if background else 1)

    def click(self, *click):
        self.mask = self.cut.correct(self.seeds(*click))


def clicks_to_goal(tool, truth):
    """Count the corrections after the box."""
    for count in range(MAX_CLICKS):
        if shapecut.metrics.iou(tool.mask, truth) >= GOAL:
            return count
        tool.click(*worst_error(tool.mask, truth))
    return MAX_CLICKS


def taught(options, name):
    """A teacher that has seen the first training cases accepted, each corrected to its truth."""
    teacher = shapecut.Teacher()
    for case in cases(options, name, "train")[:ACCEPTED]:
        shapecut.Session(case.image, teacher).edit(case.truth)
    return teacher


def click_counts(options, name):
    def count(chosen, tool, *prior):
        return mean(clicks_to_goal(tool(case, *prior), case.truth) for case in chosen)

    every, teacher = cases(options, name), taught(options, name)
    task = f"{name}: clicks after the box to IoU {GOAL}, {len(teacher)} accepted"
    plain = count(every, Ours)
    yield Row(task, "clicks", count(every, Ours, teacher), "no prior", plain, at_most=plain / 2)
    some = spread(every, PEER_CASES)
    learned, theirs = count(some, Ours, teacher), count(some, Theirs)
    yield Row(f"{task}, {len(some)} cases", "clicks", learned, GRABCUT, theirs)


def resized(case, megapixels):
    zoom = np.sqrt(megapixels * 1e6 / case.truth.size)
    size = [round(zoom * side) for side in case.truth.shape[::-1]]
    image = np.array(Image.fromarray(case.image).resize(size, Image.Resampling.BICUBIC))
    truth = np.array(Image.fromarray(case.truth).resize(size, Image.Resampling.NEAREST))
    return Case(case.name, image, truth, tuple(round(zoom * end) for end in case.box), (0, 0))


def correction_times(options):
    """Each tool corrects its own largest error, and the time includes the full-size mask."""
    ours, theirs = [], []
    for case in spread(cases(options, "grabcut"), TIMED_CASES):
        case = resized(case, 1)
        Ours(case).click((0, 0), True, 0)  # Loads the kernels.
        tool, peer = Ours(case), Theirs(case)
        for _ in range(TIMED_CLICKS):
            ours.append(timed(tool.click, *worst_error(tool.mask, case.truth))[1])
            seeds = peer.seeds(*worst_error(peer.mask, case.truth))
            peer.mask, elapsed = timed(peer.cut.correct, seeds)
            theirs.append(elapsed)
    peer = f"{GRABCUT}, one iteration"
    yield Row("A correction at 1 MP", "ms", mean(ours), peer, mean(theirs), times_better=20)


def window_times(options):
    """Time the plugin in a process of its own, on a virtual screen if there is no other."""
    screen = [] if os.environ.get("DISPLAY") else ["xvfb-run", "--auto-servernum"]
    if not importlib.util.find_spec("napari") or (screen and not shutil.which(screen[0])):
        return
    sizes = WINDOW_MEGAPIXELS[:1] if options.limit else WINDOW_MEGAPIXELS
    command = [*screen, sys.executable, "-m", __name__, *map(str, sizes)]
    printed = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
    for size, (plugin, api) in zip(sizes, json.loads(printed.splitlines()[-1]), strict=True):
        yield Row(f"A correction in napari at {size} MP, to layers", "ms", plugin, "Session", api)


def in_window(megapixels):
    """Give the median ms of a click in the plugin, drawing by OpenGL aside, and in a session."""
    from qtpy.QtCore import QEventLoop

    from shapecut.napari import view

    (image,), (truth,) = creatures.training_set("fish", 1)
    case = resized(Case("fish", image, truth, box_with_margin(truth, 0.07), (0, 0)), megapixels)
    viewer = view(block=False)
    viewer.add_image(case.image)
    (panel,) = viewer.window.dock_widgets.values()
    viewer.window._qt_viewer.canvas.native.setUpdatesEnabled(False)  # It may be done in software.

    def in_plugin(action):
        loop, start = QEventLoop(), time.perf_counter()
        panel.bench.do("Outlining", action, lambda _: loop.quit())
        loop.exec()
        return 1000 * (time.perf_counter() - start)

    tool, times = Ours(case), []
    in_plugin(lambda session: session.box(case.box))
    for _ in range(7):
        point, background, radius = worst_error(tool.mask, case.truth)
        click = methodcaller("click", point, background=background, radius=radius)
        times.append((in_plugin(click), timed(click, tool.session)[1]))
        tool.mask = tool.session.result.mask
    viewer.close()
    return [median(column) for column in zip(*times, strict=True)]


if __name__ == "__main__":
    print(json.dumps([in_window(float(size)) for size in sys.argv[1:]]))
