import io
import sys

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

import shapecut
from shapecut.io import count_pages

SHAPES = {
    "alpha.webp": (300, 300, 3),
    "anatomical.nii": (33, 41, 25),
    "cmyk_icc.jpg": (333, 500, 3),
    "cmyk_no_profile.jpg": (333, 500, 3),
    "ct_small.dcm": (128, 128),
    "exif1_reference.jpg": (1200, 1800, 3),
    "exif5_mirrored.jpg": (1800, 1200, 3),
    "exif6.jpg": (1200, 1800, 3),
    "fax_1bit_2pages.tif": (3248, 2464),
    "float32_nan_4band.tif": (200, 200, 4),
    "float32_nodata.tif": (12, 13),
    "grey16_alpha.png": (96, 109),
    "grey8_alpha.png": (300, 400),
    "image_in_alpha.png": (169, 928, 3),
    "palette_transparent.png": (600, 900, 3),
    "photo.webp": (772, 1024, 3),
    "rgb16.png": (600, 900, 3),
    "rgb_nodata_collar.tif": (718, 791, 3),
    "uint16_8band.tif": (100, 100, 8),
}


@pytest.mark.parametrize("name", SHAPES)
def test_awkward_files_give_a_picture(data, name):
    image = shapecut.read(data / "formats" / name)
    assert image.shape == SHAPES[name]
    assert np.nanmin(np.asarray(image)) < np.nanmax(np.asarray(image)) < 1e6
    assert (image.dtype == np.uint16) == ("16" in name)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", [".jpg", ".tif", ".webp"])
def test_photos_are_turned_upright(tmp_path, noise, orientation, suffix):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"photo{suffix}"
    Image.fromarray(noise(20, 30, 3)).save(path, exif=exif)
    with Image.open(path) as photo:
        assert_array_equal(shapecut.read(path), ImageOps.exif_transpose(photo))


def test_heic_is_turned_upright(tmp_path):
    pillow_heif = pytest.importorskip("pillow_heif")
    pixels = np.zeros((64, 96, 3), np.uint8)
    pixels[:32, :32] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    pillow_heif.from_bytes("RGB", (96, 64), pixels.tobytes()).save(
        tmp_path / "IMG.HEIC", quality=95, exif=exif.tobytes()
    )
    image = shapecut.read(tmp_path / "IMG.HEIC")
    assert_array_equal(image[..., 0] > 127, np.rot90(pixels[..., 0], -1) > 127)


@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 3)])
def test_png_keeps_sixteen_bits(tmp_path, noise, shape):
    pixels = noise(*shape, dtype=np.uint16)
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(pixels))
    assert_array_equal(shapecut.read(tmp_path / "deep.png"), pixels, strict=True)


@pytest.mark.parametrize("ink", [0, 255])
def test_a_picture_held_in_alpha_is_visible(tmp_path, ink):
    pixels = np.full((10, 10, 4), ink, np.uint8)
    pixels[..., 3] = np.pad(np.full((4, 4), 255), 3)
    Image.fromarray(pixels).save(tmp_path / "logo.png")
    assert_array_equal(shapecut.read(tmp_path / "logo.png")[..., 0] == ink, pixels[..., 3] > 0)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".gif", ".bmp"])
def test_palettes_are_expanded(tmp_path, noise, suffix):
    indexed = Image.fromarray(noise(12, 9, 3)).quantize(16)
    indexed.save(tmp_path / f"indexed{suffix}")
    assert_array_equal(shapecut.read(tmp_path / f"indexed{suffix}"), indexed.convert("RGB"))


def test_content_outranks_the_suffix(tmp_path, noise):
    Image.fromarray(noise(5, 6)).save(tmp_path / "really_png.jpg", "PNG")
    assert_array_equal(shapecut.read(tmp_path / "really_png.jpg"), noise(5, 6))


def test_imagej_stack_keeps_spacing_and_channels(tmp_path, noise):
    stack = noise(5, 2, 20, 30, dtype=np.uint16)
    metadata = {"axes": "ZCYX", "spacing": 2.0, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(4, 2), metadata=metadata)
    image = shapecut.read(tmp_path / "a.tif")
    assert (image.spacing, image.unit, image.channel_axis) == ((2, 0.5, 0.25), "µm", -1)
    assert_array_equal(image, np.moveaxis(stack, 1, -1))
    assert_array_equal(shapecut.read(tmp_path / "a.tif", bands=[2], page=4), stack[3, 1])


@pytest.mark.parametrize("planar", ["contig", "separate", None])
def test_tiff_bands_come_last(tmp_path, noise, planar):
    bands = noise(20, 30, 6)
    stored = np.moveaxis(bands, -1, 0) if planar == "separate" else bands
    tifffile.imwrite(tmp_path / "a.tif", stored, planarconfig=planar, compression="lzw")
    assert_array_equal(shapecut.read(tmp_path / "a.tif"), bands)
    assert_array_equal(shapecut.read(tmp_path / "a.tif", bands=[5, 1]), bands[..., [4, 0]])
    with pytest.raises(ValueError, match="from 1 to 6"):
        shapecut.read(tmp_path / "a.tif", bands=[0])


def test_a_fourth_band_is_not_mistaken_for_alpha(tmp_path, noise):
    tifffile.imwrite(tmp_path / "a.tif", noise(20, 30, 4))
    assert_array_equal(shapecut.read(tmp_path / "a.tif"), noise(20, 30, 4))


def test_pages_saved_one_by_one_form_a_stack(tmp_path, noise):
    stack = noise(6, 20, 30)
    for page in stack:
        tifffile.imwrite(tmp_path / "a.tif", page, append=True)
    assert_array_equal(shapecut.read(tmp_path / "a.tif"), stack)
    assert count_pages(tmp_path / "a.tif") == 6
    assert_array_equal(shapecut.read(tmp_path / "a.tif", page=5), stack[4])


def test_unlike_pages_are_read_one_at_a_time(tmp_path, noise, caplog):
    first, second = (Image.fromarray(noise(side, 16) > 127) for side in (8, 12))
    first.save(tmp_path / "fax.tif", save_all=True, append_images=[second], compression="group4")
    assert_array_equal(shapecut.read(tmp_path / "fax.tif"), first.convert("L"))
    assert "has 2 pages" in caplog.text
    assert_array_equal(shapecut.read(tmp_path / "fax.tif", page=2), second.convert("L"))
    with pytest.raises(ValueError, match="from 1 to 2"):
        shapecut.read(tmp_path / "fax.tif", page=3)


def test_nodata_is_masked_but_pure_red_is_not(geotiff, noise):
    pixels = noise(10, 12, 3)
    pixels[:2], pixels[5, 5] = 0, (200, 0, 0)
    image = shapecut.read(geotiff(pixels, nodata=0))
    assert_array_equal(image.pixels.mask[..., 1], ~pixels.any(axis=2))
    assert (image.spacing, image.unit) == ((0.5, 0.5), "m")


def test_alpha_in_a_map_is_nodata(geotiff, noise):
    pixels = noise(10, 12, 4)
    pixels[..., 3] = np.where(np.arange(12) < 3, 0, 255)
    image = shapecut.read(geotiff(pixels, photometric="RGB", alpha="YES"))
    assert image.shape == (10, 12, 3)
    assert_array_equal(image.pixels.mask[..., 0], pixels[..., 3] == 0)


def test_near_infrared_in_a_map_is_not_alpha(geotiff, noise):
    assert_array_equal(shapecut.read(geotiff(noise(10, 12, 4))), noise(10, 12, 4))


@pytest.mark.parametrize(
    ("crs", "transform", "metres"),
    [
        ("EPSG:4326", (1e-5, 0, 10, 0, -1e-5, 60), (1.114, 0.558)),
        ("EPSG:3857", (1, 0, 0, 0, -1, 8399738), (0.5, 0.5)),
        ("EPSG:2263", (1, 0, 1e6, 0, -1, 2e5), (0.3048, 0.3048)),
    ],
)
def test_spacing_is_in_metres_on_the_ground(geotiff, noise, crs, transform, metres):
    assert shapecut.read(geotiff(noise(4, 4), crs, transform)).spacing == pytest.approx(
        metres, 3e-3
    )


def test_a_world_file_places_a_png(tmp_path, noise):
    pytest.importorskip("rasterio")
    Image.fromarray(noise(4, 4)).save(tmp_path / "map.png")
    (tmp_path / "map.pgw").write_text("2\n0\n0\n-2\n101\n199\n")
    assert_array_equal(
        shapecut.read(tmp_path / "map.png").georeference.to_map([(0, 0)]), [(100, 200)]
    )


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6])
def test_a_truncated_file_is_named(tmp_path, noise, format, kept):
    buffer = io.BytesIO()
    Image.fromarray(noise(64, 64, 3)).save(buffer, format)
    (tmp_path / "cut.png").write_bytes(buffer.getvalue()[: int(kept * buffer.tell())])
    with pytest.raises(ValueError, match=r"^cannot read .*cut\.png: .+$"):
        shapecut.read(tmp_path / "cut.png")


def test_a_missing_extra_gives_the_install_line(geotiff, noise, monkeypatch):
    path = geotiff(noise(4, 4))
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(ImportError, match=r'pip install "\.\[geo\]"'):
        shapecut.read(path)
