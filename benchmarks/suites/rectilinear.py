"""`segment(prior="rectilinear")` from a box, a click or a rough mask."""

import contextlib
from functools import cached_property, partial
from unittest import mock

import numpy as np
import shapely
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import shapecut
from shapecut.grid.contrast import contrast_weights
from shapecut.image.polygons import rasterise, trace
from shapecut.metrics import iou, polis
from shapecut.rectilinear import frames, prior, search, view
from shapecut.samples.rectilinear import kanizsa, noisy_shape, outline, paint

from .. import peers
from ..harness import Row, cases, each_timed, spread, timed
from ..recipes import box_with_margin, degrade
from .footprints import REGULARISER, corners_of, regularised, vertex_count

segment = partial(shapecut.segment, prior="rectilinear")
RIGHT = 0.75  # The IoU from which a result counts as right.


def run(options):
    buildings = cases(options, "buildings")
    yield from _from_boxes(options, "buildings", buildings, at_least=0.87, times_better=3)
    yield from _from_boxes(options, "documents", spread(cases(options, "documents"), 16))
    yield from _from_other_prompts(buildings)
    yield from _from_rough_masks(buildings)
    yield from _generated(options)
    yield from _ablations(buildings)
    yield from _sizes(options)


def _mean_iou(masks, some):
    return float(np.mean([iou(mask, case.truth) for mask, case in zip(masks, some, strict=True)]))


def _boxed(case):
    return segment(case.image, box=case.box).mask


def _click(truth):
    seeds = np.zeros(truth.shape, int)
    seeds.flat[ndimage.distance_transform_edt(np.pad(truth, 1))[1:-1, 1:-1].argmax()] = 1
    return seeds


def _from_boxes(options, name, some, at_least=None, times_better=None):
    ours, our_ms = each_timed(_boxed, some)
    theirs, their_ms = each_timed(lambda case: peers.grabcut(case.image, case.box), some)
    task = f"{name}, box"
    yield Row(task, "IoU", _mean_iou(ours, some), peers.GRABCUT, _mean_iou(theirs, some), at_least)
    yield Row(task, "ms", our_ms, peers.GRABCUT, their_ms, times_better=times_better)
    if options.sam:
        few = spread(some, peers.SAM_CASES)
        ours, our_ms = each_timed(_boxed, few)
        theirs, their_ms = each_timed(lambda case: peers.sam(case.image, case.box), few)
        task = f"{task}, {len(few)} cases"
        yield Row(task, "IoU", _mean_iou(ours, few), peers.SAM, _mean_iou(theirs, few))
        yield Row(task, "ms", our_ms, peers.SAM, their_ms)


def _from_other_prompts(some):
    for name, margin, target in (("exact box", 0, 0.86), ("box 25% too large", 0.25, 0.76)):
        masks = [segment(case.image, box=box_with_margin(case.truth, margin)).mask for case in some]
        yield Row(f"buildings, {name}", "IoU", _mean_iou(masks, some), at_least=target)
    clicks = [(case.image, None, _click(case.truth)) for case in some]
    results, ms = each_timed(lambda given: segment(*given), clicks)
    scores = [iou(result.mask, case.truth) for result, case in zip(results, some, strict=True)]
    yield Row("buildings, one click", "IoU", float(np.mean(scores)), at_least=0.74)
    yield Row("buildings, one click", "ms", ms)
    if min(scores) < RIGHT <= max(scores):
        area = roc_auc_score(np.array(scores) >= RIGHT, [result.confidence for result in results])
        yield Row(f"buildings, one click: confidence tells IoU above {RIGHT}", "AUC", area)


def _from_rough_masks(some):
    roughs = [degrade(case.truth, seed) for seed, case in enumerate(some)]
    results = [segment(case.image, mask=rough) for case, rough in zip(some, roughs, strict=True)]
    ours = [shapely.union_all([one.polygon for one in result.objects]) for result in results]
    theirs = regularised([trace(rough) for rough in roughs])
    truths = [corners_of(case.truth) for case in some]
    before, task = _mean_iou(roughs, some), "buildings, degraded mask"
    their_masks = [
        rasterise(polygon, np.s_[0 : rough.shape[0], 0 : rough.shape[1]])
        for polygon, rough in zip(theirs, roughs, strict=True)
    ]
    gains = [_mean_iou(masks, some) - before for masks in ([r.mask for r in results], their_masks)]
    yield Row(f"{task}: gain over {before:.3f}", "IoU", gains[0], REGULARISER, gains[1], 0.04)
    mine, peer = (float(np.mean(list(map(polis, side, truths)))) for side in (ours, theirs))
    yield Row(f"{task}: PoLiS", "px", mine, REGULARISER, peer, at_most=peer)
    mine, peer = (vertex_count(side) / vertex_count(truths) for side in (ours, theirs))
    yield Row(f"{task}: vertices over the truth's", "x", mine, REGULARISER, peer, at_most=1.5)


def _generated(options):
    angles = spread(range(0, 91, 5), options.limit)
    scenes = [(noisy_shape(kind, a, seed=a), a) for kind in ("rectangle", "L") for a in angles]
    scores, errors = [], []
    for scene, angle in [*scenes, (kanizsa(), 0)]:
        (truth,) = scene.masks
        for prompt in ({"box": box_with_margin(truth, 0.08)}, {"seeds": _click(truth)}):
            found = segment(scene.image, **prompt).objects[0]
            scores.append(iou(found.mask, truth))
            errors.append(abs((found.angle - angle + 45) % 90 - 45))
    task = "Generated rectangles, L shapes and the Kanizsa square, box or click"
    yield Row(f"{task}: worst", "IoU", min(scores), at_least=0.95)
    yield Row(f"{task}: worst angle", "degrees", max(errors), at_most=1)


class _EuclideanView(view.View):
    """The same evidence of colour and prior, on the graph that is used without a shape prior."""

    @cached_property
    def graph(self):
        return shapecut.GridGraph(contrast_weights(self.values, diagonals=True))


def _as_cut(picture, belief, mask):
    return prior.Outline(*prior.sharpen(picture, belief.view.frame, mask), confidence=0.0)


def _ablations(some):
    steps = {
        "without fitted walls": mock.patch.object(prior, "_walled", _as_cut),
        "and with a Euclidean perimeter": mock.patch.object(search, "View", _EuclideanView),
        "and in the image's frame": mock.patch.object(frames, "wall_angle", lambda *_: 0.0),
    }
    with contextlib.ExitStack() as removed:
        for name, patch in steps.items():
            removed.enter_context(patch)
            yield Row(f"buildings, box, {name}", "IoU", _mean_iou(map(_boxed, some), some))
    plain = [shapecut.segment(case.image, box=case.box).mask for case in some]
    yield Row("buildings, box, no prior", "IoU", _mean_iou(plain, some))


def _sizes(options):
    for side in (100, 1000) if options.limit else (100, 1000, 3500):
        truth = outline("L", (side / 2, side / 2), (side / 2, 0.4 * side), 20)
        scene = paint([truth], [190], (side, side), background=110, noise=10)
        box = box_with_margin(scene.masks[0], 0.08)
        results, ms = each_timed(partial(segment, box=box), [scene.image] * 3)
        task = f"Generated L, box, {side} x {side}"
        peer = (peers.GRABCUT, timed(peers.grabcut, scene.image, box)[1]) if side <= 1000 else ()
        yield Row(task, "ms", ms, *peer)
        error = shapely.hausdorff_distance(results[0].objects[0].polygon, truth)
        yield Row(f"{task}: worst corner", "px", error, at_most=1)
