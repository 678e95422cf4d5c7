"""`find_rectilinear` and `scan`, with no prompt."""

from contextlib import nullcontext
from unittest import mock

import numpy as np
from PIL import Image

from shapecut import find_rectilinear, scan
from shapecut.classic import opposing_metrics
from shapecut.metrics import iou
from shapecut.samples import rectilinear as scenes
from shapecut.search import cues, starts, view

from .. import peers, recipes
from ..harness import Row, cases, each_timed, load, spread, timed

CANNY = "largest Canny contour"
PAPER = "Opposing Metrics as printed"
UNSCORED = "atlanta"  # Too shadowed to judge.


def run(options):
    documents, tiles = cases(options, "documents"), _tiles(options)
    windows = spread([pair for tile in tiles for pair in recipes.windows(*tile)], options.limit)
    yield from _documents(documents)
    yield from _windows(windows)
    yield from _whole_tiles(tiles[-1:] if options.limit else tiles)
    yield from _generated(options)
    yield from _scans(options)
    yield from _speed(documents, options)
    yield from _ablations(documents, windows)


def _tiles(options):
    folder = options.data / "tiles"
    paths = [path for path in sorted((folder / "images").iterdir()) if UNSCORED not in path.name]
    return [(load(p), load(folder / "masks" / f"{p.stem}.png").astype(int)) for p in paths]


def _first(image):
    """The first result's mask and confidence; empty and 0 if there is none."""
    found = find_rectilinear(image)
    return (found[0].mask, found[0].confidence) if found else (np.zeros(image.shape[:2], bool), 0)


def _documents(documents):
    masks, confidences = zip(*(_first(case.image) for case in documents), strict=True)
    ours = np.array([iou(mask, case.truth) for mask, case in zip(masks, documents, strict=True)])
    canny = np.array([iou(_largest_contour(case.image), case.truth) for case in documents])
    paper = np.mean([iou(_as_printed(case.image), case.truth) for case in documents])
    yield Row("documents, first result", "IoU", ours.mean(), CANNY, canny.mean(), at_least=0.92)
    yield Row("documents, first result", "IoU", ours.mean(), PAPER, paper)
    good, theirs = (ours > 0.9).mean(), (canny > 0.9).mean()
    yield Row("documents with IoU above 0.9", "share", good, CANNY, theirs, at_least=0.85)
    yield from _sorting("documents", ours > 0.9, confidences)


def _windows(windows):
    masks, confidences = zip(*(_first(image) for image, _ in windows), strict=True)
    hits = [recipes.hits_a_building(m, w[1]) for m, w in zip(masks, windows, strict=True)]
    paper = np.mean([recipes.hits_a_building(_as_printed(im), labels) for im, labels in windows])
    task = "tile windows whose first result is a building"
    yield Row(task, "share", np.mean(hits), PAPER, paper, at_least=0.7)
    yield from _sorting("tile windows", np.array(hits), confidences)


def _sorting(task, right, confidences):
    """How often a right result has more confidence than a wrong one."""
    if right.any() and not right.all():
        lead = np.subtract.outer(np.array(confidences)[right], np.array(confidences)[~right])
        yield Row(f"{task}, confidence of right over wrong", "AUC", (np.sign(lead).mean() + 1) / 2)


def _whole_tiles(tiles):
    matches, buildings, times = [], 0, []
    for image, labels in tiles:
        found, time = timed(find_rectilinear, image, 1000)
        areas, left = np.bincount(labels.ravel()), set(np.unique(labels)) - {0}
        buildings += len(left)
        times.append(time * 1e6 / labels.size)
        for one in found:
            shared = np.bincount(labels[one.window][one.patch], minlength=len(areas))
            hit = left & set(np.flatnonzero(2 * shared >= areas + shared.sum() - shared))
            left -= hit
            matches.append((one.confidence, bool(hit)))
    for least, name in ((0, "every result"), (0.5, "confidence above 0.5")):
        hits = [hit for confidence, hit in matches if confidence > least]
        yield Row(f"whole tiles, {name}, precision at IoU 0.5", "share", np.mean(hits))
        yield Row(f"whole tiles, {name}, recall at IoU 0.5", "share", sum(hits) / buildings)
    yield Row("whole tiles, a megapixel", "ms", np.mean(times))


def _generated(options):
    angles = spread(range(0, 91, 5), options.limit)
    for kind in scenes.NOTCHES:
        drawn = [scenes.noisy_shape(kind, angle, seed=2000 + angle) for angle in angles]
        found = [find_rectilinear(scene.image)[0] for scene in drawn]
        worst = min(iou(one.mask, s.masks[0]) for one, s in zip(found, drawn, strict=True))
        turns = np.subtract([one.angle for one in found], angles)
        task = f"noisy {kind} at 0 to 90 degrees"
        yield Row(f"{task}, worst", "IoU", worst, at_least=0.95)
        yield Row(f"{task}, worst angle", "degrees", abs((turns + 45) % 90 - 45).max(), at_most=1)
    scene = scenes.kanizsa()
    yield Row("Kanizsa square", "IoU", iou(_first(scene.image)[0], scene.masks[0]), at_least=0.95)


def _scans(options):
    kinds = {
        "a 1:3 receipt at a slant": {"aspect": 1 / 3, "tilt": 35},
        "a torn corner": {"aspect": 0.7, "torn": True},
        "a chequered desk": {"aspect": 0.7, "desk": "checks"},
    }
    for name, settings in kinds.items():
        right = []
        for seed in range(500, 500 + (options.limit or 20)):
            scene = scenes.photographed_page(seed, **settings)
            pages = scan(scene.image, 1)
            right.append(any(_is_true(page, scene, settings["aspect"]) for page in pages))
        yield Row(f"scan, {name}: corners within 2 px, aspect within 3%", "share", np.mean(right))


def _is_true(page, scene, aspect):
    corners = np.hypot(*(page.corners - scene.polygons[0].exterior.coords[:4]).T)
    return corners.max() <= 2 and abs(page.image.shape[1] / len(page.image) / aspect - 1) <= 0.03


def _speed(documents, options):
    photos = [case.image for case in documents]
    sizes = {"a 160-pixel photo": (photos, 0.25, None), "a 640-pixel photo": (photos, 1, 100)}
    sizes["12 MP"] = (spread(photos, 1 if options.limit else 8), 6.25, 20)
    for name, (images, zoom, target) in sizes.items():
        images = [_resized(image, 640 * zoom / max(image.shape)) for image in images]
        _, ours = each_timed(find_rectilinear, images)
        if options.sam and target:
            _, sam = each_timed(lambda im: peers.sam(im, (0, 0, *im.shape[:2])), spread(images, 5))
            yield Row(f"find, {name}", "ms", ours, peers.SAM, sam, times_better=target)
        else:
            yield Row(f"find, {name}", "ms", ours)
    yield Row("scan, 12 MP", "ms", each_timed(scan, images)[1])
    noise = np.random.default_rng(0).random((480, 640))
    yield Row("find, 640 pixels of noise: every scale", "ms", timed(find_rectilinear, noise)[1])
    for side in (40,) if options.limit else (40, 128, 280):
        volume = np.random.default_rng(0).standard_normal((side,) * 3, np.float32)
        volume[(slice(side // 4, side * 2 // 3),) * 3] += 3
        yield Row(f"find, a box in {side}^3", "ms", each_timed(find_rectilinear, [volume])[1])


def _ablations(documents, windows):
    """Each part taken away in turn, with the remaining weights as they are."""
    variants = {
        "everything": (nullcontext(), nullcontext()),
        "a blind grid of squares for the eigenvectors": (
            mock.patch.object(starts, "propose", _blind_squares),
            nullcontext(),
        ),
        "no rectilinear metric in fitting and ranking": (
            mock.patch.object(view, "SKEW_COST", 0.0),
            mock.patch.object(cues, "l2_over_l1", lambda steps, angle: np.ones(len(steps))),
        ),
        "no rectilinear cut": (mock.patch.object(view, "CUT", (0, 0)), nullcontext()),
    }
    shapes = [scenes.noisy_shape(kind, a) for kind in scenes.NOTCHES for a in (0, 20, 50)]
    for name, (first, second) in variants.items():
        with first, second:
            pages = [iou(_first(case.image)[0], case.truth) for case in documents]
            hits = [recipes.hits_a_building(_first(image)[0], labels) for image, labels in windows]
            drawn = [iou(_first(scene.image)[0], scene.masks[0]) for scene in shapes]
        yield Row(f"ablation, {name}: documents", "IoU", np.mean(pages))
        yield Row(f"ablation, {name}: tile windows", "share", np.mean(hits))
        yield Row(f"ablation, {name}: generated shapes", "IoU", np.mean(drawn))


def _blind_squares(colours, known):
    """Thirty proposals, about as many as the eigenvectors give, that ignore the image."""
    rows, cols = (np.indices(known.shape).T / known.shape).T
    return np.array(
        [
            np.maximum(abs(rows - (i + 1) / (n + 1)), abs(cols - (j + 1) / (n + 1))) < 0.7 / (n + 1)
            for n in range(1, 5)
            for i, j in np.ndindex(n, n)
        ]
    )


def _resized(image, zoom):
    size = round(image.shape[1] * zoom), round(image.shape[0] * zoom)
    return np.array(Image.fromarray(image).resize(size))


def _as_printed(image):
    """At the paper's 100 pixels, with a border cost that keeps it from halving the picture."""
    mask = opposing_metrics(_resized(image, 100 / max(image.shape)), beta=0.3, gamma=1)[0].mask
    return np.array(Image.fromarray(mask).resize(image.shape[1::-1]))


def _largest_contour(image):
    import cv2

    grey = cv2.GaussianBlur(cv2.cvtColor(peers.as_rgb8(image), cv2.COLOR_RGB2GRAY), (5, 5), 0)
    edges = cv2.dilate(cv2.Canny(grey, 50, 150), np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    hulls = sorted(map(cv2.convexHull, contours), key=cv2.contourArea)
    return cv2.fillPoly(np.zeros_like(grey), hulls[-1:], 1) > 0
