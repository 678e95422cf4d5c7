"""Putting finished bytes on disk without losing anything."""

import os
import secrets
from collections.abc import Iterable
from pathlib import Path


def check_output(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that is one of `inputs`, or that exists while `overwrite` is off."""
    if not path.exists():
        return
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise ValueError(f"{path} is an input, and inputs are never replaced; choose another name")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; the output must be a file")
    if not overwrite:
        raise FileExistsError(f"{path} exists; to replace it, pass --overwrite (overwrite=True)")


def write_bytes(
    path: str | os.PathLike[str],
    data: bytes,
    *,
    overwrite: bool = False,
    inputs: Iterable[Path] = (),
) -> None:
    """Write a file so that it appears whole or not at all. Missing folders are made.

    Parameters
    ----------
    path : path-like
    data : bytes
    overwrite : bool, optional
        Whether an existing file may be replaced.
    inputs : iterable of Path, optional
        Files that must not be replaced even then.
    """
    path = Path(path)
    check_output(path, overwrite=overwrite, inputs=inputs)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
