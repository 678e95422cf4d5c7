"""The `shapecut` command. Each command parses its options and calls the public API."""

import atexit
import gc
import os
from collections.abc import Sequence
from typing import Annotated

import typer

import shapecut

from . import learning, outlining, showing
from .terminal import warn

INTERRUPTED = 130
COLLECT_AFTER = 100_000  # New objects.

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    *(outlining.find, outlining.segment, learning.learn, outlining.scan, outlining.footprints),
    *(learning.evaluate, showing.demo, showing.view),
):
    app.command()(command)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Image segmentation that knows what shape it is looking for."""
    if version:
        from importlib import metadata

        typer.echo(f"shapecut {metadata.version('shapecut')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. SHAPECUT_DEBUG=1 shows an error's traceback."""
    if arguments is None:
        _tune_process()
    try:
        return typer.main.get_command(app).main(arguments, "shapecut", standalone_mode=False) or 0
    except (typer.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("SHAPECUT_DEBUG"):
            raise
        usage = getattr(error, "format_message", None)
        warn(f"error: {' '.join(usage().split()) if usage else shapecut.io.one_line(error)}")
        return 2 if usage else 1


def _tune_process() -> None:
    # The matrices are small, so BLAS threads only slow the start and compete with the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing Numba makes many lasting objects. Searching them for cycles, again and again at
    # the start and once more at the exit, takes longer than outlining an image.
    gc.set_threshold(COLLECT_AFTER)
    atexit.register(gc.freeze)
