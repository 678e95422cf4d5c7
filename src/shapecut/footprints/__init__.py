"""Building footprints from rough ones: each by itself with `refine`, then all with `reconcile`.

Geometries are in the (x, y) pixel corners of one raster. `ground` is the (2, 2) matrix that turns
a step (dx, dy) in pixels into metres at a feature, so that angles are right on the ground.
"""

from .feature import Footprint, refine, window_of
from .neighbours import reconcile

__all__ = ["Footprint", "reconcile", "refine", "window_of"]
