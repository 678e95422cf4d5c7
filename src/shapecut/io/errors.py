"""Errors as one line that a user can act on."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path


class TooLargeError(ValueError):
    """A file declares more than can be read at once."""


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report whatever a decoder raises as a ValueError of one line that names the file."""
    try:
        yield
    except (ImportError, MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:
        kind = TooLargeError if isinstance(error, TooLargeError) else ValueError
        cause = (str(error).strip() or type(error).__name__).splitlines()[-1]
        if isinstance(error, KeyError):
            cause = f"the field {cause} is missing"
        elif isinstance(error, json.JSONDecodeError):
            cause = f"it is not valid JSON: {cause}"
        raise kind(f"cannot read {path}: {cause}") from error


def one_line(error: BaseException) -> str:
    """An error's message without line breaks, with its kind if it was not foreseen."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "there is not enough memory; crop the image, or use fewer workers"
    message = " ".join(str(error).split())
    is_foreseen = isinstance(error, ValueError | OSError | ImportError)
    return message if is_foreseen else f"{type(error).__name__}: {message}"
