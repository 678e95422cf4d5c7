"""What the suites share: options, cases, clocks and the row that each figure is reported in."""

import csv
import multiprocessing
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Options:
    data: Path
    limit: int | None = None
    """At most this many cases a set, and small sizes only: a smoke run."""
    sam: bool = False
    """Also run the peers that need PyTorch and downloaded weights."""


@dataclass(frozen=True)
class Row:
    """One figure. Times are in ms and memory in MB; for those, `ratio` is peer over ours."""

    task: str
    unit: str
    ours: float
    peer: str = ""
    theirs: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    """Targets for `ours`."""
    times_better: float | None = None
    """A target for `ratio`."""

    @property
    def ratio(self):
        if self.theirs is not None and self.unit in ("ms", "MB"):
            return self.theirs / self.ours
        return None

    @property
    def met(self):
        """Whether every target holds; None if there is none."""
        checks = [
            self.ours >= self.at_least if self.at_least is not None else None,
            self.ours <= self.at_most if self.at_most is not None else None,
            self.ratio >= self.times_better if self.times_better and self.ratio else None,
        ]
        checks = [check for check in checks if check is not None]
        return all(checks) if checks else None


@dataclass(frozen=True)
class Case:
    name: str
    image: np.ndarray
    truth: np.ndarray
    """Boolean, or labels where a set has several."""
    box: tuple[int, ...]
    occluder: tuple[int, int]


def load(path):
    if path.name.endswith(".nii.gz"):
        import nibabel

        return np.asarray(nibabel.load(path).dataobj)
    return np.array(Image.open(path))


def cases(options, name, split="test"):
    """Load a split of a set; under `options.limit`, cases spread evenly over it."""
    folder = options.data / name
    with (folder / "cases.csv").open(newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["split"] == split]
    return [_case(folder, row) for row in spread(rows, options.limit)]


def spread(items, count):
    if count is None or count >= len(items):
        return list(items)
    return [items[round(at)] for at in np.linspace(0, len(items) - 1, count)]


def _case(folder, row):
    truth = load(folder / row["mask"])
    return Case(
        name=Path(row["image"]).name,
        image=load(folder / row["image"]),
        truth=truth.astype(np.uint8) if truth.ndim == 3 else truth > 0,
        box=tuple(map(int, row["box"].split())),
        occluder=tuple(map(int, row["occluder"].split())),
    )


def timed(function, *args, **keywords):
    """Give a call's value and its wall time in ms."""
    start = time.perf_counter()
    value = function(*args, **keywords)
    return value, 1000 * (time.perf_counter() - start)


def each_timed(function, inputs):
    """Give the values for all inputs and the mean time in ms, after one call to warm up."""
    function(inputs[0])
    values, times = zip(*(timed(function, one) for one in inputs), strict=True)
    return list(values), float(np.mean(times))


def peak_memory(prepare, *args):
    """Measure in a fresh process how many MB the call that `prepare(*args)` returns adds.

    `prepare` is a module-level function; it builds the inputs and warms up. Linux only.
    """
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_peak_memory, (prepare, args))


def _peak_memory(prepare, args):
    import ctypes

    work = prepare(*args)
    ctypes.CDLL(None).malloc_trim(0)  # Freed pages would otherwise be reused unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = _status_mb("VmRSS")
    work()
    return _status_mb("VmHWM") - before


def _status_mb(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024
