"""Runs work off the interface thread, one job after another."""

import contextlib
import logging
import threading
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from napari.utils.notifications import show_error, show_info
from qtpy.QtCore import QObject, Qt, Signal

import shapecut


class Job(NamedTuple):
    """`prepare` runs on the interface thread when its turn comes, and returns the work."""

    title: str
    prepare: Callable[[], Callable[[], Any]]
    done: Callable[[Any], None]
    abandon: Callable[[], None] = lambda: None
    """Makes sure that nothing else uses what the cancelled work may still be changing."""


class Runner(QObject):
    """A queue of jobs. Errors become notifications.

    Compiled code cannot be interrupted, so a cancelled job is left to finish unheard while the
    next one starts.
    """

    changed = Signal()
    _ended = Signal(object, object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._waiting: deque[Job] = deque()
        self._running: Job | None = None
        self._ticket = object()
        self._ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    @property
    def title(self) -> str | None:
        """What is running, if anything."""
        return self._running.title if self._running else None

    def submit(self, job: Job) -> None:
        self._waiting.append(job)
        self._advance()

    def cancel(self) -> None:
        """Drop the running job and those behind it."""
        self._waiting.clear()
        if self._running:
            self._running.abandon()
        self._running, self._ticket = None, object()
        self.changed.emit()

    def _advance(self) -> None:
        while self._waiting and self._running is None:
            job = self._waiting.popleft()
            try:
                work = job.prepare()
            except Exception as error:
                report(error)
            else:
                self._running, self._ticket = job, object()
                threading.Thread(target=self._run, args=(self._ticket, work), daemon=True).start()
        self.changed.emit()

    def _run(self, ticket: object, work: Callable[[], Any]) -> None:
        value = failure = None
        try:
            value = work()
        except Exception as error:
            failure = error
        with contextlib.suppress(RuntimeError):  # The window may have been closed meanwhile.
            self._ended.emit(ticket, value, failure)

    def _finish(self, ticket: object, value: Any, failure: Exception | None) -> None:
        if ticket is not self._ticket or self._running is None:
            return
        try:
            if failure is None:
                self._running.done(value)
            else:
                report(failure)
        finally:
            self._running = None
            self._advance()


class Notices(logging.Handler):
    """Shows in the window what the library logs, such as the reason for a first call's pause."""

    def emit(self, record: logging.LogRecord) -> None:
        show_info(record.getMessage())


def report(error: Exception) -> None:
    show_error(f"shapecut: {shapecut.io.one_line(error)}")
