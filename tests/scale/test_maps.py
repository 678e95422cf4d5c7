import datetime

import numpy as np
import pytest
import shapely
from shapely import affinity

from shapecut.image.polygons import rasterise
from shapecut.samples.town import town
from shapecut.scale import buildings, find_in_windows, footprints
from shapecut.scale.regions import read_regions
from shapecut.scale.workers import Workers

rasterio = pytest.importorskip("rasterio")
geopandas = pytest.importorskip("geopandas")

UTM = "EPSG:32633"
GRID = rasterio.Affine(0.3, 0, 4e5, 0, -0.3, 6e6)


def save(path, pixels, crs=UTM, transform=GRID):
    bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
    size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(path, "w", dtype=bands.dtype, crs=crs, transform=transform, **size) as file:
        file.write(bands)
    return path


def painted(polygons, shape):
    return sum(rasterise(polygon, np.s_[0 : shape[0], 0 : shape[1]]) for polygon in polygons) > 0


def photographed(mask):
    return np.random.default_rng(0).normal(70 + 110 * mask, 5).astype(np.uint8)


def rounded(polygons, radius=5):
    return shapely.buffer(shapely.buffer(polygons, -radius), radius)


def on_map(polygons, transform=GRID):
    return [affinity.affine_transform(polygon, transform.to_shapely()) for polygon in polygons]


def best_ious(found, truths):
    found = np.array(found)
    common = [shapely.area(shapely.intersection(found, truth)) for truth in truths]
    pairs = zip(common, truths, strict=True)
    return np.array([(c / (shapely.area(found) + truth.area - c)).max() for c, truth in pairs])


@pytest.fixture(scope="module")
def suburb(tmp_path_factory):
    scene, folder = town(), tmp_path_factory.mktemp("suburb")
    rough = sum(
        k * painted([blob], scene.labels.shape)
        for k, blob in enumerate(rounded(scene.footprints), 1)
    )
    files = save(folder / "town.tif", scene.image), save(folder / "rough.tif", rough.astype("u1"))
    return *files, scene.footprints


@pytest.mark.parametrize("scale", [np.uint8(1), np.float32(0.9), np.uint16(255)])
def test_regions_are_exact_however_they_are_cut(tmp_path, scale):
    mask = np.random.default_rng(1).random((60, 50)) < 0.58
    path = save(tmp_path / "mask.tif", mask * scale)
    whole, *cut = (read_regions(path, Workers(1), strip_pixels=n) for n in (10**6, 350, 1))
    outlines = [region.geometry for region in whole]
    assert shapely.is_valid(outlines).all()
    assert (painted(outlines, mask.shape) == mask).all()
    for regions in cut:
        assert [region.geometry.wkb for region in regions] == [each.wkb for each in outlines]


def test_probabilities_stored_as_bytes_are_thresholded(tmp_path):
    distance = np.hypot(*np.mgrid[-40:40, -40:40])
    path = save(tmp_path / "soft.tif", (255 / (1 + np.exp(distance / 3 - 7))).astype("u1"))
    (disc,) = read_regions(path, Workers(1))
    assert disc.geometry.area == pytest.approx(np.pi * 21**2, rel=0.02)


def test_a_mask_becomes_footprints_with_its_ids(tmp_path, suburb):
    raster, rough, truths = suburb
    footprints(raster, rough, tmp_path / "out.gpkg", overlay=tmp_path / "out.png")
    layer = geopandas.read_file(tmp_path / "out.gpkg")
    assert layer.crs == UTM
    assert list(layer["id"]) == list(range(1, len(truths) + 1))
    assert layer.is_valid.all()
    assert layer.area.sum() == pytest.approx(layer.union_all().area, abs=1e-4)
    assert layer["confidence"].between(0, 1).all()
    assert best_ious(layer.geometry, on_map(truths)).mean() > 0.94
    assert (tmp_path / "out.png").exists()


def test_features_in_another_crs_keep_their_attributes_and_none_is_dropped(tmp_path, suburb):
    raster, _, truths = suburb
    shapes = on_map(rounded(truths[:2]))
    shapes += [affinity.translate(shapes[0], 5000), shapes[0].exterior, None]
    fields = {
        "confidence": [0.5, None, 7, 8, 9],
        "floors": geopandas.pd.array([2, None, 2**40, 1, 1], dtype="Int64"),
        "name": ["=1+1", None, "Ærø", "", "x"],
        "built": [datetime.datetime(1999, 5, day) for day in range(1, 6)],
    }
    source = geopandas.GeoDataFrame(fields, geometry=shapes, crs=UTM).to_crs(4326)
    source.to_file(tmp_path / "rough.gpkg")
    footprints(raster, tmp_path / "rough.gpkg", tmp_path / "out.gpkg")
    before, after = (geopandas.read_file(tmp_path / name) for name in ("rough.gpkg", "out.gpkg"))
    assert after[list(fields)].equals(before[list(fields)])
    assert list(after["id"]) == [1, 2, 3, 4, 5]
    assert list(after["status"] == "refined") == [True, True, False, False, False]
    assert after["shapecut_confidence"].between(0, 1).all()
    assert after.geometry[2].hausdorff_distance(shapes[2]) < 1e-6

    footprints(raster, tmp_path / "rough.gpkg", tmp_path / "out.csv")
    assert "'=1+1" in (tmp_path / "out.csv").read_text()
    assert (
        len(footprints(raster, tmp_path / "rough.gpkg", tmp_path / "out.geojson").geometries) == 5
    )


@pytest.mark.parametrize("name", ["boxes.csv", "points.csv", "boxes.geojson", "coarse.tif"])
def test_other_kinds_of_rough(tmp_path, name):
    truth = affinity.rotate(shapely.box(50, 60, 110, 95), 25)
    raster = save(tmp_path / "a.tif", photographed(painted([truth], (160, 160))))
    (box,) = on_map([truth.buffer(3).envelope])
    (tmp_path / "boxes.csv").write_text("xmin,ymin,xmax,ymax\n" + ",".join(map(str, box.bounds)))
    (tmp_path / "points.csv").write_text("x,y\n80,78")
    geopandas.GeoSeries([box], crs=UTM).to_crs(4326).to_file(tmp_path / "boxes.geojson")
    coarse = painted([rounded(truth, 9)], (160, 160))[1::3, 1::3] * np.float32(0.8)
    save(tmp_path / "coarse.tif", coarse, transform=GRID @ rasterio.Affine.scale(3))
    (found,) = footprints(raster, tmp_path / name).geometries
    assert best_ious([found], on_map([truth])) > 0.96


def test_rough_from_another_place_is_refused(tmp_path, suburb):
    geopandas.GeoSeries([shapely.box(1, 1, 2, 2)], crs=4326).to_file(tmp_path / "far.geojson")
    with pytest.raises(ValueError, match=r"nothing in far\.geojson lies on the image"):
        footprints(suburb[0], tmp_path / "far.geojson")


def test_an_empty_mask_gives_an_empty_layer(tmp_path, suburb):
    rough = save(tmp_path / "none.tif", np.zeros((384, 512), np.uint8))
    footprints(suburb[0], rough, tmp_path / "out.gpkg")
    assert geopandas.read_file(tmp_path / "out.gpkg").empty


def test_corners_are_square_on_the_ground_at_sixty_degrees_north(tmp_path):
    degrees = rasterio.Affine(3e-6, 0, 15, 0, -3e-6, 60)  # Half as wide as tall.
    house = affinity.rotate(shapely.box(-9, -6, 9, 6), 30)
    centre = geopandas.GeoSeries([shapely.Point(degrees @ (150, 75))], crs=4326).to_crs(UTM)[0]
    truth = affinity.translate(house, centre.x, centre.y)
    outlines = geopandas.GeoSeries([truth, rounded(truth, 2)], crs=UTM).to_crs(4326)
    sharp, blob = (painted([shape], (150, 300)) for shape in on_map(outlines, ~degrees))
    raster = save(tmp_path / "a.tif", photographed(sharp), "EPSG:4326", degrees)
    rough = save(tmp_path / "b.tif", blob.astype("u1"), "EPSG:4326", degrees)
    for found in (footprints(raster, rough).geometries, None):
        if found is None:
            find_in_windows(raster, 1).save(tmp_path / "found.gpkg")
            found = geopandas.read_file(tmp_path / "found.gpkg").geometry
        (outline,) = geopandas.GeoSeries(found, crs=4326).to_crs(UTM)
        sides = np.diff(shapely.get_coordinates(outline), axis=0) @ (1, 1j)
        assert abs(np.angle(sides / np.roll(sides, 1), deg=True)) == pytest.approx(
            [90] * 4, abs=0.5
        )
        assert best_ious([outline], [truth]) > 0.96


def test_footprints_are_the_same_however_the_work_is_split(suburb, monkeypatch, cluster):
    raster, rough, _ = suburb
    address, workers = cluster
    whole = footprints(raster, rough)
    monkeypatch.setattr(buildings, "BUILDINGS_PER_TASK", 1)
    assert footprints(raster, rough, workers=2) == whole

    def kill_a_worker(done, total):
        if done == 2:
            workers[1].kill()

    assert footprints(raster, rough, scheduler=address, progress=kill_a_worker) == whole


def test_objects_on_seams_come_out_once_and_whole(tmp_path):
    # Windows of 200 span 0-200, 100-300 and 200-400; these lie across their ends and corners.
    centres = [(200, 200), (100, 300), (300, 97), (40, 40), (305, 350)]
    truths = [affinity.rotate(shapely.box(x - 19, y - 13, x + 19, y + 13), x) for x, y in centres]
    raster = save(tmp_path / "a.tif", photographed(painted(truths, (400, 400))))
    here, split = (
        find_in_windows(raster, window=200, min_area=30, workers=count) for count in (1, 2)
    )
    polygons = [each.polygon for each in here.objects]
    assert polygons == [each.polygon for each in split.objects]
    assert len(polygons) == len(truths)
    assert best_ious(polygons, truths).min() > 0.93


def test_an_object_wider_than_the_overlap_is_found_whole(tmp_path):
    truth = affinity.rotate(shapely.box(300, 200, 640, 400), 10)
    raster = save(tmp_path / "a.tif", photographed(painted([truth], (600, 900))))
    (found,) = find_in_windows(raster, min_area=50, workers=1).objects
    assert best_ious([found.polygon], [truth]) > 0.97
