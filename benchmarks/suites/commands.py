"""Commands from start to finish, and the cost of a batch."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

import shapecut
from shapecut.io import MarkFile, Prompts, encode_table
from shapecut.samples import files
from shapecut.scale import Segmentation, batch

from ..harness import Row, cases, timed
from ..peers import GRABCUT

SIDES = {"small": 640, "usual": 4000, "ten times usual": 12_650}  # 0.3, 12 and 120 MP.
MASK_COUNTS = {"small": 4, "usual": 40, "ten times usual": 400}
BATCH_SIZE = 200

GRABCUT_SCRIPT = """
import sys, cv2, numpy
cv2.setNumThreads(1)
image = cv2.imread(sys.argv[1])
x0, y0, x1, y1 = map(int, sys.argv[2].split(","))
mask, models = numpy.zeros(image.shape[:2], "u1"), numpy.zeros((2, 1, 65))
cv2.grabCut(image, mask, (x0, y0, x1 - x0, y1 - y0), *models, 5, cv2.GC_INIT_WITH_RECT)
cv2.imwrite("peer.png", mask % 2)
"""


def run(options):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files.write(folder / "demo")
        yield Row(
            "`--help`", "ms", command("--help", folder), "Python alone", python(folder, "-c", "")
        )
        sizes = list(SIDES)[: 1 if options.limit else None]
        for size in sizes:
            yield from _commands(options, folder, size)
        yield from _batches(options, folder)


def python(folder, *arguments, **environment):
    """The wall time in ms of a Python process."""
    keywords = {"cwd": folder, "env": os.environ | environment, "capture_output": True}
    return timed(subprocess.run, [sys.executable, *arguments], check=True, **keywords)[1]


def command(line, folder, **environment):
    return python(folder, "-m", "shapecut", *shlex.split(line), **environment)


def _commands(options, folder, size):
    box = _photo(options, folder, SIDES[size])
    _horses(options, folder / size.replace(" ", "_"), MASK_COUNTS[size])
    horses = size.replace(" ", "_")
    photo = f"{0.75 * SIDES[size] ** 2 / 1e6:.3g} MP"
    lines = {
        f"`segment --box`, {photo}": f"segment photo.jpg --box {box} -o out.png",
        f"`find`, {photo}": "find photo.jpg -o out.geojson",
        f"`scan`, {photo}": "scan photo.jpg -n 1 -o out.jpg",
        f"`learn`, {MASK_COUNTS[size]} masks": f"learn {horses} -o out.npz",
        f"`evaluate`, {MASK_COUNTS[size]} masks": f"evaluate {horses} --truth {horses}",
    }
    if size == "small":
        lines["`footprints`, one block"] = (
            "footprints demo/town.tif demo/town_rough.tif -o out.gpkg"
        )
    for task, line in lines.items():
        line += " --overwrite"
        if size == "small":
            command(line, folder)
            if not options.limit:
                first = command(line, folder, NUMBA_CACHE_DIR=str(folder / "kernels"))
                yield Row(f"{task}, first call: compiles what the rows above did not", "ms", first)
        if size == "small" and line.startswith("segment"):
            theirs = python(folder, "-c", GRABCUT_SCRIPT, "photo.jpg", box)
            yield Row(task, "ms", command(line, folder), f"a {GRABCUT} script", theirs)
        else:
            yield Row(task, "ms", command(line, folder))


def _photo(options, folder, side):
    """Save a photographed document at `side` pixels wide, and give its box."""
    case = cases(options, "documents")[0]
    size = (side, 3 * side // 4)
    Image.fromarray(case.image).resize(size, Image.Resampling.BICUBIC).save(folder / "photo.jpg")
    box = np.reshape(case.box, (2, 2))[:, ::-1] / case.truth.shape[::-1] * size
    return ",".join(map(str, box.astype(int).ravel()))


def _horses(options, folder, count):
    folder.mkdir()
    masks = sorted((options.data / "horses" / "masks").iterdir())
    for number in range(count):
        (folder / f"{number}.png").write_bytes(masks[number % len(masks)].read_bytes())


def _batches(options, folder):
    chosen = cases(options, "buildings")  # The quickest calls, beside which a batch costs most.
    (folder / "batch").mkdir()
    boxes = {}
    for number in range(10 * options.limit if options.limit else BATCH_SIZE):
        case = chosen[number % len(chosen)]
        boxes[folder / "batch" / f"{number}.jpg"] = case.box
        Image.fromarray(case.image).save(folder / "batch" / f"{number}.jpg", quality=95)
    names = ("image", "y0", "x0", "y1", "x1")
    rows = [dict(zip(names, (path.name, *box), strict=True)) for path, box in boxes.items()]
    (folder / "boxes.csv").write_bytes(encode_table(rows))

    def by_hand():
        for path, box in boxes.items():
            result = shapecut.segment(shapecut.read(path), box=box, prior="rectilinear")
            result.save(folder / "by_hand" / f"{path.stem}.png", overwrite=True)

    def batched(output, **settings):
        job = Segmentation(
            prompts=Prompts(marks=MarkFile(folder / "boxes.csv")), prior="rectilinear"
        )
        return timed(batch, job, [folder / "batch"], folder / output, **settings)[1]

    by_hand()
    calls = timed(by_hand)[1]
    task = f"A batch of {len(boxes)} small images"
    over = f"{task}, over its `read`, `segment` and `save` calls"
    yield Row(over, "x", batched("one", workers=1) / calls, at_most=1.3)
    yield Row(f"{over}, no contact sheet", "x", batched("bare", workers=1, review=False) / calls)
    yield Row(
        f"{task}, two workers and their start", "ms", batched("two", workers=2), "the calls", calls
    )
    yield Row(f"{task}, resumed when done", "ms", batched("one"), "the calls", calls)
