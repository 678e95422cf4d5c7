"""What the commands print: results on standard output, the rest on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

import typer

LOG_INTERVAL = 5  # Seconds between lines of progress, where there is no terminal to draw a bar on.


def say(text: str) -> None:
    """Print a line of the result."""
    typer.echo(_printable(text))


def warn(text: str) -> None:
    """Print a line about something that went wrong."""
    typer.echo(_printable(f"shapecut: {text}"), err=True)


def counted(count: int, noun: str) -> str:
    """A number with its noun, such as "2 pages"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


@contextlib.contextmanager
def progress_bar(activity: str) -> Iterator[Callable[[int, int], None]]:
    """Show that work goes on, and give a function to call with the steps done and their total."""
    if not sys.stderr.isatty():
        yield _progress_lines(activity)
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(activity, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _progress_lines(activity: str) -> Callable[[int, int], None]:
    last = time.monotonic()

    def report(done: int, total: int) -> None:
        nonlocal last
        if time.monotonic() - last > LOG_INTERVAL:
            last = time.monotonic()
            typer.echo(f"{activity}: {done:,} of {total:,}", err=True)

    return report


def _printable(text: str) -> str:
    """File names may hold line breaks and escape codes, which a terminal would obey."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
