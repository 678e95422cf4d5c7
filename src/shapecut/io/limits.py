"""How much one file may hold, checked against its header before anything is decoded."""

import math
from collections.abc import Sequence

from .errors import TooLargeError

MAX_PIXELS = 250_000_000  # Above a 200-megapixel phone photo and an A1 sheet at 400 dpi.
MAX_VOXELS = 600_000_000  # Above a whole-body CT of 512 x 512 x 2000.
MAX_BYTES = 4 * 2**30  # Decoded, all bands together.


def check_size(shape: Sequence[int], bytes_per_pixel: int) -> None:
    """Refuse an image of spatial `shape` that is past a limit, and name the way round it."""
    count = math.prod(int(side) for side in shape)
    size = " x ".join(f"{side:,}" for side in reversed(shape))
    if len(shape) == 2:
        noun, limit = "pixels", MAX_PIXELS
        remedy = (
            "crop or shrink it, or give it as a GeoTIFF to `shapecut find` or "
            "`shapecut footprints`, which go window by window"
        )
    else:
        noun, limit, remedy = "voxels", MAX_VOXELS, "crop or resample it"
    if count > limit:
        raise TooLargeError(f"{size} {noun} is over the limit of {limit:,}; {remedy}")
    if count * bytes_per_pixel > MAX_BYTES:
        raise TooLargeError(
            f"{size} {noun} take {count * bytes_per_pixel / 2**30:.1f} GiB, over the limit of "
            f"{MAX_BYTES // 2**30} GiB; keep fewer bands, or {remedy}"
        )
