"""Boxes, points and outlines, whichever file they came from."""

import dataclasses
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import shapely
from numpy.typing import NDArray

Kind = Literal["outline", "box", "point", "background"]


@dataclass(frozen=True)
class Annotation:
    """One thing marked on an image or a map.

    Attributes
    ----------
    kind : {"outline", "box", "point", "background"}
        "background" is a point that lies outside every object.
    geometry : shapely.Geometry or None
        In (x, y), or a volume's (i, j, k). A box in a volume is two opposite corners.
    attributes : dict
        The file's other fields. "id" joins points into one object; "label" names the class.
    """

    kind: Kind
    geometry: Any
    attributes: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def box(
        cls, numbers: Sequence[float], attributes: dict[str, Any] | None = None
    ) -> "Annotation":
        """A box from its starts and then its ends."""
        low, high = np.reshape(numbers, (2, -1))
        if not (low < high).all():
            shown = ",".join(f"{number:.10g}" for number in numbers)
            raise ValueError(f"a box's ends must be greater than its starts, got {shown}")
        geometry = shapely.box(*low, *high) if len(low) == 2 else shapely.multipoints([low, high])
        return cls("box", geometry, attributes or {})

    @classmethod
    def point(
        cls, numbers: Sequence[float], inside: bool = True, attributes: dict[str, Any] | None = None
    ) -> "Annotation":
        """A point on an object or, if not `inside`, on the background."""
        return cls("point" if inside else "background", shapely.Point(numbers), attributes or {})

    @property
    def coordinates(self) -> NDArray[np.float64]:
        """The vertices, as (N, 2) or (N, 3)."""
        return shapely.get_coordinates(self.geometry, include_z=bool(shapely.has_z(self.geometry)))


def with_geometries(annotations: Sequence[Annotation], geometries: Any) -> list[Annotation]:
    """The same annotations, moved to `geometries`."""
    pairs = zip(annotations, geometries, strict=True)
    return [dataclasses.replace(annotation, geometry=geometry) for annotation, geometry in pairs]


def finite(numbers: Any) -> NDArray[np.float64]:
    """Coordinates from JSON, checked."""
    array = np.array(numbers, dtype=float)
    if not np.isfinite(array).all():
        raise ValueError(f"coordinates must be finite numbers, got {reprlib.repr(numbers)}")
    return array


def polygon_of(rings: Sequence[Any]) -> Any:
    """The valid union of polygons as annotation tools list them, which may cross themselves."""
    polygons = [shapely.Polygon(ring) for ring in rings if len(ring) >= 3]
    return shapely.union_all(shapely.make_valid(polygons, method="structure", keep_collapsed=False))


def paint(
    annotations: Sequence[Annotation], values: Sequence[int], shape: tuple[int, ...]
) -> NDArray[np.int32]:
    """Fill each annotation with its value. A later one covers an earlier."""
    from ..image import windows
    from ..image.polygons import rasterise

    labels = np.zeros(shape, np.int32)
    for annotation, value in zip(annotations, values, strict=True):
        if shapely.area(annotation.geometry) > 0:
            ends = np.reshape(annotation.geometry.bounds, (2, 2))[:, ::-1]
            window = windows.grow(windows.between(*ends.clip(0, shape)), 1, shape)
            labels[window][rasterise(annotation.geometry, window)] = value
    return labels
