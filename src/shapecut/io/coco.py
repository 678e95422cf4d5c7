"""COCO instance annotations. Masks are written run-length encoded, which is exact."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .annotation import Annotation, finite, polygon_of
from .limits import check_size

if TYPE_CHECKING:
    from ..result import Result, Segment


def parse_annotation(entry: dict[str, Any], categories: dict[Any, str]) -> Annotation:
    """An entry's outline or, if it has none, its box."""
    category = entry.get("category_id")
    attributes = {"id": entry.get("id"), "label": categories.get(category, category)}
    segmentation = entry.get("segmentation")
    if not segmentation:
        x, y, width, height = finite(entry["bbox"])
        return Annotation.box((x, y, x + width, y + height), attributes)
    if isinstance(segmentation, dict):
        return Annotation("outline", _outline_of_runs(**segmentation), attributes)
    rings = [finite(ring).reshape(-1, 2) for ring in segmentation]
    return Annotation("outline", polygon_of(rings), attributes)


def encode_coco(result: "Result", name: str) -> bytes:
    """Encode one image's objects. Each has its confidence as "score"."""
    height, width = result.shape
    image = {"id": 1, "file_name": name, "width": width, "height": height}
    return _document([image], [_entry(item, height, width) for item in result.objects])


def merge_coco(parts: Iterable[bytes]) -> bytes:
    """Join files from `encode_coco`."""
    images, entries = [], []
    for number, part in enumerate(map(json.loads, parts), start=1):
        images.append(part["images"][0] | {"id": number})
        entries += [entry | {"image_id": number} for entry in part["annotations"]]
    return _document(images, [entry | {"id": n} for n, entry in enumerate(entries, start=1)])


def _document(images: list[dict[str, Any]], entries: list[dict[str, Any]]) -> bytes:
    labels = sorted({entry["category_id"] for entry in entries})
    document = {
        "info": {"description": "Outlined by shapecut"},
        "images": images,
        "categories": [{"id": label, "name": str(label)} for label in labels],
        "annotations": entries,
    }
    return json.dumps(document).encode()


def _entry(item: "Segment", height: int, width: int) -> dict[str, Any]:
    columns, rows = np.nonzero(item.patch.T)
    rows, columns = rows + item.window[0].start, columns + item.window[1].start
    inside = columns * height + rows  # COCO counts down the columns.
    starts = inside[np.diff(inside, prepend=-2) > 1]
    stops = inside[np.diff(inside, append=height * width + 1) > 1] + 1
    edges = np.unique(np.concatenate([starts, stops, [height * width]]))
    left, top = int(columns.min()), int(rows.min())
    return {
        "id": int(item.id),
        "image_id": 1,
        "category_id": int(item.label),
        "segmentation": {
            "size": [height, width],
            "counts": _compress(np.diff(edges, prepend=0).tolist()),
        },
        "area": len(inside),
        "bbox": [left, top, int(columns.max()) + 1 - left, int(rows.max()) + 1 - top],
        "iscrowd": 0,
        "score": float(item.confidence),
    }


def _outline_of_runs(size: Sequence[int], counts: str | Sequence[int]) -> Any:
    from ..image.polygons import trace

    check_size(size, 1)
    height, width = size
    runs = np.array(_expand(counts) if isinstance(counts, str) else counts, np.int64)
    if (runs < 0).any() or runs.sum() != height * width:
        raise ValueError(f"a mask's runs must add up to {width} x {height}, got {runs.sum()}")
    mask = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T
    return trace(mask)


# COCO's text form: from the fourth on, each run less the one two before it, in groups of five
# bits, lowest first, with a sixth bit for "more follows", offset to printable characters.
MORE, SIGN, PRINTABLE = 0x20, 0x10, 48


def _compress(runs: list[int]) -> str:
    codes = []
    for index, run in enumerate(runs):
        rest, more = run - (runs[index - 2] if index > 2 else 0), True
        while more:
            rest, group = divmod(rest, MORE)
            more = rest != (-1 if group & SIGN else 0)
            codes.append(group + MORE * more + PRINTABLE)
    return bytes(codes).decode()


def _expand(text: str) -> list[int]:
    runs: list[int] = []
    value, weight = 0, 1
    for code in text.encode():
        more, group = divmod(code - PRINTABLE, MORE)
        value, weight = value + group * weight, weight * MORE
        if weight > 2**63:
            raise ValueError("a mask's counts are not COCO's run-length text")
        if not more:
            value -= weight if group & SIGN else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value, weight = 0, 1
    return runs
