"""Learned shapes: time and memory"""

import numpy as np
from scipy import ndimage

import shapecut
from shapecut import ShapePrior
from shapecut.samples import creatures

from .. import peers
from ..harness import Row, cases, each_timed, peak_memory, spread, timed
from ..probe import PROBE, Probe

TIMED_CASES = 12
MEMORY_LIMIT = 2000  # MB.


def run(options):
    for name in ("horses", "lungs", "fetal_head"):
        yield from times(options, name)
    masks, volumes = (1000, 30) if options.limit is None else (50, 2)
    yield Row(
        f"fit {masks} masks with images", "MB", peak_memory(many_masks, masks), at_most=MEMORY_LIMIT
    )
    used = peak_memory(large_volumes, volumes)
    yield Row(
        f"fit {volumes} volumes of 256^3 with images, read lazily", "MB", used, at_most=MEMORY_LIMIT
    )


def times(options, name):
    training, chosen = cases(options, name, "train"), spread(cases(options, name), TIMED_CASES)
    masks, images = [case.truth for case in training], [case.image for case in training]
    _, grabcut = each_timed(lambda case: peers.grabcut(case.image, case.box), chosen)
    shapecut.segment(images[0], training[0].box, prior=ShapePrior.fit(masks[:2]))  # Warms up.
    shape, fit_shape = timed(ShapePrior.fit, masks)
    full, fit_full = timed(ShapePrior.fit, masks, images)
    yield Row(
        f"{name}: fit {len(masks)} masks",
        "ms",
        fit_shape,
        "2 GrabCuts",
        2 * grabcut,
        times_better=1,
    )
    yield Row(
        f"{name}: fit with images", "ms", fit_full, "30 GrabCuts", 30 * grabcut, times_better=1
    )

    def time_of(prior, chosen, boxed=True):
        return each_timed(
            lambda c: shapecut.segment(c[0], c[1] if boxed else None, prior=prior), chosen
        )[1]

    usual = [(case.image, case.box) for case in chosen]
    ours = time_of(full, usual)
    yield Row(
        f"{name}: box, masks only",
        "ms",
        time_of(shape, usual),
        peers.GRABCUT,
        grabcut,
        times_better=10,
    )
    yield Row(f"{name}: box, with images", "ms", ours, peers.GRABCUT, grabcut, times_better=10)
    # GrabCut takes half a minute on a large grey picture, so sizes vary on the horses alone.
    for zoom in (0.4, 3.2) if name == "horses" else ():
        resized = [zoomed(chosen[0], zoom)]
        _, theirs = each_timed(lambda case: peers.grabcut(*case), resized)
        yield Row(
            f"{name}: box, {zoom**2:.2g} times the pixels",
            "ms",
            time_of(full, resized),
            peers.GRABCUT,
            theirs,
        )
    unprompted = time_of(full, usual, boxed=False)
    if not options.sam:
        yield Row(f"{name}: no prompt", "ms", unprompted)
        return
    _, sam = each_timed(lambda case: peers.sam(*case), usual[:3])
    yield Row(f"{name}: box, with images", "ms", ours, peers.SAM, sam, times_better=100)
    _, probe = each_timed(Probe(training[:2]), images[:3])
    yield Row(f"{name}: no prompt", "ms", unprompted, PROBE, probe)


def zoomed(case, zoom):
    image = ndimage.zoom(case.image, (zoom, zoom, 1)[: case.image.ndim], order=1)
    return image, tuple(int(zoom * end) for end in case.box)


def many_masks(count):
    images, masks = creatures.training_set("octopus", count, rotation=180)
    return lambda: ShapePrior.fit(masks, images)


class Enlarged:
    """Small volumes, each blown up to 256^3 only when it is asked for, as a file would be read."""

    def __init__(self, volumes):
        self._volumes = volumes

    def __len__(self):
        return len(self._volumes)

    def __getitem__(self, index):
        volume = self._volumes[index]
        for axis, size in enumerate(volume.shape):
            volume = volume.take(np.arange(256) * size // 256, axis)
        return volume


def large_volumes(count):
    volumes, labels = creatures.volume_set(count)
    return lambda: ShapePrior.fit(Enlarged(labels), Enlarged(volumes))
