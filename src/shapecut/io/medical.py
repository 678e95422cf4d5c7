"""NIfTI, NRRD, MetaImage and DICOM. Volumes are turned to RAS; slices stay as they are shown."""

import gzip
import math
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .extras import require
from .image import Image, Layout, Stored
from .limits import check_size
from .listing import is_dicom

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # Its own inverse.
MILLIMETRES = {"meter": 1000.0, "micron": 0.001}
SLICE_GAP_TOLERANCE = 0.1  # Of the slice spacing: above rounding, below one missing slice.


def read_nifti(path: Path) -> Stored:
    """Read a NIfTI image. A fourth axis becomes channels."""
    nifti = require("nibabel").load(path, mmap=False)
    grid, channels = (*nifti.shape, 1)[:3], math.prod(nifti.shape[3:])
    check_size(grid[::-1], channels * nifti.get_data_dtype().itemsize)
    is_scaled = (nifti.dataobj.slope, nifti.dataobj.inter) != (1, 0)
    voxels = np.asarray(nifti.dataobj, dtype=np.float32 if is_scaled else None)
    if voxels.dtype.names:
        voxels = np.stack([voxels[colour] for colour in "RGB"], axis=-1)
    affine = nifti.affine.copy()
    affine[:3] *= MILLIMETRES.get(nifti.header.get_xyzt_units()[0], 1.0)
    return _oriented(path, voxels.reshape(*grid, -1), affine, nifti.header)


def read_itk(path: Path, image_io: str) -> Stored:
    """Read one NRRD, MetaImage or DICOM file."""
    reader = _header(path, image_io)
    check_size(reader.GetSize()[::-1], _bytes_per_voxel(reader))
    return _from_itk(path, reader.Execute())


def read_dicom_series(folder: Path) -> Stored:
    """Read the one series in a folder, with its slices in order of position."""
    reader = _itk().ImageSeriesReader()
    series = reader.GetGDCMSeriesIDs(str(folder))
    if len(series) != 1:
        raise ValueError(f"a folder must hold exactly one DICOM series, found {len(series)}")
    names = reader.GetGDCMSeriesFileNames(str(folder), series[0])
    _check_none_is_left_out(folder, names)
    if len(names) == 1:
        return _from_itk(folder, _header(Path(names[0]), "GDCMImageIO").Execute())
    slices = [_header(Path(name), "GDCMImageIO") for name in names]
    check_size((len(names), *slices[0].GetSize()[1::-1]), _bytes_per_voxel(slices[0]))
    steps = np.diff([header.GetOrigin() for header in slices], axis=0)
    gaps = np.linalg.norm(steps, axis=1)
    if np.ptp(gaps) > SLICE_GAP_TOLERANCE * np.median(gaps):
        raise ValueError(
            f"its slices lie {gaps.min():g} to {gaps.max():g} mm apart; "
            "some are missing, repeated or damaged"
        )
    reader.SetFileNames(names)
    reader.ForceOrthogonalDirectionOff()  # Keeps the shear of a tilted gantry.
    if len({header.GetPixelID() for header in slices}) > 1:
        reader.SetOutputPixelType(_itk().sitkFloat32)  # Each slice has its own rescaling.
    return _from_itk(folder, reader.Execute())


def encode_nifti(voxels: NDArray[Any], affine: NDArray[Any], header: Any, packed: bool) -> bytes:
    """Encode (i, j[, k]) voxels. The source's `header` gives both its transforms unchanged."""
    nibabel = require("nibabel")
    if header is None:
        nifti = nibabel.Nifti1Image(np.atleast_3d(voxels), affine, dtype=voxels.dtype)
        nifti.header.set_xyzt_units("mm")
    else:
        kind = nibabel.Nifti2Image if header["sizeof_hdr"] == 540 else nibabel.Nifti1Image
        nifti = kind(voxels.reshape(header.get_data_shape()[:3]), None, dtype=voxels.dtype)
        geometry = ("pixdim", "xyzt_units", "qform", "sform", "quatern", "qoffset", "srow")
        for name in header:
            if name.startswith(geometry):
                nifti.header[name] = header[name]
    return gzip.compress(nifti.to_bytes(), 6, mtime=0) if packed else nifti.to_bytes()


def encode_nrrd(voxels: NDArray[Any], affine: NDArray[Any]) -> bytes:
    """Encode (i, j[, k]) voxels as compressed NRRD."""
    itk = _itk()
    volume = itk.GetImageFromArray(np.atleast_3d(voxels).T, isVector=False)
    to_lps = LPS_TO_RAS @ affine
    spacing = np.linalg.norm(to_lps[:3, :3], axis=0)
    volume.SetSpacing(spacing.tolist())
    volume.SetDirection((to_lps[:3, :3] / spacing).ravel().tolist())
    volume.SetOrigin(to_lps[:3, 3].tolist())
    with tempfile.TemporaryDirectory() as folder:  # ITK writes only to named files.
        path = Path(folder, "labels.nrrd")
        itk.WriteImage(volume, str(path), useCompression=True)
        return path.read_bytes()


def _check_none_is_left_out(folder: Path, names: Sequence[str]) -> None:
    """GDCM passes over a file that it cannot parse, which at either end would leave no gap."""
    listed = {Path(name).name for name in names}
    for path in sorted(folder.iterdir()):
        if path.name not in listed and not path.name.startswith(".") and is_dicom(path):
            raise ValueError(f"{path.name} is damaged or holds no image; mend it or move it away")


def _itk() -> Any:
    itk = require("SimpleITK")
    itk.ProcessObject.SetGlobalWarningDisplay(False)  # It would print to the terminal.
    return itk


def _header(path: Path, image_io: str) -> Any:
    reader = _itk().ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    return reader


def _bytes_per_voxel(header: Any) -> int:
    voxel = _itk().Image([1, 1], header.GetPixelID())
    return voxel.GetSizeOfPixelComponent() * header.GetNumberOfComponents()


def _from_itk(path: Path, volume: Any) -> Stored:
    ndim = volume.GetDimension()
    if ndim > 3:
        raise ValueError(f"it must have two or three axes, got size {volume.GetSize()}")
    affine = np.eye(4)
    affine[:ndim, :ndim] = np.reshape(volume.GetDirection(), (ndim, ndim)) * volume.GetSpacing()
    affine[:ndim, 3] = volume.GetOrigin()
    voxels = _itk().GetArrayFromImage(volume).reshape(*(*volume.GetSize(), 1)[2::-1], -1)
    return _oriented(path, voxels.transpose(2, 1, 0, 3), LPS_TO_RAS @ affine, None)


def _oriented(path: Path, voxels: NDArray[Any], affine: NDArray[Any], header: Any) -> Stored:
    """Hand over (i, j, k, channels) voxels in the canonical order."""
    steps = np.linalg.norm(affine[:3, :3], axis=0)
    if not (np.isfinite(steps) & (steps > 0)).all():
        raise ValueError(f"its voxel sizes must be positive, got {steps.tolist()}")
    axes: tuple[int, ...] = (1, 0)
    flipped: tuple[int, ...] = ()
    if voxels.shape[2] == 1:
        voxels = voxels[:, :, 0]
    else:
        world_axis, direction = require("nibabel").io_orientation(affine).T
        axes = tuple(np.argsort(world_axis).tolist())
        flipped = tuple(int(axis) for axis in world_axis[direction < 0])
    layout = Layout(tuple(voxels.shape[axis] for axis in axes), axes, flipped, affine, header)
    spacing = tuple(float(steps[axis]) for axis in axes)
    return Stored(Image(layout.from_file(voxels), path, layout, spacing, "mm"))
