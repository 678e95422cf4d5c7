import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

import shapecut

pytest.importorskip("resource")

UNDER_A_CAP = """
import resource, sys, shapecut
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
for path in sys.argv[1:]:
    try:
        shapecut.io.MarkFile(path).of("a.png") if path.endswith("json") else shapecut.read(path)
    except shapecut.io.TooLargeError as error:
        print(error)
"""


def png_declaring(width, height):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(b"\0"))


def test_small_files_that_declare_vast_images_are_refused_under_a_cap(tmp_path):
    nibabel, rasterio = pytest.importorskip("nibabel"), pytest.importorskip("rasterio")
    (tmp_path / "a.png").write_bytes(png_declaring(60_000, 60_000))
    tifffile.imwrite(tmp_path / "b.tif", np.zeros((8, 8), np.uint8), metadata=None)
    with tifffile.TiffFile(tmp_path / "b.tif", mode="r+") as tiff:
        for tag in ("ImageWidth", "ImageLength"):
            tiff.pages[0].tags[tag].overwrite(60_000)
    size = {"width": 60_000, "height": 60_000, "count": 1, "dtype": "uint8"}
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine.scale(2)}
    rasterio.open(tmp_path / "c.tif", "w", tiled=True, sparse_ok=True, **size, **place).close()
    (tmp_path / "d.json").write_text(
        '{"images": [{"id": 1, "file_name": "a.png"}], "annotations": [{"image_id": 1,'
        '"segmentation": {"size": [60000, 60000], "counts": [0, 3600000000]}}]}'
    )
    header = nibabel.Nifti1Header()
    header.set_data_shape((3000, 3000, 3000))
    (tmp_path / "e.nii").write_bytes(header.binaryblock + bytes(8))
    (tmp_path / "f.nrrd").write_text(
        "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 3000 3000 3000\nencoding: raw\n\n"
    )
    (tmp_path / "g.nrrd").write_text(
        "NRRD0004\ntype: double\ndimension: 3\nsizes: 830 830 830\n"
        "endian: little\nencoding: raw\n\n"
    )
    run = [sys.executable, "-c", UNDER_A_CAP, *sorted(tmp_path.iterdir())]
    lines = subprocess.run(run, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(lines) == 7
    for line in lines[:4]:
        assert "60,000 x 60,000 pixels is over the limit of 250,000,000; crop" in line
    for line in lines[4:6]:
        assert "3,000 x 3,000 x 3,000 voxels is over the limit of 600,000,000; crop" in line
    assert "over the limit of 4 GiB" in lines[6]


def test_pillows_own_limit_neither_applies_nor_changes(tmp_path, monkeypatch):
    Image.new("L", (50, 50)).save(tmp_path / "a.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert shapecut.read(tmp_path / "a.png").shape == (50, 50)
    assert Image.MAX_IMAGE_PIXELS == 10
