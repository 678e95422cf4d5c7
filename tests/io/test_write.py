import csv
import json
import math
import pathlib

import numpy as np
import pytest
import shapely
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

import shapecut
from shapecut.image import windows
from shapecut.io import MaskSet, encode_table, write

ROWS, COLUMNS = np.mgrid[:40, :60]
LABELS = np.zeros((40, 60), np.int32)
LABELS[abs(np.hypot(ROWS - 20, COLUMNS - 20) - 11) < 4] = 1  # A ring.
LABELS[0, 0] = LABELS[1, 1] = 2  # Two pixels that touch at a corner.
LABELS[30:, 40:] = 300  # It holds the image's last pixel.


def result_of(labels, image):
    objects = []
    for value in np.unique(labels[labels > 0]).tolist():
        window = windows.bounds(labels == value)
        patch = labels[window] == value
        place = {"window": window, "patch": patch, "image_shape": labels.shape}
        objects.append(shapecut.Segment(id=value, label=value, confidence=0.75, **place))
    return shapecut.Result.of(objects, image)


@pytest.fixture
def photo(tmp_path, noise):
    Image.fromarray(noise(40, 60, 3)).save(tmp_path / "=photo.png")
    return result_of(LABELS, shapecut.read(tmp_path / "=photo.png"))


@pytest.fixture
def mapped(geotiff, noise):
    return result_of(LABELS, shapecut.read(geotiff(noise(40, 60, 3))))


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize(("name", "reader"), [("a.png", Image.open), ("a.TIF", tifffile.imread)])
def test_label_images(tmp_path, photo, name, reader):
    photo.save(tmp_path / "new" / name)
    assert_array_equal(reader(tmp_path / "new" / name), LABELS)


def test_a_stack_keeps_its_spacing(tmp_path, noise):
    metadata = {"axes": "ZYX", "spacing": 2.0, "unit": "um"}
    stack = noise(3, 40, 60)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(4, 4), metadata=metadata)
    result = result_of(np.stack([LABELS] * 3), shapecut.read(tmp_path / "a.tif"))
    result.save(tmp_path / "b.tif")
    assert_array_equal(tifffile.imread(tmp_path / "b.tif"), result.labels)
    assert shapecut.read(tmp_path / "b.tif").spacing == (2, 0.25, 0.25)
    result.save(tmp_path / "b.csv")
    row = rows_of(tmp_path / "b.csv")[-1]
    assert (row["volume"], row["unit"], row["i0"], row["k1"]) == ("75", "µm", "40", "3")
    with pytest.raises(ValueError, match="a volume must be saved as"):
        result.save(tmp_path / "b.png")


def test_geotiff_is_on_the_sources_grid(tmp_path, mapped):
    rasterio = pytest.importorskip("rasterio")
    mapped.save(tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as saved, rasterio.open(mapped.image.path) as source:
        assert (saved.crs, saved.transform) == (source.crs, source.transform)
        assert_array_equal(saved.read(1), LABELS)


def test_geopackage_and_geojson(tmp_path, mapped):
    geopandas = pytest.importorskip("geopandas")
    mapped.save(tmp_path / "a.gpkg")
    layer = geopandas.read_file(tmp_path / "a.gpkg")
    assert layer.crs.to_epsg() == 32633
    assert layer.is_valid.all()
    assert list(layer["id"]) == [1, 2, 300]
    assert list(layer.area) == list(layer["area"]) == [(LABELS == 1).sum() / 4, 0.5, 50]
    assert layer.geometry[2].bounds == (400_020, 5_999_980, 400_030, 5_999_985)

    mapped.save(tmp_path / "a.geojson")
    document = json.loads((tmp_path / "a.geojson").read_text())
    assert "crs" not in document
    ring = shapely.geometry.shape(document["features"][0]["geometry"])
    assert ring.exterior.is_ccw
    assert not ring.interiors[0].is_ccw
    back = geopandas.read_file(tmp_path / "a.geojson").to_crs(32633)
    assert back.hausdorff_distance(layer).max() < 1e-6


def test_geojson_is_cut_at_the_antimeridian(tmp_path, geotiff, noise):
    path = geotiff(noise(40, 60), "EPSG:3832", (1, 0, 3339535, 0, -1, -1.9e6))
    result_of(LABELS * (LABELS == 300), shapecut.read(path)).save(tmp_path / "a.geojson")
    parts = shapely.from_geojson((tmp_path / "a.geojson").read_text()).geoms[0].geoms
    assert sorted(round(part.centroid.x) for part in parts) == [-180, 180]


def test_coco_is_exact(tmp_path, photo):
    photo.save(tmp_path / "a.json")
    coco = pytest.importorskip("pycocotools.coco").COCO(tmp_path / "a.json")
    assert coco.imgs[1]["file_name"] == "=photo.png"
    for entry in coco.anns.values():
        assert_array_equal(coco.annToMask(entry), entry["id"] == LABELS)
    assert coco.anns[300]["bbox"] == [40, 30, 20, 10]


def test_coco_runs_agree_with_pycocotools(tmp_path):
    runs = pytest.importorskip("pycocotools.mask")
    for seed, share in enumerate([0.001, 0.5, 0.999, 1]):
        mask = np.random.default_rng(seed).random((70, 90)) < share
        write(result_of(mask.astype(int), mask), tmp_path / "a.json", overwrite=True)
        ours = json.loads((tmp_path / "a.json").read_text())["annotations"][0]["segmentation"]
        assert ours["counts"] == runs.encode(np.asfortranarray(mask))["counts"].decode()


@pytest.mark.parametrize("name", ["a.json", "a.labelme.json"])
def test_annotations_come_back_as_the_same_masks(tmp_path, photo, name):
    photo.save(tmp_path / name)
    assert_array_equal(MaskSet([tmp_path / name]).masks[0], LABELS)


def test_labelme_points_at_its_image(tmp_path, photo):
    write(photo, tmp_path / "labels" / "a.json", format="labelme")
    document = json.loads((tmp_path / "labels" / "a.json").read_text())
    assert document["imagePath"] == "../=photo.png"
    assert [shape["shape_type"] for shape in document["shapes"]] == ["mask"] + ["polygon"] * 3


def test_measurements_are_in_metres(tmp_path, mapped):
    mapped.save(tmp_path / "a.csv")
    ring, _, box = rows_of(tmp_path / "a.csv")
    expected = {"area": "50", "perimeter": "30", "length": "10", "width": "5", "unit": "m"}
    expected |= {"x0": "40", "y1": "40", "map_x": "400025", "map_y": "5999982.5"}
    assert {name: box[name] for name in expected} == expected
    assert float(ring["perimeter"]) == pytest.approx(math.pi * (15 + 7), rel=0.05)


def test_text_never_becomes_a_formula(tmp_path, photo):
    photo.save(tmp_path / "a.csv")
    assert rows_of(tmp_path / "a.csv")[0]["image"] == "'=photo.png"
    table = encode_table([{"=a": "@SUM(1)", "b": -1.5, "c": " +1", "d": "-x"}])
    assert table == b"'=a,b,c,d\r\n'@SUM(1),-1.5,' +1,'-x\r\n"


@pytest.mark.parametrize("suffix", ["png", "tif", "nii.gz", "gpkg", "geojson", "json", "csv"])
def test_an_empty_result_is_a_valid_file(tmp_path, mapped, suffix):
    path = tmp_path / f"empty.{suffix}"
    shapecut.Result.of([], mapped.image).save(path)
    if suffix in ("png", "tif", "nii.gz"):
        assert_array_equal(shapecut.read(path), np.zeros((40, 60)))
    elif suffix == "csv":
        assert rows_of(path) == []
    else:
        assert shapecut.io.MarkFile(path).of("map.tif").annotations == []


def test_nothing_is_replaced_unasked_and_an_input_never(tmp_path, photo):
    (tmp_path / "a.png").write_text("precious")
    with pytest.raises(FileExistsError, match="--overwrite"):
        photo.save(tmp_path / "a.png")
    assert (tmp_path / "a.png").read_text() == "precious"
    (tmp_path / "link.png").symlink_to(photo.image.path)
    for path in (photo.image.path, tmp_path / "link.png"):
        with pytest.raises(ValueError, match="is an input"):
            photo.save(path, overwrite=True)
    with pytest.raises(ValueError, match=r"must be one of \.png"):
        photo.save(tmp_path / "a.jpg")


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, photo, monkeypatch):
    def disk_fills(path, data):
        with path.open("wb") as file:
            file.write(data[:10])
        raise OSError("no space left")

    (tmp_path / "a.png").write_text("precious")
    monkeypatch.setattr(pathlib.Path, "write_bytes", disk_fills)
    with pytest.raises(OSError, match="no space"):
        photo.save(tmp_path / "a.png", overwrite=True)
    assert (tmp_path / "a.png").read_text() == "precious"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["=photo.png", "a.png"]
