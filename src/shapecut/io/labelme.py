"""labelme's JSON, one file an image."""

import base64
import io
import json
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from .annotation import Annotation, finite, polygon_of
from .limits import check_size
from .photos import encode_photo, open_photo

if TYPE_CHECKING:
    from ..result import Result, Segment

VERSION = "5.4.0"  # The first that has the shape type "mask".


def parse_shapes(shapes: list[dict[str, Any]]) -> list[Annotation]:
    """A file's shapes. Outlines that share a label and a group are parts of one object."""
    marks: dict[Any, Annotation] = {}
    for index, shape in enumerate(shapes):
        mark = _parse_shape(shape)
        is_part = mark.kind == "outline" and shape.get("group_id") is not None
        key = (shape["label"], shape["group_id"]) if is_part else index
        if key in marks:
            mark = Annotation("outline", marks[key].geometry | mark.geometry, mark.attributes)
        marks[key] = mark
    return list(marks.values())


def encode_labelme(result: "Result", image_path: str) -> bytes:
    """Encode objects as polygons that can be edited, and those with holes as masks."""
    document: dict[str, Any] = {
        "version": VERSION,
        "flags": {},
        "shapes": [shape for item in result.objects for shape in _shapes(item)],
        "imagePath": image_path,
        "imageData": None,
        "imageHeight": result.shape[0],
        "imageWidth": result.shape[1],
    }
    return json.dumps(document).encode()


def _parse_shape(shape: dict[str, Any]) -> Annotation:
    points = finite(shape["points"])
    kind = shape.get("shape_type") or "polygon"
    attributes = {"id": shape.get("group_id"), "label": shape["label"]}
    if kind == "rectangle":
        return Annotation.box([*points.min(axis=0), *points.max(axis=0)], attributes)
    if kind in ("point", "points", "line", "linestrip"):
        stroke = shapely.linestrings(points) if "line" in kind else shapely.multipoints(points)
        is_background = str(shape["label"]).strip("_").casefold() == "background"
        return Annotation("background" if is_background else "point", stroke, attributes)
    if kind == "circle":
        outline = shapely.Point(points[0]).buffer(np.hypot(*(points[1] - points[0])))
    elif kind == "mask":
        from ..image.polygons import trace

        photo = open_photo(io.BytesIO(base64.b64decode(shape["mask"])))
        check_size(photo.size, 1)
        traced = trace(np.asarray(photo.convert("L")) > 0)
        outline = shapely.transform(traced, lambda xy: xy + points[0].astype(int))
    else:
        outline = polygon_of([points])
    return Annotation("outline", outline, attributes)


def _shapes(item: "Segment") -> list[dict[str, Any]]:
    common = {
        "label": str(item.label),
        "group_id": int(item.id),
        "description": f"confidence {item.confidence:.2f}",
        "flags": {},
    }
    parts = shapely.get_parts(item.polygon)
    if not shapely.get_num_interior_rings(parts).any():
        rings = (part.exterior.coords[:-1] for part in parts)
        return [common | {"shape_type": "polygon", "points": ring} for ring in rings]
    rows, columns = item.window
    corners = np.array([[columns.start, rows.start], [columns.stop - 1, rows.stop - 1]])
    bitmap = base64.b64encode(encode_photo(item.patch.astype(np.uint8), "PNG")).decode()
    return [common | {"shape_type": "mask", "points": corners.tolist(), "mask": bitmap}]
