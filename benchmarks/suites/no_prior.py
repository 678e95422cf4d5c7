"""Segmenting with no prior."""

import numpy as np
from PIL import Image
from scipy import ndimage

import shapecut
from shapecut.metrics import iou

from ..harness import Row, cases, each_timed, load, peak_memory, spread, timed
from ..peers import GRABCUT, SAM, SAM_CASES, GrabCut, grabcut, sam
from ..recipes import box_with_margin


def mean_iou(masks, truths):
    return np.mean([iou(mask, truth) for mask, truth in zip(masks, truths, strict=True)])


def compare(task, inputs, truths, ours, peer, theirs, times_better=None, level=False):
    """Yield accuracy and time; with `level`, the peer's accuracy is the target."""
    (our_masks, our_time), (masks, time) = (each_timed(run, inputs) for run in (ours, theirs))
    score = mean_iou(masks, truths)
    yield Row(task, "IoU", mean_iou(our_masks, truths), peer, score, score if level else None)
    yield Row(task, "ms", our_time, peer, time, times_better=times_better)


def from_box(given):
    return shapecut.segment(*given).mask


def enlarged(case, pixels):
    factor = np.sqrt(pixels / case.truth.size)
    size = tuple(round(side * factor) for side in case.truth.shape[::-1])
    image = np.array(Image.fromarray(case.image).resize(size, Image.BICUBIC))
    truth = np.array(Image.fromarray(case.truth).resize(size))
    return (image, tuple(round(end * factor) for end in case.box)), truth


def prepare_memory(options, pixels, peer):
    case = cases(options, "grabcut")[0]
    segment = (lambda given: grabcut(*given)) if peer else from_box
    segment((case.image, case.box))
    given, _ = enlarged(case, pixels)
    return lambda: segment(given)


def box_rows(options, photos):
    def theirs(given):
        return grabcut(*given)

    inputs, truths = [(case.image, case.box) for case in photos], [case.truth for case in photos]
    yield from compare("`grabcut`, box", inputs, truths, from_box, GRABCUT, theirs, 10, level=True)
    if options.sam:
        few = spread(inputs, SAM_CASES), spread(truths, SAM_CASES)
        yield from compare("`grabcut`, box", *few, from_box, SAM, lambda given: sam(*given))
    few = spread(photos, 17)
    inputs = [(case.image, box_with_margin(case.truth, 0.25)) for case in few]
    truths = [case.truth for case in few]
    yield from compare("Box 25% too large", inputs, truths, from_box, GRABCUT, theirs)
    for pixels, target in [(2e4, None)] if options.limit else [(2e4, None), (12e6, 50)]:
        inputs, truths = zip(*(enlarged(case, pixels) for case in spread(photos, 2)), strict=True)
        task = f"Box, resized to {pixels / 1e6:g} MP"
        yield from compare(task, inputs, truths, from_box, GRABCUT, theirs, target)
    if not options.limit:
        ours, peer = (peak_memory(prepare_memory, options, 3e6, peer) for peer in (False, True))
        yield Row("Box, resized to 3 MP", "MB", ours, GRABCUT, peer)


def scribble_rows(options, photos):
    from skimage.segmentation import random_walker

    def ours(given):
        image, strokes = given
        return shapecut.segment(image, seeds=(strokes == 1).astype(np.int8) - (strokes == 2)).mask

    def walker(given):
        return random_walker(*given, mode="bf", channel_axis=-1) == 1

    folder = options.data / "grabcut/scribbles"
    inputs = [(case.image, load(folder / f"{case.name[:-3]}png")) for case in photos]
    truths = [case.truth for case in photos]
    yield from compare("`grabcut`, scribbles", inputs, truths, ours, "random walker", walker)


def carried_grabcut(frames, mask):
    """Each frame starts from the last one's mask, and may reach a little beyond it."""
    masks = []
    for frame in frames:
        if mask.any():
            mask = GrabCut(frame).start(mask, ndimage.binary_dilation(mask, iterations=15))
        masks.append(mask)
    return masks


def video_rows(options, name):
    frames, truths = (
        [load(path) for path in sorted((options.data / name / part).iterdir())][: options.limit]
        for part in ("images", "masks")
    )
    list(shapecut.follow(frames[:2], mask=truths[0]))
    ours, our_time = timed(lambda: [each.mask for each in shapecut.follow(frames, mask=truths[0])])
    theirs, time = timed(carried_grabcut, frames, truths[0] > 0)
    task = f"`{name}` from the first mask"
    yield Row(task, "IoU", mean_iou(ours, truths), GRABCUT, mean_iou(theirs, truths))
    yield Row(f"{task}, a frame", "ms", our_time / len(frames), GRABCUT, time / len(frames))


def run(options):
    photos = cases(options, "grabcut")
    yield from box_rows(options, photos)
    yield from scribble_rows(options, spread(photos, 25))
    for name in ("davis_blackswan", "davis_libby"):
        yield from video_rows(options, name)
