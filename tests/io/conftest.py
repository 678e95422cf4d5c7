import numpy as np
import pytest


@pytest.fixture
def noise():
    """Makes seeded arrays in which any flip or swap of axes shows."""
    return lambda *shape, dtype=np.uint8: (
        np.random.default_rng(0).integers(1, np.iinfo(dtype).max, shape).astype(dtype)
    )


@pytest.fixture
def geotiff(tmp_path):
    """Writes (rows, columns[, bands]) with rasterio, by default at 0.5 m in UTM."""
    rasterio = pytest.importorskip("rasterio")

    def write(pixels, crs="EPSG:32633", transform=(0.5, 0, 4e5, 0, -0.5, 6e6), **options):
        bands = np.moveaxis(np.atleast_3d(pixels), -1, 0)
        size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
        place = {"crs": crs, "transform": rasterio.Affine(*transform)}
        with rasterio.open(
            tmp_path / "map.tif", "w", dtype=bands.dtype, **size, **place, **options
        ) as file:
            file.write(bands)
        return tmp_path / "map.tif"

    return write
