"""Telling which format a file is in, by its content where that is possible."""

from pathlib import Path

NIFTI_SUFFIXES = (".nii", ".nii.gz")
GDAL_SUFFIXES = (".vrt", ".jp2", ".img")
IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".webp", ".avif", ".heic", ".heif", ".bmp", ".gif"),
    *(".pbm", ".pgm", ".ppm", ".tif", ".tiff", ".nrrd", ".nhdr", ".mha", ".mhd", ".dcm"),
    *NIFTI_SUFFIXES,
    *GDAL_SUFFIXES,
)
DOUBLE_SUFFIXES = (".nii.gz", ".labelme.json", ".coco.json", ".seg.nrrd", ".ome.tif", ".ome.tiff")
OVERLAY_SUFFIX = ".overlay.jpg"
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
WORLD_FILE_SUFFIXES = (".tfw", ".pgw", ".jgw", ".wld")


def split_name(path: Path) -> tuple[str, str]:
    """A file's name without its suffix, and that suffix in lower case; ".nii.gz" is one suffix."""
    if path.is_dir():
        return path.resolve().name, ""
    name = path.name
    suffix = next((end for end in DOUBLE_SUFFIXES if name.lower().endswith(end)), path.suffix)
    return name[: len(name) - len(suffix)], suffix.lower()


def identify(path: Path) -> str:
    """One of "series", "nifti", "nrrd", "meta", "dicom", "raster", "tiff", "heic" and "photo"."""
    if path.is_dir():
        return "series"
    suffix = split_name(path)[1]
    with path.open("rb") as file:
        start = file.read(132)
    if not start:
        raise ValueError("the file is empty")
    if suffix in NIFTI_SUFFIXES:
        return "nifti"
    if suffix in (".mha", ".mhd"):
        return "meta"
    if start.startswith(b"NRRD"):
        return "nrrd"
    if suffix == ".dcm" or start[128:] == b"DICM":
        return "dicom"
    if suffix in GDAL_SUFFIXES or any(path.with_suffix(s).exists() for s in WORLD_FILE_SUFFIXES):
        return "raster"
    if start.startswith(TIFF_SIGNATURES):
        from .tiff import has_geo_tags

        return "raster" if has_geo_tags(path) else "tiff"
    return "heic" if start[4:8] == b"ftyp" and b"avif" not in start[:32] else "photo"
