"""The grid min-cut."""

import numpy as np
from PIL import Image
from scipy import ndimage

from shapecut import GridGraph
from shapecut.grid.contrast import contrast_weights
from shapecut.image.colour import Histograms

from ..harness import Row, cases, load, peak_memory, spread, timed
from ..peers import box_mask

PEER = "PyMaxflow"
SMOOTHNESS = 10.0  # The largest edge weight, beside gains that are colour log-ratios.
HARD = 1e4
# Size, with diagonals, photographs.
PHOTOS = [
    ((160, 120), False, 12),
    ((160, 120), True, 12),
    ((640, 480), False, 6),
    ((640, 480), True, 6),
    ((1632, 1224), False, 3),
]


def photo_problem(options, case, size, diagonals, seeds_only=False):
    """Give weights, and the gains of a first cut and of the next round or the next stroke."""
    image = np.array(Image.fromarray(case.image).resize(size, Image.BICUBIC))
    values = np.moveaxis(image, -1, 0).astype(np.float32) / 255
    weights = contrast_weights(values, diagonals=diagonals, strength=SMOOTHNESS, floor=0.05)

    def resized(array):
        return np.array(Image.fromarray(array).resize(size, Image.NEAREST))

    if seeds_only:
        strokes = resized(load(options.data / "grabcut/scribbles" / f"{case.name[:-3]}png"))
        first = HARD * ((strokes == 1).astype(np.float32) - (strokes == 2))
        stroke = np.zeros(first.shape, bool)
        stroke[size[1] // 2] = resized(case.truth)[size[1] // 2]
        return weights, first, np.where(stroke, np.float32(HARD), first)
    return weights, *two_rounds(values, weights, resized(box_mask(case.truth.shape, case.box)))


def two_rounds(values, weights, start):
    colours = Histograms(values)
    first = colours.log_ratio(start, ~start)
    mask = GridGraph(weights).cut(first)
    return first, colours.log_ratio(mask, ~mask)


def volume_problem(case, side, diagonals):
    zoom = side / np.array(case.image.shape)
    noise = np.random.default_rng(0).normal(0, 0.02, (side,) * 3)
    values = (ndimage.zoom(case.image / case.image.max(), zoom, order=1) + noise)[np.newaxis]
    values = values.astype(np.float32)
    strength = SMOOTHNESS / (12 if diagonals else 3)
    weights = contrast_weights(values, diagonals=diagonals, strength=strength)
    return weights, *two_rounds(values, weights, ndimage.zoom(case.truth, zoom, order=0) > 0)


class Ours:
    def first(self, weights, gain):
        self.graph = GridGraph(weights)
        return self.graph.cut(gain)

    def again(self, before, gain):
        return self.graph.cut(gain)


class Theirs:
    def first(self, weights, gain):
        import maxflow

        self.graph = maxflow.GraphFloat(gain.size, gain.size * len(weights))
        self.nodes = self.graph.add_grid_nodes(gain.shape)
        for offset, weight in weights.items():
            structure = np.zeros((3,) * gain.ndim)
            structure[tuple(np.add(offset, 1))] = 1
            self.graph.add_grid_edges(self.nodes, weight, structure, symmetric=True)
        return self._cut(gain, reuse_trees=False)

    def again(self, before, gain):
        if (changed := self.nodes[gain != before]).size:
            self.graph.mark_grid_nodes(changed)
        return self._cut(gain.astype(float) - before, reuse_trees=True)

    def _cut(self, gain, reuse_trees):
        self.graph.add_grid_tedges(self.nodes, gain.clip(0), (-gain).clip(0))
        self.graph.maxflow(reuse_trees=reuse_trees)
        return ~self.graph.get_grid_segments(self.nodes)


def cut_value(weights, gain, mask):
    value = np.abs(gain[mask != (gain > 0)]).sum(dtype=float)
    for offset, weight in weights.items():
        beyond = ndimage.shift(mask.astype(np.int8), np.negative(offset), order=0, cval=-1)
        value += weight[(beyond >= 0) & (beyond != mask)].sum(dtype=float)
    return value


def compare(task, problems, target, again_target, gaps):
    warm, (weights, gain, _) = Ours(), problems[0]
    warm.first(weights, gain), warm.again(gain, gain)
    times = np.zeros((2, 2))
    for weights, first, second in problems:
        values = []
        for row, solver in zip(times, (Ours(), Theirs()), strict=True):
            mask, first_time = timed(solver.first, weights, first)
            next_mask, next_time = timed(solver.again, first, second)
            row += np.array([first_time, next_time]) / len(problems)
            values.append([cut_value(weights, first, mask), cut_value(weights, second, next_mask)])
        gaps.extend(np.abs(np.subtract(*values)) / np.maximum(values[1], 1))
    yield Row(f"{task}: build and cut", "ms", times[0, 0], PEER, times[1, 0], times_better=target)
    yield Row(f"{task}: re-solve", "ms", times[0, 1], PEER, times[1, 1], times_better=again_target)


def prepare_memory(options, solver, size):
    case = cases(options, "grabcut")[0]
    weights, gain, _ = photo_problem(options, case, size, diagonals=False)
    solver().first(*photo_problem(options, case, (160, 120), diagonals=False)[:2])
    return lambda: solver().first(weights, gain)


def run(options):
    photos, gaps = cases(options, "grabcut"), []
    sizes = PHOTOS[:2] if options.limit else PHOTOS
    for seeds_only in (False, True):
        for size, diagonals, count in sizes:
            if seeds_only and diagonals:
                continue
            problems = [
                photo_problem(options, case, size, diagonals, seeds_only)
                for case in spread(photos, count)
            ]
            task = f"{size[0]}x{size[1]}, {8 if diagonals else 4} neighbours"
            task += ", seeds only" * seeds_only
            yield from compare(task, problems, 2 if seeds_only else 5, 2, gaps)
    volumes = spread(cases(options, "hippocampus"), 2)
    for side, diagonals in [(32, False)] if options.limit else [(128, False), (64, True)]:
        problems = [volume_problem(case, side, diagonals) for case in volumes]
        yield from compare(f"{side}³, {26 if diagonals else 6} neighbours", problems, 5, 2, gaps)
    yield Row(f"Largest difference from {PEER}'s cut value", "share", max(gaps), at_most=1e-6)
    size = sizes[-1][0]
    ours, theirs = (peak_memory(prepare_memory, options, solver, size) for solver in (Ours, Theirs))
    yield Row(f"{size[0]}x{size[1]}: memory", "MB", ours, PEER, theirs, times_better=4)
