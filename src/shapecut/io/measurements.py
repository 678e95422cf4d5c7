"""The size and place of each object, in the file's coordinates and physical units."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from .image import Layout

if TYPE_CHECKING:
    from ..result import Segment

STAIR_TOLERANCE = 1.0  # Pixels. Left in, the stairs of a traced outline add 27% to a circle.


def describe(item: "Segment") -> dict[str, Any]:
    """An object's id, class and confidence, and its angle if it is rectilinear."""
    row = {"id": int(item.id), "label": int(item.label), "confidence": float(item.confidence)}
    if item.angle is not None and item.rectilinearity is not None:
        row |= {"angle": float(item.angle), "rectilinearity": float(item.rectilinearity)}
    return row


def measure_outline(polygon: Any, ground: Any, is_traced: bool) -> dict[str, float]:
    """Area, perimeter, and the sides of the least rectangle. `ground` maps pixels to units."""
    smooth = polygon.simplify(STAIR_TOLERANCE) if is_traced else polygon
    exact, smooth = shapely.transform([polygon, smooth], lambda xy: xy @ np.transpose(ground))
    corners = shapely.get_coordinates(shapely.oriented_envelope(exact))
    width, length = sorted(np.hypot(*np.diff(corners[:3], axis=0).T).tolist())
    return {"area": exact.area, "perimeter": smooth.length, "length": length, "width": width}


def measure_size(item: "Segment", spacing: tuple[float, ...]) -> dict[str, float]:
    """`measure_outline` in 2-D, and the volume in 3-D."""
    if len(spacing) == 3:
        return {"volume": int(item.patch.sum()) * math.prod(spacing)}
    return measure_outline(item.polygon, np.diag(spacing[::-1]), is_traced=item.fitted is None)


def locate(item: "Segment", layout: Layout) -> dict[str, float]:
    """An object's centre and box in the file's indices, named as a CSV of prompts names them."""
    inside = np.argwhere(item.patch) + [part.start for part in item.window]
    centre = layout.position_to_file(inside.mean(axis=0) + 0.5)
    ends = [layout.position_to_file(end) for end in (inside.min(axis=0), inside.max(axis=0) + 1)]
    axes = "xy" if len(centre) == 2 else "ijk"
    names = [f"centre_{axis}" for axis in axes] + [f"{axis}{end}" for end in "01" for axis in axes]
    return dict(
        zip(names, [*centre.tolist(), *np.sort(ends, axis=0).ravel().tolist()], strict=True)
    )
