"""Footprints from rough geometries, against the polygons that the pictures were drawn from."""

import itertools
import pickle

import numpy as np
import pytest
import shapely
from shapely import affinity

from shapecut.footprints import reconcile, refine, window_of
from shapecut.image.polygons import rasterise, trace
from shapecut.rectilinear.geometry import mapped, rings_of
from shapecut.samples.rectilinear import outline, paint
from shapecut.samples.town import town

NORTH_UP = np.diag([0.3, -0.3])


@pytest.fixture(scope="module")
def scene():
    return town()


def refined(image, rough, ground=NORTH_UP, **options):
    window = window_of(rough, ground, image.shape)
    return refine(window and image[window], window, rough, ground, **options)


def footprints(image, roughs, ground=NORTH_UP, **options):
    return reconcile([refined(image, rough, ground, **options) for rough in roughs])


def blobby(polygon, seed=0, jitter=1.5):
    """Round corners, and an edge that wanders."""
    soft = polygon.buffer(-5).buffer(5).segmentize(4)
    phase = np.random.default_rng(seed).uniform(0, 7, 2)
    return shapely.transform(soft, lambda xy: xy + jitter * np.sin(xy[:, ::-1] / 7 + phase))


def overlap(first, second):
    return (first & second).area / (first | second).area


def turns(polygon, ground=NORTH_UP):
    """The degrees by which the outline turns at each vertex, on the ground."""
    rings = [np.diff(ring @ [1, 1j]) for ring in rings_of(mapped(polygon, ground))[0]]
    return np.concatenate([abs(np.angle(ring / np.roll(ring, 1), deg=True)) for ring in rings])


def assert_apart(found):
    for first, second in itertools.combinations([one.geometry for one in found], 2):
        assert (first & second).area < 1e-6


@pytest.mark.parametrize(
    ("rough", "options", "least"),
    [
        (blobby, {}, 0.96),
        (lambda truth: truth.envelope.buffer(3).envelope, {"kind": "box"}, 0.94),
        (lambda truth: truth.envelope.buffer(3).envelope, {}, 0.94),
        (lambda truth: shapely.Point(shapely.maximum_inscribed_circle(truth).coords[0]), {}, 0.85),
    ],
    ids=["outlines", "boxes", "boxes given as outlines", "points"],
)
def test_a_town_comes_out_square_valid_and_apart(scene, rough, options, least):
    found = footprints(scene.image, [rough(truth) for truth in scene.footprints], **options)
    geometries = [one.geometry for one in found]
    assert np.mean(list(map(overlap, geometries, scene.footprints))) > least
    assert shapely.is_valid(geometries).all()
    assert np.median([one.confidence for one in found]) > 0.8
    assert np.isclose(np.concatenate(list(map(turns, geometries))), 90).mean() > 0.9
    assert_apart(found)


@pytest.mark.parametrize("greys", [(200, 150, 230, 170), (200,) * 4], ids=["seen", "unseen"])
@pytest.mark.parametrize("seed", range(6))
def test_row_houses_share_their_walls(greys, seed):
    houses = [shapely.box(50 + 35 * k, 70, 85 + 35 * k, 130) for k in range(4)]
    houses = [affinity.rotate(house, 13 * seed, origin=(120, 100)) for house in houses]
    image = paint(houses, greys, (200, 240), background=80, noise=4).image
    rng = np.random.default_rng(seed)
    corners = [shapely.get_coordinates(house)[:4] for house in houses]
    found = footprints(
        image, [shapely.Polygon(xy + rng.uniform(-1.5, 1.5, (4, 2))) for xy in corners]
    )
    geometries = [one.geometry for one in found]
    assert min(map(overlap, geometries, houses)) > 0.9
    assert np.concatenate(list(map(turns, geometries))) == pytest.approx([90] * 16, abs=1e-6)
    on_map = [affinity.affine_transform(g, [0.3, 0, 0, -0.3, 5e5, 6e6]) for g in geometries]
    assert shapely.coverage_is_valid(on_map)
    for first, second in itertools.pairwise(on_map):
        assert (first & second).area == 0
        assert (first & second).length == pytest.approx(18, abs=0.5)


def test_an_alley_stays_open():
    houses = [shapely.box(40, 60, 100, 130), shapely.box(104, 60, 170, 130)]
    image = paint(houses, [200, 200], (200, 240), background=80, noise=4).image
    first, second = footprints(image, [blobby(house, jitter=0.5) for house in houses])
    assert first.geometry.distance(second.geometry) == pytest.approx(4, abs=0.5)


@pytest.mark.parametrize(
    "ground", [np.diag([0.15, -0.3]), np.array([[0.25, 0.12], [0.05, -0.3]])], ids=["60 N", "skew"]
)
def test_corners_are_square_on_the_ground(ground):
    truth = mapped(outline("L", (0, 0), (24, 20), 27), np.linalg.inv(ground))
    truth = affinity.translate(truth, 130, 100)
    image = paint([truth], [200], (200, 260), background=80, noise=5).image
    (found,) = footprints(image, [blobby(truth)], ground)
    assert turns(found.geometry, ground) == pytest.approx([90] * 6, abs=1e-6)
    assert overlap(found.geometry, truth) > 0.98


@pytest.mark.parametrize("limit", [0, 0.3, 1.0, 2.0])
def test_the_maximum_deviation_holds(scene, limit):
    roughs = [blobby(truth, k) for k, truth in enumerate(scene.footprints)]
    found = footprints(scene.image, roughs, max_deviation=limit)
    for one, rough in zip(found, roughs, strict=True):
        if one.status == "refined":
            rims = mapped(shapely.boundary([one.geometry, rough]), NORTH_UP)
            assert shapely.hausdorff_distance(*rims, densify=0.02) <= limit
    statuses = {one.status for one in found}
    assert limit > 0.3 or statuses == {"unchanged"}
    assert limit < 2 or statuses == {"refined"}
    assert_apart(found)


def test_what_cannot_be_improved_is_passed_through_and_marked(scene):
    image = scene.image.astype(float)
    image[:120, :120] = np.nan
    roughs = [
        ("nodata", shapely.box(20, 20, 60, 60)),
        ("outside", shapely.box(900, 20, 960, 60)),
        ("outside", shapely.box(-30, 200, 30, 260)),
        ("outside", shapely.Point(-5, 300)),
        ("too large", shapely.box(1e6, 0, 2e6, 1e6)),
        ("unchanged", shapely.box(200.1, 5.1, 200.3, 5.3)),
        ("unsupported", shapely.LineString([(0, 0), (50, 50)])),
        ("unsupported", shapely.Point(np.inf, 3)),
        ("unsupported", shapely.Polygon()),
        ("unsupported", None),
    ]
    found = footprints(image, [rough for _, rough in roughs])
    assert [(one.status, one.geometry) for one in found] == roughs
    assert all(one.confidence == 0 for one in found)


def test_awkward_polygons_come_out_valid_with_their_holes_and_parts():
    house = shapely.box(60, 50, 160, 140)
    image = paint([house], [200], (200, 240), background=80, noise=4).image
    diagonal = np.zeros(image.shape, bool)
    diagonal[50:95, 60:110] = diagonal[95:140, 110:160] = True
    bow_tie, corner_to_corner, courtyard, with_shed = (
        refined(image, rough).geometry
        for rough in (
            shapely.Polygon([(60, 50), (160, 140), (160, 50), (60, 140)]),
            trace(diagonal),
            house - shapely.Point(110, 95).buffer(6),
            house | shapely.box(180, 60, 188, 68),
        )
    )
    assert shapely.is_valid([bow_tie, corner_to_corner, courtyard, with_shed]).all()
    assert bow_tie.contains(shapely.MultiPoint([(70, 95), (150, 95)]))
    assert corner_to_corner.contains(shapely.MultiPoint([(80, 70), (140, 120)]))
    assert len(courtyard.interiors) == 1 and turns(courtyard) == pytest.approx([90] * 8)
    assert len(with_shed.geoms) == 2


def test_two_marks_on_one_roof_keep_both_features(scene):
    point = shapely.maximum_inscribed_circle(scene.footprints[0]).coords[0]
    first, second = footprints(scene.image, [shapely.Point(point)] * 2)
    assert (first.status, second.status) == ("refined", "duplicate")
    assert second.geometry == shapely.Point(point)


@pytest.mark.parametrize("seed", range(6))
def test_random_overlapping_outlines_end_valid_and_apart(scene, seed):
    rng = np.random.default_rng(seed)
    places = rng.uniform(100, 220, (14, 2))
    roughs = [outline("L", place, rng.uniform(25, 50, 2), rng.uniform(0, 90)) for place in places]
    found = footprints(scene.image, roughs)
    assert all(one.geometry.is_valid and one.geometry.area > 0 for one in found)
    assert_apart([one for one in found if one.status != "duplicate"])


def test_a_footprint_depends_only_on_its_own_window(scene):
    rough = blobby(scene.footprints[3])
    window = window_of(rough, NORTH_UP, scene.image.shape)
    elsewhere = np.zeros_like(scene.image)
    elsewhere[window] = scene.image[window]
    sent = pickle.loads(pickle.dumps(refined(elsewhere, rough)))
    assert sent.geometry.wkb == refined(scene.image, rough).geometry.wkb


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "blob"}, "kind"),
        ({"max_deviation": -1}, "max_deviation"),
        ({"max_deviation": np.nan}, "max_deviation"),
        ({"ground": np.zeros((2, 2))}, "ground"),
    ],
)
def test_bad_arguments_are_named(scene, options, message):
    with pytest.raises(ValueError, match=message):
        refined(scene.image, scene.footprints[0], **options)


def test_the_towns_labels_are_its_footprints(scene):
    whole = np.s_[0 : scene.labels.shape[0], 0 : scene.labels.shape[1]]
    for label, polygon in enumerate(scene.footprints, 1):
        assert np.array_equal(rasterise(polygon, whole), scene.labels == label)
    assert np.array_equal(town((96, 96), 5).image, town((96, 96), 5).image)
