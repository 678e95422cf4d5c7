"""Learned shapes: accuracy"""

import functools
from dataclasses import replace
from statistics import mean

import numpy as np

import shapecut
from shapecut import ShapePrior, metrics

from .. import peers, silhouettes
from ..harness import Row, cases, spread
from ..probe import PROBE, Probe
from ..recipes import box_with_margin, occlude

# Masks only from a box; with images from a box; with images and no prompt.
TARGETS = {
    "horses": (0.82, 0.86, 0.80),
    "lungs": (0.88, 0.92, 0.91),
    "fetal_head": (0.93, 0.95, 0.87),
    "hippocampus": (0.80, 0.88, 0.86),
}
EACH_LABEL = 0.85
ALLOWED_COST = 0.03  # Of an occluder, and of training on few cases.
FEW = 10
LOOSE = 0.25
VARIED_CASES = 30  # A set, for the peers and for each variation of the task.


def run(options):
    for name in TARGETS:
        yield from one_set(options, name)
    yield from absence(options)
    yield from mpeg7(options)


@functools.cache
def fitted(options, name, images=True, count=None):
    training = cases(options, name, "train")[:count]
    return ShapePrior.fit(
        [c.truth for c in training], [c.image for c in training] if images else None
    )


def overlap(mask, truth):
    """IoU in 2-D and Dice in 3-D, as each field reports it."""
    return (metrics.dice if truth.ndim == 3 else metrics.iou)(mask, truth)


def results(prior, chosen, **options):
    return [shapecut.segment(case.image, case.box, prior=prior, **options) for case in chosen]


def score(prior, chosen, **options):
    pairs = zip(results(prior, chosen, **options), chosen, strict=True)
    return mean(overlap(result.mask, case.truth) for result, case in pairs)


def occluded(chosen, textured):
    return [replace(c, image=occlude(c.image, c.truth, c.occluder, textured)) for c in chosen]


def unboxed(chosen):
    return [replace(case, box=None) for case in chosen]


def one_set(options, name):
    test, targets = cases(options, name), TARGETS[name]
    some, flat = spread(test, VARIED_CASES), test[0].truth.ndim == 2
    unit, shape, full = (
        "IoU" if flat else "Dice",
        fitted(options, name, False),
        fitted(options, name),
    )
    boxed = score(full, some)
    yield Row(f"{name}: masks only, box", unit, score(shape, test), at_least=targets[0])
    yield Row(f"{name}: with images, box", unit, score(full, test), at_least=targets[1])
    yield Row(f"{name}: no prompt", unit, score(full, unboxed(test)), at_least=targets[2])
    loose = [replace(case, box=box_with_margin(case.truth, LOOSE)) for case in some]
    free = score(full, unboxed(some))
    yield Row(f"{name}: box 25% too large", unit, score(full, loose), "no prompt", free, free)
    for label, prior, plain in (
        ("with images", full, boxed),
        ("masks only", shape, score(shape, some)),
    ):
        for textured in (False, True):
            task = f"{name}: {label}, {'textured' if textured else 'plain'} occluder"
            hidden = score(prior, occluded(some, textured))
            yield Row(task, unit, hidden, "no occluder", plain, plain - ALLOWED_COST)
    few = score(fitted(options, name, True, FEW), some)
    yield Row(f"{name}: {FEW} cases, box", unit, few, "all cases", boxed, boxed - ALLOWED_COST)
    yield from beside_peers(options, name, some) if flat else volumes(full, test, some)


def beside_peers(options, name, some):
    full, chosen = fitted(options, name), spread(some, peers.SAM_CASES)
    rivals = {peers.GRABCUT: peers.grabcut} | ({peers.SAM: peers.sam} if options.sam else {})
    for peer, cut in rivals.items():
        theirs = mean(metrics.iou(cut(case.image, case.box), case.truth) for case in chosen)
        yield Row(f"{name}: box, {len(chosen)} cases", "IoU", score(full, chosen), peer, theirs)
    if not options.sam:
        return
    probe = Probe(cases(options, name, "train"))
    guesses = [probe(case.image) for case in chosen]
    theirs = mean(metrics.iou(p > 0.5, case.truth) for p, case in zip(guesses, chosen, strict=True))
    yield Row(
        f"{name}: no prompt, {len(chosen)} cases",
        "IoU",
        score(full, unboxed(chosen)),
        PROBE,
        theirs,
    )
    for label, prior in ("with images", full), ("masks only", fitted(options, name, False)):
        pairs = zip(guesses, unboxed(chosen), strict=True)
        ours = mean(score(prior, [case], probability=guess) for guess, case in pairs)
        yield Row(f"{name}: {label}, from the probe's output", "IoU", ours, PROBE, theirs, theirs)


def volumes(prior, test, some):
    found = results(prior, test)
    for label in prior.labels:
        pairs = zip(found, test, strict=True)
        dice = mean(
            metrics.dice(result.labels == label, case.truth == label) for result, case in pairs
        )
        yield Row(f"hippocampus: label {label}, box", "Dice", dice, at_least=EACH_LABEL)
    thick = [
        replace(case, image=thickened(case.image), truth=thickened(case.truth > 0) > 0.5)
        for case in some
    ]
    yield Row(
        "hippocampus: 3 mm slices, no prompt",
        "Dice",
        score(prior, unboxed(thick), spacing=(1, 3, 1)),
    )
    large = [off_centre(case, np.random.default_rng(at)) for at, case in enumerate(spread(some, 5))]
    yield Row(
        "hippocampus: off-centre in 50 times the volume, no prompt", "Dice", score(prior, large)
    )


def thickened(volume):
    slabs = volume[:, : volume.shape[1] // 3 * 3]
    return slabs.reshape(len(volume), -1, 3, volume.shape[2]).mean(axis=2)


def off_centre(case, rng):
    """Set a volume among its own voxels, shuffled."""
    room = [(before, 100 - before) for before in rng.integers(5, 95, 3)]
    image = np.pad(case.image, room)
    outside = np.pad(np.zeros(case.truth.shape, bool), room, constant_values=True)
    image[outside] = rng.choice(case.image.ravel(), outside.sum())
    return replace(case, image=image, truth=np.pad(case.truth, room), box=None)


def absence(options):
    """Show each prior the other sets' images, with no prompt."""
    names = [name for name in TARGETS if name != "hippocampus"]
    for name in names:
        others = [c for other in names if other != name for c in spread(cases(options, other), 10)]
        empty = mean(
            not result.objects for result in results(fitted(options, name), unboxed(others))
        )
        yield Row(f"{name}: empty result on other sets' images", "share", empty)


def mpeg7(options):
    classes = silhouettes.classes(options)
    rng, every = np.random.default_rng(0), [m for training, _ in classes.values() for m in training]
    scenes = {
        name: [silhouettes.scene(mask, every, rng) for mask in classes[name][1]]
        for name in spread(list(classes), options.limit)
    }
    chosen = [case for group in scenes.values() for case in group]
    plain = score(None, chosen)
    each = mean(
        score(ShapePrior.fit(classes[name][0], rotation=180), scenes[name]) for name in scenes
    )
    yield Row(
        "mpeg7: a prior for each class, masks only, box", "IoU", each, "no prior", plain, 0.85
    )
    one = score(ShapePrior.fit(every, rotation=180), chosen)
    yield Row(
        "mpeg7: one prior for 16 classes, masks only, box", "IoU", one, "no prior", plain, 0.85
    )
