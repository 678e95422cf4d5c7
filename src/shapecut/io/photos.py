"""JPEG, PNG, WebP, HEIC and the other picture formats."""

import io
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from .image import Image, Layout, Stored, page_index
from .limits import check_size

PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "AVIF", "JPEG2000")
EXIF_ORIENTATION, EXIF_CAMERA, EXIF_FOCAL_LENGTH = 0x0112, 0x8769, 0xA405
PNG_BIT_DEPTH_OFFSET = 24


def read_photo(path: Path, page: int | None) -> Stored:
    """Decode a picture with Pillow, and 16-bit PNG, which Pillow cuts to 8 bits, with libpng."""
    with path.open("rb") as file:
        photo = open_photo(file)
        check_size(photo.size[::-1], len(photo.getbands()))
        if page is not None:
            photo.seek(page_index(page, getattr(photo, "n_frames", 1)))
        file.seek(PNG_BIT_DEPTH_OFFSET)
        if photo.format == "PNG" and file.read(1) == b"\x10":
            import imagecodecs

            pixels, palette = imagecodecs.png_decode(path.read_bytes()), None
        else:
            pixels, palette = _decode(photo)
        exif = photo.getexif()
    return _stored(path, upright(pixels, exif.get(EXIF_ORIENTATION, 1)), palette, exif)


def open_photo(file: BinaryIO) -> Any:
    """Parse a picture's header. `PIL.Image.open` would apply Pillow's lower, global size limit."""
    start = file.read(16)
    for load_plugins in (PIL.Image.preinit, PIL.Image.init):  # The second is slow to import.
        load_plugins()
        for name in PILLOW_FORMATS:
            factory, accepts = PIL.Image.OPEN.get(name, (None, None))
            if factory and accepts and accepts(start) is True:
                file.seek(0)
                return factory(file, "")
    raise ValueError("it is not in an image format that shapecut reads")


def read_heic(path: Path, page: int | None) -> Stored:
    """Decode a HEIC photo; libheif turns it upright."""
    import pi_heif

    photos = pi_heif.open_heif(path, convert_hdr_to_8bit=False)
    photo = photos[photos.primary_index if page is None else page_index(page, len(photos))]
    check_size(photo.size[::-1], 3)
    exif = PIL.Image.Exif()
    exif.load(photo.info.get("exif") or b"")
    return _stored(path, np.array(photo), None, exif)


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Apply an EXIF or TIFF orientation."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    mirrored = {2: (1,), 3: (0, 1), 4: (0,), 6: (1,), 7: (0, 1), 8: (0,)}
    return np.flip(pixels, mirrored.get(orientation, ()))


def encode_photo(pixels: NDArray[Any], format: str, **options: Any) -> bytes:
    """Encode a grey or RGB array in one of Pillow's formats."""
    buffer = io.BytesIO()
    PIL.Image.fromarray(pixels).save(buffer, format, **options)
    return buffer.getvalue()


def _decode(photo: Any) -> tuple[NDArray[Any], NDArray[np.uint8] | None]:
    if photo.mode == "P":
        palette = np.zeros((256, 3), np.uint8)
        listed = np.reshape(photo.getpalette("RGB"), (-1, 3))
        palette[: len(listed)] = listed
        if photo.has_transparency_data:
            return np.dstack([photo, photo.convert("RGBA").getchannel("A")]), palette
        return np.array(photo), palette
    plain_mode = {"1": "L", "CMYK": "RGB", "YCbCr": "RGB"}.get(photo.mode)
    return np.array(photo.convert(plain_mode) if plain_mode else photo), None


def _stored(
    path: Path, pixels: NDArray[Any], palette: NDArray[np.uint8] | None, exif: Any
) -> Stored:
    alpha = None
    if pixels.ndim == 3 and pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
    focal_length = exif.get_ifd(EXIF_CAMERA).get(EXIF_FOCAL_LENGTH) or None
    image = Image(pixels, path, Layout.row_major(pixels.shape[:2]), focal_length=focal_length)
    return Stored(image, palette, alpha)
