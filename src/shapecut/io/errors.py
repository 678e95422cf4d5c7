"""Errors as one line that a user can act on."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

ITK_PREAMBLE = re.compile(r".*ERROR: (\w+\(\w+\): )?", re.DOTALL)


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
        raise kind(f"cannot read {path}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    if isinstance(error, json.JSONDecodeError):
        return f"it is not valid JSON: {error}"
    text = str(error.__cause__ if "previous exception" in str(error) else error)  # From GDAL.
    text = " ".join(ITK_PREAMBLE.sub("", text).split())
    if isinstance(error, ValueError | OSError):
        return text
    return f"it is damaged, cut short or of an unusual kind ({type(error).__name__}: {text})"


def one_line(error: BaseException) -> str:
    """An error's message without line breaks, with its kind if it was not foreseen."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "there is not enough memory; crop the image, or use fewer workers"
    message = " ".join(str(error).split())
    is_foreseen = isinstance(error, ValueError | OSError | ImportError)
    return message if is_foreseen else f"{type(error).__name__}: {message}"
