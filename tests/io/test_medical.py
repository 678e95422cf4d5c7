import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shapecut
from shapecut.io import list_images

nibabel = pytest.importorskip("nibabel")
nrrd = pytest.importorskip("nrrd")
pydicom = pytest.importorskip("pydicom")

RAS_AFFINE = np.array([[0.5, 0, 0, -10], [0, 1, 0, 20], [0, 0, 3, 5], [0, 0, 0, 1]])


def stored_as(voxels, axes):
    """The same anatomy as a NIfTI image whose indices run in other directions."""
    turn = nibabel.orientations.ornt_transform(
        *map(nibabel.orientations.axcodes2ornt, ("RAS", axes))
    )
    return nibabel.Nifti1Image(voxels, RAS_AFFINE).as_reoriented(turn)


def write_series(folder, slices, heights, series="1.2.3"):
    """Axial CT slices, under names whose order is not that of their positions."""
    folder.mkdir(exist_ok=True)
    for number, (pixels, height) in enumerate(zip(slices, heights, strict=True)):
        file = pydicom.Dataset()
        file.SOPClassUID, file.Modality = pydicom.uid.CTImageStorage, "CT"
        file.SeriesInstanceUID, file.SOPInstanceUID = series, f"{series}.{number}"
        file.set_pixel_data(pixels, "MONOCHROME2", 16, generate_instance_uid=False)
        file.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
        file.ImagePositionPatient, file.PixelSpacing = [7, 8, height], [1, 0.5]
        file.RescaleSlope, file.RescaleIntercept = 1, -1024
        file.save_as(folder / f"IM{series[-1]}{number * 3 % 7}", enforce_file_format=True)
    return folder


@pytest.mark.parametrize("axes", ["RAS", "LPS", "PSL", "IRA"])
def test_volumes_arrive_in_ras_order_and_go_back_on_their_grid(tmp_path, axes):
    voxels = np.zeros((24, 20, 16), np.int16)
    voxels[4:12, 6:16, 3:9] = 900
    source = stored_as(voxels, axes)
    source.to_filename(tmp_path / "scan.nii.gz")
    image = shapecut.read(tmp_path / "scan.nii.gz")
    assert_array_equal(image, voxels)
    assert (image.spacing, image.unit, image.channel_axis) == ((0.5, 1, 3), "mm", None)

    result = shapecut.segment(image, box=(2, 4, 1, 14, 18, 11))
    result.save(tmp_path / "labels.nii.gz")
    labels = nibabel.load(tmp_path / "labels.nii.gz")
    assert_array_equal(labels.dataobj, source.get_fdata() > 0)
    assert_array_equal(labels.affine, source.affine)
    assert labels.header.get_zooms() == source.header.get_zooms()

    result.save(tmp_path / "labels.nrrd")
    values, header = nrrd.read(str(tmp_path / "labels.nrrd"))
    assert_array_equal(values, source.get_fdata() > 0)
    assert_allclose(header["space directions"].T * [[-1], [-1], [1]], source.affine[:3, :3])
    assert_allclose(header["space origin"] * (-1, -1, 1), source.affine[:3, 3])

    result.save(tmp_path / "labels.tif")
    assert_array_equal(shapecut.io.read_mask(tmp_path / "labels.tif", image), voxels > 0)


def test_scaled_nifti_gives_calibrated_values_and_labels_stay_unscaled(tmp_path):
    voxels = np.pad(np.full((6, 6, 6), 100, np.int16), 5)
    source = nibabel.Nifti1Image(voxels, RAS_AFFINE)
    source.header.set_slope_inter(2, -1000)
    source.to_filename(tmp_path / "ct.nii")
    image = shapecut.read(tmp_path / "ct.nii")
    assert_array_equal(image, 2 * voxels - 1000)
    shapecut.segment(image, box=(3, 3, 3, 13, 13, 13)).save(tmp_path / "labels.nii")
    assert_array_equal(nibabel.load(tmp_path / "labels.nii").get_fdata(), voxels > 0)


def test_masks_line_up_whatever_their_header(tmp_path):
    truth = np.zeros((24, 20, 16), np.uint8)
    truth[2:9, 3:8, 1:5] = 1
    scan = stored_as(truth, "LPS")
    scan.to_filename(tmp_path / "scan.nii")
    image = shapecut.read(tmp_path / "scan.nii")
    for mask in (stored_as(truth, "PSL"), nibabel.Nifti1Image(scan.dataobj, np.eye(4))):
        mask.to_filename(tmp_path / "mask.nii")
        assert_array_equal(shapecut.io.read_mask(tmp_path / "mask.nii", image), truth)
    elsewhere = nibabel.affines.from_matvec(np.eye(3), [90, 0, 0])
    nibabel.Nifti1Image(scan.dataobj, elsewhere).to_filename(tmp_path / "mask.nii")
    with pytest.raises(ValueError, match="different orientations"):
        shapecut.io.read_mask(tmp_path / "mask.nii", image)


def test_a_fourth_axis_is_channels(tmp_path, noise):
    nibabel.Nifti1Image(noise(6, 5, 4, 2), RAS_AFFINE).to_filename(tmp_path / "a.nii")
    assert shapecut.read(tmp_path / "a.nii").channel_axis == -1
    assert_array_equal(shapecut.read(tmp_path / "a.nii", bands=[2]), noise(6, 5, 4, 2)[..., 1])


def test_nrrd_in_lps_is_turned(tmp_path, noise):
    header = {"space": "left-posterior-superior", "space directions": np.diag([0.5, 1, 3])}
    nrrd.write(str(tmp_path / "a.nrrd"), noise(6, 5, 4), header)
    image = shapecut.read(tmp_path / "a.nrrd")
    assert_array_equal(image, noise(6, 5, 4)[::-1, ::-1])
    assert image.spacing == (0.5, 1, 3)


def test_dicom_slices_are_ordered_by_position(tmp_path, noise):
    slices = noise(5, 6, 8).astype(np.uint16)
    folder = write_series(tmp_path / "ct", slices, 2.5 * np.arange(5))
    image = shapecut.read(folder)
    assert_array_equal(image, slices.T[::-1, ::-1].astype(int) - 1024)
    assert image.spacing == (0.5, 1, 2.5)
    assert list_images([tmp_path]) == list_images([folder]) == [folder]

    one = shapecut.read(folder / "IM30")
    assert_array_equal(one, slices[0].astype(int) - 1024)
    assert one.spacing == (1, 0.5)


def test_a_missing_slice_or_a_second_series_is_refused(tmp_path, noise):
    slices = noise(4, 6, 8).astype(np.uint16)
    with pytest.raises(ValueError, match="2 to 4 mm apart"):
        shapecut.read(write_series(tmp_path, slices, [0, 2, 4, 8]))
    with pytest.raises(ValueError, match="exactly one DICOM series, found 2"):
        shapecut.read(write_series(tmp_path, slices, [0, 2, 4, 6], series="1.2.4"))


@pytest.mark.parametrize("kept", [200, -20])
def test_a_truncated_end_slice_is_not_dropped_silently(tmp_path, noise, kept):
    first = write_series(tmp_path, noise(4, 6, 8).astype(np.uint16), [0, 2, 4, 6]) / "IM30"
    first.write_bytes(first.read_bytes()[:kept])
    with pytest.raises(ValueError, match="IM30"):
        shapecut.read(tmp_path)


def test_radiographs_in_one_folder_are_separate_images(tmp_path, noise):
    for series in ("1.2.3", "1.2.4"):
        write_series(tmp_path, noise(1, 6, 8).astype(np.uint16), [0], series)
    assert [path.name for path in list_images([tmp_path])] == ["IM30", "IM40"]
