"""GeoPackage, GeoJSON and the other vector formats."""

import datetime
import io
import json
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from .annotation import Annotation
from .extras import require
from .georeference import LON_LAT, reproject

VECTOR_SUFFIXES = (".gpkg", ".geojson", ".shp", ".fgb", ".kml", ".gml")
POINT_TYPES = (shapely.GeometryType.POINT, shapely.GeometryType.MULTIPOINT)


class Layer(NamedTuple):
    """Geometries with one dict of attributes each, in `crs`, or in pixels if that is None."""

    geometries: Sequence[Any]
    attributes: Sequence[dict[str, Any]]
    crs: str | None

    def to_crs(self, crs: str | None) -> "Layer":
        """The same features in another coordinate system."""
        moved = shapely.transform(_array(self.geometries), lambda xy: reproject(xy, self.crs, crs))
        return Layer(list(moved), self.attributes, crs if self.crs else None)


def read_layer(source: Path | bytes, layer: str | None = None) -> Layer:
    """Read one layer. Features without a field "id" get their feature id under that name."""
    pyogrio = require("pyogrio")
    source = source.absolute() if isinstance(source, Path) else source
    names = [name for name, geometry_type in pyogrio.list_layers(source) if geometry_type]
    if layer is None and len(names) != 1:
        raise ValueError(f"choose one of its layers with --layer: {', '.join(names)}")
    meta, ids, shapes, columns = pyogrio.raw.read(
        source, layer=layer or names[0], force_2d=True, return_fids=True, datetime_as_string=True
    )
    fields = {
        name: _values(column, dtype)
        for name, column, dtype in zip(meta["fields"], columns, meta["dtypes"], strict=True)
    }
    if "id" not in map(str.casefold, fields):
        fields = {"id": ids.tolist(), **fields}
    rows = [dict(zip(fields, row, strict=True)) for row in zip(*fields.values(), strict=True)]
    return Layer(list(shapely.from_wkb(shapes, on_invalid="fix")), rows, meta["crs"])


def annotations_of(layer: Layer) -> list[Annotation]:
    """A layer's features as points and outlines."""
    return [
        Annotation("point" if shapely.get_type_id(shape) in POINT_TYPES else "outline", shape, row)
        for shape, row in zip(layer.geometries, layer.attributes, strict=True)
    ]


def encode_geopackage(layer: Layer, name: str) -> bytes:
    """Encode one layer in its own coordinate system."""
    fields = list(dict.fromkeys(field for row in layer.attributes for field in row))
    columns = [_column([row.get(field) for row in layer.attributes]) for field in fields]
    kinds = {shape.geom_type for shape in layer.geometries if shape is not None} or {"Polygon"}
    if kinds == {"Polygon", "MultiPolygon"}:
        kinds = {"MultiPolygon"}
    taken = {field.casefold() for field in fields}
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        require("pyogrio").raw.write(
            buffer,
            shapely.to_wkb(_array(layer.geometries)),
            [values for values, _ in columns],
            fields,
            field_mask=[missing for _, missing in columns],
            driver="GPKG",
            layer=name,
            crs=layer.crs,
            geometry_type=min(kinds) if len(kinds) == 1 else "Unknown",
            promote_to_multi=kinds == {"MultiPolygon"},
            layer_options={
                "FID": "feature_id" if "fid" in taken else "fid",
                "GEOMETRY_NAME": "outline" if "geom" in taken else "geom",
            },
        )
    return buffer.getvalue()


def encode_geojson(layer: Layer) -> bytes:
    """Encode as RFC 7946: longitude and latitude, anticlockwise shells. Pixels stay pixels."""
    shapes = layer.to_crs(LON_LAT).geometries
    if layer.crs is not None:
        shapes = [_cut_at_antimeridian(shape) for shape in shapes]
    features = [
        {
            "type": "Feature",
            "geometry": None if shape is None else json.loads(shape),
            "properties": row,
        }
        for shape, row in zip(
            shapely.to_geojson(shapely.orient_polygons(_array(shapes))),
            layer.attributes,
            strict=True,
        )
    ]
    return _collection(features)


def merge_geojson(parts: Iterable[bytes]) -> bytes:
    """Join files from `encode_geojson`."""
    return _collection([feature for part in parts for feature in json.loads(part)["features"]])


def merge_geopackages(parts: Iterable[bytes]) -> bytes:
    """Join files from `encode_geopackage`, in the coordinate system of the first."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*non conformant file extension")  # Bytes have none.
        layers = [read_layer(part) for part in parts]
    if len({layer.crs is None for layer in layers}) > 1:
        raise ValueError("images with and without georeferencing cannot share a GeoPackage")
    layers = [layer.to_crs(layers[0].crs) for layer in layers]
    geometries = [shape for layer in layers for shape in layer.geometries]
    attributes = [row for layer in layers for row in layer.attributes]
    return encode_geopackage(Layer(geometries, attributes, layers[0].crs), "objects")


def _array(geometries: Sequence[Any]) -> NDArray[Any]:
    return np.array(geometries, dtype=object)


def _text(value: Any) -> str:
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


def _collection(features: list[dict[str, Any]]) -> bytes:
    collection = {"type": "FeatureCollection", "features": features}
    return json.dumps(collection, default=_text, allow_nan=False).encode()


def _values(column: NDArray[Any], declared: str) -> list[Any]:
    """Plain values with None for null. Integer and boolean columns with nulls arrive as floats."""
    if declared.startswith("datetime"):
        kind: Any = datetime.date if declared.endswith("[D]") else datetime.datetime
        return [value and kind.fromisoformat(str(value)) for value in column.tolist()]
    if column.dtype.kind == "f":
        kind = {"i": int, "b": bool}.get(np.dtype(declared).kind, float)
        return [kind(value) if np.isfinite(value) else None for value in column]
    return [value.tolist() if isinstance(value, np.ndarray) else value for value in column.tolist()]


def _column(values: list[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """A column of the narrowest type that holds all the values, and its nulls."""
    missing = np.array([value is None for value in values], bool)
    kinds = {type(value) for value in values if value is not None}
    for allowed, dtype in (({bool}, "?"), ({int}, "i8"), ({int, float}, "f8")):
        if kinds and kinds <= allowed:
            return np.array([value or 0 for value in values], dtype), missing
    is_zoned = any(getattr(value, "tzinfo", None) for value in values)  # Kept whole, as text.
    if kinds in ({datetime.date}, {datetime.datetime}) and not is_zoned:
        return np.array(values, "M8[D]" if kinds == {datetime.date} else "M8[ms]"), missing
    texts = [json.dumps(v) if isinstance(v, list | dict) else _text(v) for v in values]
    return np.array(texts, object), missing


def _cut_at_antimeridian(shape: Any) -> Any:
    if shape is None or not shape.bounds[2] - shape.bounds[0] > 180:
        return shape
    whole = shapely.transform(shape, lambda xy: xy + (xy < 0) * (360, 0))
    west = whole & shapely.box(0, -90, 180, 90)
    east = shapely.transform(whole & shapely.box(180, -90, 360, 90), lambda xy: xy - (360, 0))
    return west | east
