"""Runs the suites on one thread and prints a Markdown table for each."""

import argparse
import importlib
import os
import pkgutil
from pathlib import Path

from . import suites

THREAD_SETTINGS = ("OMP", "OPENBLAS", "MKL", "NUMBA")


def main():
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of evaluation data")
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="suites to run")
    parser.add_argument("--limit", type=int, help="cases a set, for a smoke run")
    parser.add_argument("--sam", action="store_true", help="also run SAM 2.1 and DINOv2")
    arguments = parser.parse_args()
    # These are read when NumPy loads, so nothing above may import it.
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in THREAD_SETTINGS})
    from .harness import Options

    options = Options(arguments.data, arguments.limit, arguments.sam)
    for name in arguments.only:
        suite = importlib.import_module(f"{suites.__name__}.{name}")
        print(f"\n### {suite.__doc__.splitlines()[0].rstrip('.')}\n")
        print("| Task | Unit | shapecut | Peer | Peer's | Ratio | Target |\n" + "|---" * 7 + "|")
        for row in suite.run(options):
            print(f"| {' | '.join(cells(row))} |", flush=True)


def cells(row):
    targets = [
        f"{sign} {figure(target)}{suffix}"
        for sign, target, suffix in (
            ("≥", row.at_least, ""),
            ("≤", row.at_most, ""),
            ("≥", row.times_better, "x"),
        )
        if target is not None
    ]
    verdict = {True: ", met", False: ", **missed**", None: ""}[row.met]
    ratio = "" if row.ratio is None else f"{figure(row.ratio)}x"
    target = " and ".join(targets) + verdict
    return row.task, row.unit, figure(row.ours), row.peer, figure(row.theirs), ratio, target


def figure(value):
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


if __name__ == "__main__":
    main()
