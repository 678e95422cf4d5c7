"""`shapecut footprints` on a mosaic of aerial tiles that is never read whole."""

import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyogrio
import rasterio
from rasterio.windows import Window
from scipy import ndimage

from ..harness import Row, load
from ..recipes import degrade

SIDE = 20_000
CELL = 1000
TILES = ("banepa-a__tile", "inria__tile", "kampala-a__tile")
SMALL_SIDE = 6000  # About a tenth of the buildings.

# A child starts with its parent's peak memory, so the command is run from a small process.
MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run(options):
    cells = [_cell(options.data / "tiles", name) for name in TILES]
    small, large = (CELL, 2 * CELL) if options.limit else (SMALL_SIDE, SIDE)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write_mosaic(folder, cells, CELL)
        _footprints(folder, workers=1)  # Compiles the kernels.
        _write_mosaic(folder, cells, small)
        alone, _, few = _footprints(folder, workers=1)
        paired, _, _ = _footprints(folder, workers=2)
        _write_mosaic(folder, cells, large)
        whole, memory, many = _footprints(folder, workers=2)
    part, full = (
        f"{side:,} x {side:,}, {n:,} buildings" for side, n in ((small, few), (large, many))
    )
    yield Row(
        f"{part}, two workers",
        "ms",
        paired,
        "one worker",
        alone,
        times_better=None if options.limit else 1.7,
    )
    yield Row(f"{full}, two workers", "ms", whole)
    yield Row(f"{full}: the largest process", "MB", memory, at_most=1500)
    growth = (whole / many) / (paired / few)
    yield Row(f"Time a building, {many:,} over {few:,} buildings", "x", growth, at_most=1.2)


def _cell(tiles, name):
    """A square of one tile, with each of its buildings degraded under its own label."""
    with rasterio.open(tiles / "images" / f"{name}.tif") as source:
        image = source.read(window=Window(0, 0, CELL, CELL))
    truth = load(tiles / "masks" / f"{name}.png")[:CELL, :CELL]
    rough = np.zeros(truth.shape, np.uint16)
    for label, box in enumerate(ndimage.find_objects(truth), start=1):
        if box:
            near = tuple(slice(max(axis.start - 20, 0), axis.stop + 20) for axis in box)
            rough[near][degrade(truth[near] == label, label)] = label
    return image, rough[np.newaxis]


def _write_mosaic(folder, cells, side):
    place = {"crs": "EPSG:32636", "transform": rasterio.Affine(0.2, 0, 450_000, 0, -0.2, 40_000)}
    for layer, name in enumerate(("image.tif", "rough.tif")):
        bands = cells[0][layer]
        form = {
            "count": len(bands),
            "dtype": bands.dtype,
            "tiled": True,
            "width": side,
            "height": side,
        }
        packing = {"compress": "zstd", "zstd_level": 1} if layer else {}
        with rasterio.open(folder / name, "w", **form, **place, **packing) as file:
            corners = itertools.product(range(0, side, CELL), repeat=2)
            for (top, left), cell in zip(corners, itertools.cycle(cells)):
                file.write(cell[layer], window=Window(left, top, CELL, CELL))


def _footprints(folder, workers):
    """The command's wall time in ms, its largest process in MB, and the number of footprints."""
    line = f"-m shapecut footprints image.tif rough.tif -o out.gpkg --overwrite --workers {workers}"
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, *line.split()], cwd=folder, capture_output=True, check=True
    )
    elapsed = 1000 * (time.perf_counter() - start)
    return (
        elapsed,
        int(done.stdout.split()[-1]) / 1024,
        pyogrio.read_info(folder / "out.gpkg")["features"],
    )
