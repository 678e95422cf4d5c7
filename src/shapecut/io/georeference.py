"""Where a raster's pixels lie on the Earth."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .extras import require

LON_LAT = "OGC:CRS84"
# UTM and national grids stay this close to the ground, and their users expect the grid's own
# metres. Web Mercator does not: it doubles lengths at 60 degrees.
TRUE_SCALE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Georeference:
    """A raster's place on a map.

    Attributes
    ----------
    transform : affine.Affine
        From (x, y) at pixel corners to map coordinates.
    crs : str or None
        The coordinate system as WKT; None if the file names none.
    """

    transform: Any
    crs: str | None

    def to_map(self, points: ArrayLike, crs: str | None = None) -> NDArray[np.float64]:
        """Convert (N, 2) pixel coordinates to the raster's coordinate system, or to `crs`."""
        return reproject(_apply(self.transform, points), self.crs, crs)

    def to_pixels(self, points: ArrayLike, crs: str | None = None) -> NDArray[np.float64]:
        """The inverse of `to_map`."""
        return _apply(~self.transform, reproject(points, crs, self.crs))

    def ground(self, points: ArrayLike) -> NDArray[np.float64]:
        """For each of (N, 2) pixel positions, the 2 x 2 matrix from pixel steps to metres."""
        points = np.asarray(points, dtype=float)
        nominal = np.reshape(self.transform[:6], (2, 3))[:, :2]
        if self.crs is None:
            return np.tile(nominal, (len(points), 1, 1))
        crs = _parse(self.crs)
        nominal = nominal * crs.axis_info[0].unit_conversion_factor
        if crs.geodetic_crs is None:  # A site's own grid.
            return np.tile(nominal, (len(points), 1, 1))
        measured = np.stack([self._step(points, step) for step in ((1, 0), (0, 1))], axis=-1)
        if crs.is_geographic:
            return measured
        usable = np.isfinite(measured).all(axis=(1, 2), keepdims=True)
        measured = np.where(usable, measured, nominal)
        stretch = np.linalg.svd(measured @ np.linalg.inv(nominal), compute_uv=False)
        is_true = abs(stretch - 1).max(axis=1) < TRUE_SCALE_TOLERANCE
        return np.where(is_true[:, None, None], nominal, measured)

    def spacing(self, shape: tuple[int, ...]) -> tuple[float, float]:
        """A pixel's height and width in metres, at the centre of a raster of `shape`."""
        width, height = np.hypot(*self.ground([(shape[1] / 2, shape[0] / 2)])[0])
        return float(height), float(width)

    def _step(self, points: NDArray[np.float64], step: tuple[int, int]) -> NDArray[np.float64]:
        """Metres east and north for one pixel along `step`."""
        crs = _parse(self.crs)
        own_lon_lat = crs.geodetic_crs.to_wkt()
        start, end = (self.to_map(ends, own_lon_lat) for ends in (points, points + step))
        bearing, _, length = crs.get_geod().inv(*start.T.tolist(), *end.T.tolist())
        bearing = np.radians(bearing)
        return np.column_stack([length * np.sin(bearing), length * np.cos(bearing)])


def reproject(points: ArrayLike, source: str | None, target: str | None) -> NDArray[np.float64]:
    """Convert (N, 2) points, easting or longitude first. An unnamed system changes nothing."""
    points = np.asarray(points, dtype=float)
    if source is None or target is None or source == target:
        return points
    return np.column_stack(_transformer(source, target).transform(*points.T.tolist()))


def _apply(transform: Any, points: ArrayLike) -> NDArray[np.float64]:
    x, y = np.asarray(points, dtype=float).T
    a, b, c, d, e, f = transform[:6]
    return np.column_stack([a * x + b * y + c, d * x + e * y + f])


@functools.lru_cache(maxsize=16)
def _parse(crs: str) -> Any:
    return require("pyproj").CRS(crs)


@functools.lru_cache(maxsize=16)
def _transformer(source: str, target: str) -> Any:
    return require("pyproj").Transformer.from_crs(source, target, always_xy=True)
