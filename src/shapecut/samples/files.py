"""The example files that the docs use, drawn from the generated scenes."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from scipy import ndimage

from ..io.extras import require
from ..io.georeference import Georeference
from ..io.medical import encode_nifti
from ..io.output import write_bytes
from ..io.raster import encode_geotiff
from ..io.vectors import Layer, encode_geojson
from ..io.writing import encode_picture
from .creatures import training_set, volume_set
from .rectilinear import flatbed, photographed_page
from .town import town

TOWN_CRS = "EPSG:32631"
TOWN_TRANSFORM = (0.3, 0, 500_000, 0, -0.3, 5_700_000)

Files = Iterator[tuple[str, bytes]]


def write(folder: str | os.PathLike[str], *, overwrite: bool = False) -> list[Path]:
    """Write a town's GeoTIFFs, photographed pages, and training sets in 2-D and 3-D.

    This needs the extras `geo` and `medical`. A file that is already as it should be is left.
    """
    files = {Path(folder, name): data for some in _SETS for name, data in some()}
    for path, data in files.items():
        if not (path.is_file() and path.read_bytes() == data):
            write_bytes(path, data, overwrite=overwrite)
    return list(files)


def _town() -> Files:
    image, labels, footprints = town()
    place = Georeference(require("rasterio").Affine(*TOWN_TRANSFORM), TOWN_CRS)
    yield "town.tif", encode_geotiff(image, place)
    yield "town_truth.tif", encode_geotiff(labels.astype(np.uint8), place)
    yield "town_rough.tif", encode_geotiff(_blobby(labels > 0).astype(np.uint8), place)
    boxes = shapely.transform(shapely.envelope(shapely.buffer(footprints, 3)), place.to_map)
    attributes = [{"id": k, "address": f"{k} Quay Road"} for k in range(1, len(boxes) + 1)]
    yield "town_boxes.geojson", encode_geojson(Layer(list(boxes), attributes, TOWN_CRS))


def _blobby(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Round corners and wavy edges, as a network draws them."""
    waves = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=mask.shape), 5)
    soft = ndimage.gaussian_filter(mask.astype(float), 3.5)
    return soft + 0.7 * waves / waves.std() * soft * (1 - soft) > 0.5


def _paper() -> Files:
    for seed in range(4):
        yield _picture(f"pages/page_{seed}.jpg", photographed_page(seed).image)
    yield _picture("flatbed.png", flatbed().image)


def _fish() -> Files:
    for number, (image, mask) in enumerate(zip(*training_set("fish", 24), strict=True)):
        images, masks = ("images", "masks") if number < 20 else ("new", "new_masks")
        yield _picture(f"fish/{images}/fish_{number:02}.png", image)
        yield _picture(f"fish/{masks}/fish_{number:02}.png", mask * np.uint8(255))


def _volumes() -> Files:
    for number, case in enumerate(zip(*volume_set(15), strict=True)):
        folders = ("images", "masks") if number < 12 else ("new", "new_masks")
        for folder, voxels in zip(folders, case, strict=True):
            name = f"volumes/{folder}/case_{number:02}.nii.gz"
            yield name, encode_nifti(voxels, np.eye(4), None, packed=True)


def _picture(name: str, pixels: NDArray[Any]) -> tuple[str, bytes]:
    return name, encode_picture(pixels, Path(name))


_SETS = (_town, _paper, _fish, _volumes)
