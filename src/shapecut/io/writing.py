"""`write`: a result in the format that a file name's suffix asks for."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from numpy.typing import NDArray

from . import coco, labelme, medical, tables, vectors
from .formats import split_name
from .georeference import Georeference
from .image import Image, Layout
from .limits import check_size
from .measurements import describe, locate, measure_size
from .output import write_bytes
from .photos import encode_photo
from .raster import encode_geotiff

if TYPE_CHECKING:
    from ..result import Result

SUFFIX_OF_FORMAT = {
    **{name: f".{name}" for name in ("png", "tif", "nii.gz", "nii", "nrrd", "gpkg", "geojson")},
    **{"coco": ".json", "labelme": ".labelme.json", "csv": ".csv"},
}
SYNONYMS = {"json": "coco", "coco.json": "coco", "labelme.json": "labelme", "seg.nrrd": "nrrd"}
SYNONYMS |= dict.fromkeys(("tiff", "ome.tif", "ome.tiff"), "tif")
VOLUME_FORMATS = ("tif", "nii.gz", "nii", "nrrd", "csv")
MERGERS: dict[str, Callable[[Iterable[bytes]], bytes]] = {
    "csv": tables.merge_tables,
    "coco": coco.merge_coco,
    "geojson": vectors.merge_geojson,
    "gpkg": vectors.merge_geopackages,
}
PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
PICTURE_SUFFIXES = (*PICTURE_FORMATS, ".tif", ".tiff")
PICTURE_QUALITY = 92  # Keeps small print free of visible ringing.


@dataclass(frozen=True)
class _Source:
    """What is known of the image that a result was made from."""

    layout: Layout
    spacing: tuple[float, ...]
    unit: str
    place: Georeference | None = None
    path: Path | None = None

    @classmethod
    def of(cls, result: "Result") -> "_Source":
        image, shape, spacing = result.image, result.shape, result.spacing
        if isinstance(image, Image) and image.layout.shape == shape:
            return cls(image.layout, spacing, image.unit, image.georeference, image.path)
        layout = Layout.row_major(shape) if len(shape) == 2 else Layout(shape, (0, 1, 2))
        return cls(layout, spacing, "px" if set(spacing) == {1.0} else "")

    @property
    def affine(self) -> NDArray[np.float64]:
        if self.layout.affine is not None:
            return self.layout.affine
        steps = np.array(self.spacing)[np.argsort(self.layout.axes)]
        return np.diag([*steps * (0.001 if self.unit == "µm" else 1), 1, 1][:4])


def write(
    result: "Result",
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    overwrite: bool = False,
) -> None:
    """Save a result, on the grid and in the coordinate system of the image it was made from.

    The file appears whole or not at all, and never replaces the image.

    Parameters
    ----------
    result : Result
    path : path-like
        Ends in .png, .tif, .nii, .nii.gz or .nrrd for labels; .gpkg or .geojson for polygons;
        .json for COCO; .labelme.json for labelme; or .csv for measurements.
    format : str, optional
        Takes the place of the suffix, as in ``write(result, "cat.json", format="labelme")``.
    overwrite : bool, optional
        Whether an existing file may be replaced.
    """
    path, source = Path(path), _Source.of(result).path
    data = encode(result, format_of(format or path), path)
    write_bytes(path, data, overwrite=overwrite, inputs=[source] if source else [])


def format_of(name: str | Path) -> str:
    """The format that a path's suffix, or a format's name, stands for."""
    given = split_name(name)[1] if isinstance(name, Path) else name
    format = given.lower().lstrip(".")
    format = SYNONYMS.get(format, format)
    if format not in SUFFIX_OF_FORMAT:
        known = ", ".join(SUFFIX_OF_FORMAT.values() if isinstance(name, Path) else SUFFIX_OF_FORMAT)
        raise ValueError(f"the output's format must be one of {known}; got {str(name)!r}")
    return format


def encode(result: "Result", format: str, path: Path, name: str | None = None) -> bytes:
    """The bytes that `write` would put at `path`. `name` is what the file calls the image."""
    source = _Source.of(result)
    name = name or (source.path.name if source.path else "")
    if len(result.shape) == 3 and format not in VOLUME_FORMATS:
        raise ValueError(
            f"a volume must be saved as {', '.join(VOLUME_FORMATS)}, got {format}; "
            "to work on one page of a stack, choose it with --page"
        )
    if format == "csv":
        return tables.encode_table(_rows(result, source, name), ["image", "id", "label"])
    if format == "coco":
        return coco.encode_coco(result, name)
    if format == "labelme":
        relative = os.path.relpath(source.path, path.parent) if source.path else name
        return labelme.encode_labelme(result, Path(relative).as_posix())
    if format in ("gpkg", "geojson"):
        return encode_layer(_layer(result, source, name), format, path)
    check_size(result.shape, 4)
    return _encode_labels(result.labels, format, source)


def encode_layer(layer: vectors.Layer, format: str, path: Path) -> bytes:
    """Encode features as GeoPackage or GeoJSON, or their attributes as CSV."""
    if format == "gpkg":
        return vectors.encode_geopackage(layer, split_name(path)[0].removeprefix("gpkg"))
    if format == "geojson":
        return vectors.encode_geojson(layer)
    return tables.encode_table(layer.attributes, ["id"])


def names_a_file(path: Path) -> bool:
    """Whether an output path is meant as a file, and not as a folder such as "out" or "v1.2"."""
    return not path.is_dir() and path.suffix[1:].isalpha()


def shared_format(output: Path, format: str | None) -> str:
    """The format of one file that is to hold the results of several images."""
    format = format_of(format or output)
    if format not in MERGERS:
        raise ValueError(
            "for several images, the output must be a folder or one .csv, .json, .geojson or "
            f".gpkg file; got {output.name}"
        )
    return format


def picture_suffix(path: Path) -> str:
    """The suffix of a path for a picture, checked and in lower case."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise ValueError(f"a picture must end in {', '.join(PICTURE_SUFFIXES)}; got {path.name}")
    return path.suffix.lower()


def encode_picture(pixels: NDArray[Any], path: Path) -> bytes:
    """Encode a grey or colour picture for `path`. Only PNG and TIFF keep more than 8 bits."""
    suffix = picture_suffix(path)
    if suffix not in PICTURE_FORMATS:
        from .tiff import encode_tiff

        return encode_tiff(pixels, "YXS"[: pixels.ndim])
    if pixels.dtype not in (np.uint8, np.uint16) or pixels.shape[2:] not in ((), (3,)):
        raise ValueError(f"a {pixels.dtype} picture of shape {pixels.shape} must be saved as .tif")
    if suffix == ".png":
        import imagecodecs

        # Runs of differences from the row above: much quicker than trying every filter.
        packing = {"filter": imagecodecs.PNG.FILTER.UP, "strategy": imagecodecs.PNG.STRATEGY.RLE}
        return bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), **packing))
    eight_bits = (pixels >> 8 * (pixels.itemsize - 1)).astype(np.uint8)
    return encode_photo(eight_bits, PICTURE_FORMATS[suffix], quality=PICTURE_QUALITY)


def write_picture(
    pixels: NDArray[Any], path: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Save an overlay or a flattened page as PNG, JPEG, WebP or TIFF, whole or not at all."""
    write_bytes(path, encode_picture(pixels, Path(path)), overwrite=overwrite)


def _encode_labels(labels: NDArray[Any], format: str, source: _Source) -> bytes:
    labels = labels.astype(np.min_scalar_type(int(labels.max())))
    if format == "png":
        return encode_picture(labels, Path("labels.png"))
    if format == "tif" and source.place is not None:
        return encode_geotiff(labels, source.place)
    layout, spacing = source.layout, source.spacing
    if format == "tif":
        from .tiff import encode_tiff

        if layout.affine is not None:
            labels = layout.to_file(labels).T
            spacing = tuple(spacing[axis] for axis in np.argsort(layout.axes)[::-1])
        return encode_tiff(labels, "ZYX"[-labels.ndim :], spacing, source.unit or "px")
    if format == "nrrd":
        return medical.encode_nrrd(layout.to_file(labels), source.affine)
    packed = format == "nii.gz"
    return medical.encode_nifti(layout.to_file(labels), source.affine, layout.header, packed)


def _rows(result: "Result", source: _Source, name: str) -> list[dict[str, Any]]:
    rows = []
    for item in result.objects:
        row = {"image": name} | describe(item) | measure_size(item, source.spacing)
        row |= {"unit": source.unit} | locate(item, source.layout)
        if source.place is not None:
            centre = source.place.to_map([(row["centre_x"], row["centre_y"])])[0]
            row |= {"map_x": float(centre[0]), "map_y": float(centre[1])}
        rows.append(row)
    return rows


def _layer(result: "Result", source: _Source, name: str) -> vectors.Layer:
    polygons = [item.polygon for item in result.objects]
    rows = [
        {"image": name} | describe(item) | measure_size(item, source.spacing)
        for item in result.objects
    ]
    if source.place is None:
        return vectors.Layer(polygons, rows, None)
    placed = shapely.transform(np.array(polygons, dtype=object), source.place.to_map)
    return vectors.Layer(list(placed), rows, source.place.crs)
