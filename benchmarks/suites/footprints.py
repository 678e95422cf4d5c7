"""Footprints on whole aerial tiles, from true masks degraded as a network might give them."""

import warnings

import numpy as np
import shapely
from scipy import ndimage

from shapecut.footprints import reconcile, refine, window_of
from shapecut.image import windows
from shapecut.image.polygons import rasterise, trace
from shapecut.metrics import iou, polis
from shapecut.rectilinear.geometry import window_around

from ..harness import Row, load, spread, timed
from ..recipes import degrade

REGULARISER = "buildingregulariser"
TOLERANCE = 2.0  # Pixels. Its docs advise two to three times the pixel size.
CORNER_TOLERANCE = 1.5  # Pixels. Takes the steps out of a traced true mask.
# Metres a pixel, by which gaps between neighbours are judged.
TILES = {
    "banepa-a__tile.tif": 0.13,
    "inria__tile.tif": 0.3,
    "kampala-a__tile.tif": 0.15,
    "kampala-b__tile.tif": 0.15,
    "whu-2_102__tile.png": 0.3,
    "whu-2_1133__tile.png": 0.3,
}


def run(options):
    tiles = [_tile(options, name) for name in spread(list(TILES), options.limit)]
    image, ground, _, roughs = tiles[0]
    _footprints(image, ground, roughs[:3]), regularised(roughs[:3])
    ours, theirs, truths, our_ms, their_ms, faults = [], [], [], 0.0, 0.0, 0
    for image, ground, true, roughs in tiles:
        found, ms = timed(_footprints, image, ground, roughs)
        peer, peer_ms = timed(_regularise, roughs)
        ours, theirs, truths = ours + found, theirs + _by_feature(peer, len(roughs)), truths + true
        our_ms, their_ms, faults = our_ms + ms, their_ms + peer_ms, faults + _faults(found)
    task = f"tiles, {len(truths)} buildings"
    mine, peer = (float(np.mean(list(map(_pixel_iou, side, truths)))) for side in (ours, theirs))
    yield Row(task, "IoU", mine, REGULARISER, peer, at_least=peer + 0.03)
    corners = shapely.simplify(truths, CORNER_TOLERANCE)
    mine, peer = (_mean_polis(side, corners) for side in (ours, theirs))
    yield Row(f"{task}: PoLiS", "px", mine, REGULARISER, peer, at_most=peer)
    yield Row(f"{task}: invalid polygons and overlapping pairs", "count", faults, at_most=0)
    each = our_ms / len(truths), REGULARISER, their_ms / len(truths)
    yield Row(f"{task}: time a building", "ms", *each, times_better=0.25)


def regularised(polygons):
    """buildingregulariser's polygon for each of some in pixels."""
    return _by_feature(_regularise(polygons), len(polygons))


def corners_of(mask):
    return trace(mask).simplify(CORNER_TOLERANCE)


def vertex_count(polygons):
    rings = shapely.get_rings(shapely.get_parts(polygons))
    return int((shapely.get_num_coordinates(rings) - 1).sum())


def _regularise(polygons):
    import geopandas
    from buildingregulariser import regularize_geodataframe

    table = geopandas.GeoDataFrame({"feature": range(len(polygons))}, geometry=polygons, crs=3857)
    with warnings.catch_warnings(action="ignore"):
        return regularize_geodataframe(table, simplify_tolerance=TOLERANCE, num_cores=1)


def _by_feature(table, count):
    return [shapely.union_all(table.geometry[table.feature == k].buffer(0)) for k in range(count)]


def _tile(options, name):
    folder = options.data / "tiles"
    labels = load((folder / "masks" / name).with_suffix(".png"))
    truths, roughs = [], []
    found = [(k, box) for k, box in enumerate(ndimage.find_objects(labels), start=1) if box]
    for label, box in spread(found, options.limit):
        near = windows.grow(box, 30, labels.shape)
        if (rough := degrade(labels[near] == label, label)).any():
            truths.append(trace(labels[near] == label, near))
            roughs.append(trace(rough, near))
    return load(folder / "images" / name), np.diag([1, -1]) * TILES[name], truths, roughs


def _footprints(image, ground, roughs):
    boxes = [window_of(rough, ground, image.shape) for rough in roughs]
    each = [
        refine(image[box], box, rough, ground) for box, rough in zip(boxes, roughs, strict=True)
    ]
    return [footprint.geometry for footprint in reconcile(each)]


def _pixel_iou(polygon, truth):
    window = window_around(shapely.GeometryCollection([polygon, truth]))
    return iou(rasterise(polygon, window), rasterise(truth, window))


def _mean_polis(polygons, truths):
    """Features that came back empty are left out."""
    distances = np.array(list(map(polis, polygons, truths)))
    return float(distances[np.isfinite(distances)].mean())


def _faults(polygons):
    polygons = np.array(polygons)
    first, second = shapely.STRtree(polygons).query(polygons)
    shared = shapely.intersection(polygons[first[first < second]], polygons[second[first < second]])
    return int((~shapely.is_valid(polygons)).sum() + (shapely.area(shared) > 1e-6).sum())
