import pkgutil
import subprocess
import sys

import numpy as np
import pytest
import tifffile

import shapecut
import shapecut.napari
from shapecut.metrics import iou
from shapecut.samples import creatures

BOX = (22, 12, 78, 68)


@pytest.fixture
def geotiff(tmp_path, blocks):
    rasterio = pytest.importorskip("rasterio")
    place = {"crs": "EPSG:32631", "transform": rasterio.Affine(0.5, 0, 500_000, 0, -0.5, 5_700_000)}
    path = tmp_path / "map.tif"
    with rasterio.open(path, "w", "GTiff", 160, 100, 5, dtype="uint16", **place) as file:
        file.write(np.stack([blocks * np.uint16(band) for band in range(5, 10)]))
    return path


def test_map_is_saved_in_its_place(launch, answer, geotiff, tmp_path):
    geopandas = pytest.importorskip("geopandas")
    user = launch(geotiff, "rectilinear")
    user.box(BOX)
    answer(tmp_path / "roofs", "GeoPackage (*.gpkg)")
    user.press(user.panel.save)
    saved = geopandas.read_file(tmp_path / "roofs.gpkg")
    assert saved.crs == "EPSG:32631"
    assert saved.total_bounds == pytest.approx((500_010, 5_699_965, 500_030, 5_699_985), abs=0.2)


def test_file_opened_by_napari_keeps_its_place_and_is_never_replaced(
    user, answer, blocks, tmp_path
):
    rasterio = pytest.importorskip("rasterio")
    path, transform = tmp_path / "map.tif", rasterio.Affine(2, 0, 500_000, 0, -2, 5_700_000)
    with rasterio.open(path, "w", "GTiff", 160, 100, 1, "EPSG:32631", transform, "uint8") as file:
        file.write(blocks, 1)
    before = path.read_bytes()
    user.viewer.open(path, plugin="napari")
    user.box(BOX)
    answer(path)
    user.press(user.panel.save)
    assert "is an input" in user.messages[-1] and path.read_bytes() == before

    user.labels[0, 0] = 7
    answer(tmp_path / "labels.tif")
    user.press(user.panel.save)
    with rasterio.open(tmp_path / "labels.tif") as file:
        assert file.transform == transform
        np.testing.assert_array_equal(file.read(1), user.labels)
    assert user.labels[0, 0] == 7


def test_medical_volume_with_a_labelled_model(launch, answer, tmp_path):
    nibabel = pytest.importorskip("nibabel")
    volumes, labels = creatures.volume_set(5)
    shapecut.ShapePrior.fit(labels[:4]).save(tmp_path / "organ.npz")
    affine = np.diag([-1.0, 1, 1, 1])
    nibabel.save(nibabel.Nifti1Image(volumes[4][::-1], affine), tmp_path / "scan.nii.gz")
    user = launch(tmp_path / "scan.nii.gz", tmp_path / "organ.npz")
    assert user.panel.priors.choice.currentText() == "organ.npz"
    where = np.argwhere(labels[4])
    low, high = where.min(0) - 1.5, where.max(0) + 1.5
    user.viewer.dims.set_point(2, plane := round((low[2] + high[2]) / 2))
    user.panel.tools.box_depth.setValue(int(high[2] - low[2]))
    user.drag((*low[:2], plane), (*high[:2], plane))
    assert iou(user.labels > 0, labels[4] > 0) > 0.5
    user.panel.tools.part.setCurrentText("Part 2")
    head = (*np.argwhere(user.labels[..., plane] == 1)[0], plane)
    user.drag(head)
    assert user.labels[head] == 2

    answer(tmp_path / "organ.nii.gz")
    user.press(user.panel.save)
    saved = nibabel.load(tmp_path / "organ.nii.gz")
    np.testing.assert_array_equal(saved.affine, affine)
    np.testing.assert_array_equal(np.asarray(saved.dataobj)[::-1], user.labels)
    (layer,) = user.viewer.open(tmp_path / "scan.nii.gz", plugin="shapecut")
    np.testing.assert_array_equal(layer.data, volumes[4])


def test_open_buttons_and_bad_files(user, answer, blocks, tmp_path):
    shapecut.io.write_picture(blocks, tmp_path / "blocks.png")
    (tmp_path / "notes.npz").write_text("not a model")
    answer(tmp_path / "notes.npz")
    user.choose("Model file…")
    user.press(user.panel.open)
    assert len(user.messages) == 2 and all("notes.npz" in one for one in user.messages)
    assert user.panel.priors.choice.currentText() == "No prior"
    answer(tmp_path / "blocks.png")
    user.press(user.panel.open)
    user.box(BOX)
    assert user.labels.sum() == 1600
    parcels = (blocks > 120) * np.int32(70_000)
    tifffile.imwrite(tmp_path / "parcels.tif", parcels)
    answer(tmp_path / "parcels.tif")
    user.press(user.panel.open_mask)
    np.testing.assert_array_equal(user.labels > 0, parcels > 0)
    np.testing.assert_array_equal(user.labels, user.panel.bench.session.result.labels)


def test_every_command_and_sample_of_the_manifest(user):
    import npe2

    plugins = npe2.PluginManager.instance()
    contributions = plugins.get_manifest("shapecut").contributions
    assert all(callable(pkgutil.resolve_name(one.python_name)) for one in contributions.commands)
    for sample in contributions.sample_data:
        (layer,) = user.viewer.open_sample("shapecut", sample.key)
        assert layer.ndim == (3 if "3D" in sample.display_name else 2) and np.ptp(layer.data) > 0


def test_a_missing_file_is_an_error_before_any_window(tmp_path):
    with pytest.raises(FileNotFoundError):
        shapecut.napari.view(tmp_path / "absent.png")


def test_importing_the_plugin_loads_no_qt():
    code = "import sys, shapecut.napari; sys.exit(bool({'qtpy', 'napari'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
