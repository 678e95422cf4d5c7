"""The model file: one .npz of plain arrays, checked in full before any of it is used."""

import io
import itertools
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..io.output import write_bytes
from . import features
from .appearance import Appearance
from .detector import LEAST_USUAL, Detector, channel_count
from .estimate import COARSE_ROUNDS, FINE_ROUNDS
from .examples import MAX_LABELS
from .model import Model
from .network import HIDDEN, Network
from .pose import Freedom
from .sizes import Sizes
from .space import GRID, ShapeSpace

FORMAT = 1
MAX_BYTES = 2**28  # Unpacked. A model of 16 labels in 3-D, the largest, stays below.
MAX_SHAPES = 1024
MAX_TEMPLATE_SIDE = 32
MAX_BANDS = 1024
MAX_WEIGHT = 1e6  # Far above any that training gives, far below any that overflows.
LENGTHS = (1e-30, 1e30)

# What zipfile and NumPy's header parser raise on bytes that are not what they expect.
UNREADABLE = (
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


class _Fault(ValueError):
    """What is wrong with a file, as the end of a sentence that starts with its name."""


def write(model: Model, path: str | os.PathLike[str]) -> None:
    space = model.space
    arrays: dict[str, Any] = {
        "shapecut_format": FORMAT,
        "labels": model.labels,
        "shapes": np.rint(space.shapes * 255).astype(np.uint8),
        "reach": space.reach[1],
        "stretches": space.stretches,
        "rotation": float(space.freedom.degrees),
        "mirrors": np.array(space.freedom.mirrors, np.int64),
        "sizes": (model.sizes.physical, model.sizes.relative),
        "rebuilt": model.rebuilt,
        "outliers": np.array(model.outliers, np.int64),
    }
    if appearance := model.appearance:
        detector = appearance.detector
        arrays |= {"features_version": features.VERSION, "bands": appearance.bands}
        arrays |= {
            "template": detector.template,
            "pattern": detector.pattern,
            "template_scores": (detector.bias, detector.usual, appearance.separation),
        }
        for number, network in enumerate(appearance.networks):
            arrays |= {
                f"round{number}_layer{depth}": layer for depth, layer in enumerate(network.layers)
            }
    else:
        arrays["features_version"] = 0
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays)
    write_bytes(path, packed.getvalue(), overwrite=True)


def read(path: str | os.PathLike[str]) -> Model:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return _model(_Archive(archive))
        except _Fault as fault:
            raise ValueError(f"{path} {fault}") from None
        except UNREADABLE:
            raise ValueError(
                f"{path} is not a shapecut model, or is truncated or damaged"
            ) from None


class _Archive:
    """Hands out arrays only of the expected kind, shape and range."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive, members = archive, archive.infolist()
        size = sum(member.file_size for member in members)
        if size > MAX_BYTES:
            raise _Fault(f"unpacks to {size:,} bytes, over the limit of {MAX_BYTES:,} for a model")
        plain = all(m.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members)
        if not plain or "shapecut_format.npy" not in archive.namelist():
            raise _Fault(
                "is not a shapecut model: make one with ShapePrior.save or `shapecut learn`"
            )

    def array(
        self, name: str, kind: str, shape: Sequence[int | range], limits: tuple[float, float]
    ) -> NDArray[Any]:
        """Read one array; its header is checked before anything is allocated for it."""
        if f"{name}.npy" not in self._archive.namelist():
            raise _Fault(f"is damaged: it has no array {name!r}")
        with self._archive.open(f"{name}.npy") as member:
            if np.lib.format.read_magic(member) != (1, 0):
                raise _Fault(f"is damaged: {name!r} has an unknown header")
            found, _, dtype = np.lib.format.read_array_header_1_0(member)
            size = self._archive.getinfo(member.name).file_size - member.tell()
            if (
                dtype.kind not in kind
                or math.prod(found) * dtype.itemsize != size
                or not _fits(found, shape)
            ):
                raise _Fault(f"is damaged: {name!r} should not be {dtype} of shape {found}")
            member.seek(0)
            array = np.lib.format.read_array(member, allow_pickle=False)
        if not np.all((array >= limits[0]) & (array <= limits[1])):
            raise _Fault(f"is damaged: {name!r} should lie between {limits[0]:g} and {limits[1]:g}")
        return array

    def integer(self, name: str, most: int) -> int:
        return int(self.array(name, "iu", (), (0, most)))

    def weights(self, name: str, shape: Sequence[int | range]) -> NDArray[np.float32]:
        return self.array(name, "f", shape, (-MAX_WEIGHT, MAX_WEIGHT)).astype(np.float32, order="C")


def _fits(found: tuple[int, ...], wanted: Sequence[int | range]) -> bool:
    ranges = [range(size, size + 1) if isinstance(size, int) else size for size in wanted]
    return len(found) == len(ranges) and all(
        size in sizes for size, sizes in zip(found, ranges, strict=True)
    )


def _model(archive: _Archive) -> Model:
    _check_version("file format", archive.integer("shapecut_format", 2**62), FORMAT)
    features_version = archive.integer("features_version", 2**62)
    _check_version("appearance features", features_version, features.VERSION)
    labels = archive.array("labels", "iu", (range(1, MAX_LABELS + 1),), (1, 2**31 - 1)).tolist()
    if labels != sorted(set(labels)):
        raise _Fault(f"is damaged: its labels should rise, and are {labels}")
    space = _space(archive, len(labels))
    physical, relative = np.sort(archive.array("sizes", "f", (2, 2), LENGTHS)).tolist()
    return Model(
        tuple(labels),
        space,
        Sizes(tuple(physical), tuple(relative)),
        archive.array("rebuilt", "f", (range(1, 2**31),), (0, 1)).astype(np.float64),
        tuple(archive.array("outliers", "iu", (range(2**24),), (0, 2**31)).tolist()),
        _appearance(archive, space.ndim, len(labels)) if features_version else None,
    )


def _check_version(what: str, found: int, known: int) -> None:
    if found > known:
        raise _Fault(f"has {what} {found}, but this shapecut reads up to {known}; upgrade shapecut")


def _space(archive: _Archive, labels: int) -> ShapeSpace:
    reach = archive.array("reach", "f", (range(2, 4),), (1, 10)).astype(np.float64)
    ndim = len(reach)
    shapes = archive.array(
        "shapes", "u", (range(1, MAX_SHAPES + 1), labels, *(GRID[ndim],) * ndim), (0, 255)
    )
    stretches = archive.array(
        "stretches", "f", (len(shapes), ndim, ndim), (-LENGTHS[1], LENGTHS[1])
    ).astype(np.float64)
    lengths = np.linalg.eigvalsh(stretches)
    lopsided = np.abs(stretches - stretches.swapaxes(1, 2)).max((1, 2)) > 1e-6 * lengths[:, -1]
    if lopsided.any() or (lengths[:, 0] < np.maximum(LENGTHS[0], 1e-9 * lengths[:, -1])).any():
        raise _Fault("is damaged: 'stretches' should be symmetric and positive definite")
    if not shapes.reshape(len(shapes), -1).any(1).all():
        raise _Fault("is damaged: one of its shapes is empty")
    degrees = float(archive.array("rotation", "f", (), (0, 180)))
    mirrors = archive.array("mirrors", "iu", (range(ndim + 1),), (0, ndim - 1)).tolist()
    freedom = Freedom(ndim, degrees, tuple(mirrors))
    return ShapeSpace(
        shapes.astype(np.float32, order="C") / np.float32(255),
        np.array([-reach, reach]),
        stretches,
        freedom,
    )


def _appearance(archive: _Archive, ndim: int, labels: int) -> Appearance:
    bands = int(archive.array("bands", "iu", (), (1, MAX_BANDS)))
    widths = list(itertools.pairwise((features.count(ndim, bands, labels), *HIDDEN, labels)))
    networks = tuple(
        Network(tuple(
            archive.weights(f"round{number}_layer{depth}", (outputs, inputs + 1))
            for depth, (inputs, outputs) in enumerate(widths)
        ))
        for number in range(COARSE_ROUNDS + FINE_ROUNDS)
    )  # fmt: skip
    template = archive.weights(
        "template", (channel_count(ndim, bands), *(range(1, MAX_TEMPLATE_SIDE + 1),) * ndim)
    )
    pattern = archive.weights("pattern", template.shape)
    bias, usual, separation = archive.array(
        "template_scores", "f", (3,), (-MAX_WEIGHT, MAX_WEIGHT)
    ).tolist()
    if usual < LEAST_USUAL or not 0 <= separation <= 1:
        raise _Fault("is damaged: 'template_scores' are out of range")
    return Appearance(bands, networks, Detector(template, bias, pattern, usual), separation)
