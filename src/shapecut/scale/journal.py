"""What a batch has finished, kept beside its outputs so that a later run can resume."""

import dataclasses
import functools
import hashlib
import json
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import shapely

from ..io.formats import WORLD_FILE_SUFFIXES
from ..io.output import write_bytes

COMPANION_SUFFIXES = (".raw", ".raw.gz", ".zraw", *WORLD_FILE_SUFFIXES)


@dataclass(frozen=True)
class Record:
    """What came of one input.

    Attributes
    ----------
    name : str
        The input's path, from the folder that holds all the inputs.
    outputs : dict
        The SHA-256 digest of each file written, by its path from the output folder.
    count : int
        The number of objects or pages.
    confidence : float
    error : str or None
        Why there is no result.
    target : str
        The output that was asked for, by its path from the output folder.
    fingerprint : str
        A digest of the input, the options and shapecut's version.
    """

    name: str
    outputs: dict[str, str] = dataclasses.field(default_factory=dict)
    count: int = 0
    confidence: float = 0.0
    error: str | None = None
    target: str = ""
    fingerprint: str = ""


class Journal:
    """One hidden file for each target: a line of JSON, then its thumbnail."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._entries = folder / ".shapecut"
        self.records = {}
        for entry in self._entries.glob("*.done"):
            try:
                with entry.open("rb") as file:
                    record = Record(**json.loads(file.readline()))
            except (ValueError, TypeError):  # Cut short by a power failure: the input is redone.
                continue
            self.records[record.target] = record

    def add(self, record: Record, thumbnail: bytes) -> None:
        """Call this before writing the outputs, so that none is ever left unaccounted for."""
        line = json.dumps(vars(record)).encode() + b"\n"
        write_bytes(self._entry(record.target), line + thumbnail, overwrite=True)
        self.records[record.target] = record

    def thumbnail(self, record: Record) -> bytes:
        """The JPEG stored with a record; empty if there is none."""
        return self._entry(record.target).read_bytes().partition(b"\n")[2]

    def intact_outputs(self, record: Record) -> set[Path]:
        """Those of a record's outputs that are still as they were written."""
        paths = {self.folder / name: digest for name, digest in record.outputs.items()}
        return {path for path in paths if path.is_file() and file_digest(path) == paths[path]}

    def _entry(self, target: str) -> Path:
        return self._entries / f"{digest(json.dumps(target).encode())[:32]}.done"


def digest(data: bytes) -> str:
    """SHA-256, in hexadecimal."""
    return hashlib.sha256(data).hexdigest()


def file_digest(path: Path) -> str:
    """The `digest` of a file's content."""
    status = path.stat()
    return _digest_of_version(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@functools.lru_cache(maxsize=8)  # Every task of a batch names the same model file.
def _digest_of_version(path: Path, _version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(*parts: Any) -> str:
    """A digest of options, in which each path stands for its file's content."""
    return digest(json.dumps([_version(), parts], default=_plain).encode())


@functools.cache
def _version() -> str:
    return metadata.version("shapecut")


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        if value.is_dir():
            files = sorted(value.iterdir())
        else:
            files = [value, *map(value.with_suffix, COMPANION_SUFFIXES)]
        return [file_digest(file) for file in files if file.is_file()]
    if isinstance(value, shapely.Geometry):
        return value.wkb_hex
    if dataclasses.is_dataclass(value):
        return [type(value).__name__, vars(value)]
    return repr(value)
