"""Running independent tasks here, on all cores, or on a Dask cluster."""

import contextlib
import gc
import itertools
import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, Self, TypeVar

from ..io.extras import require

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
Progress = Callable[[int, int], None]

TASKS_AHEAD = 4  # For each worker: none waits for work, and finished work does not pile up.
CONNECT_SECONDS = 10
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Workers:
    """A context in which tasks run. Processes start only when there are several tasks.

    Parameters
    ----------
    count : int, optional
        The number of processes. The default is one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers are used instead.
    """

    def __init__(self, count: int | None = None, scheduler: str | None = None) -> None:
        if count is not None and count < 1:
            raise ValueError(f"workers must be at least 1, got {count}")
        self._count, self._scheduler = count, scheduler
        self._client: Any = None
        self._pool: Any = None
        self._pool_size = 0

    def __enter__(self) -> Self:
        if self._scheduler is not None:
            self._client = require("distributed").Client(
                self._scheduler, timeout=CONNECT_SECONDS, set_as_default=False
            )
        return self

    def __exit__(self, *_: object) -> None:
        if self._client is not None:
            self._client.close()
        self._stop_pool()

    def attempt(
        self, function: Callable[[Task], Outcome], tasks: Sequence[Task]
    ) -> Iterator[tuple[int, Outcome | Exception]]:
        """Yield each task's index with its outcome or its error, as they finish."""
        if self._client is not None:
            yield from self._on_cluster(function, tasks)
        elif len(tasks) < 2 or self._process_count() == 1:
            for index, task in enumerate(tasks):
                yield index, _guarded(function, task)
        else:
            yield from self._in_processes(function, tasks)

    def map(
        self,
        function: Callable[[Task], Outcome],
        tasks: Sequence[Task],
        progress: Progress | None = None,
    ) -> list[Outcome]:
        """The outcomes in the order of `tasks`. The first error stops the work."""
        outcomes = {}
        for index, outcome in self.attempt(function, tasks):
            if isinstance(outcome, Exception):
                raise outcome
            outcomes[index] = outcome
            if progress is not None:
                progress(len(outcomes), len(tasks))
        return [outcomes[index] for index in range(len(tasks))]

    def _process_count(self) -> int:
        import loky

        return self._count or loky.cpu_count()

    def _on_cluster(self, function: Any, tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        # Dask runs a lost worker's tasks again. They write nothing, so that is harmless.
        executor = self._client.get_executor(pure=False)
        threads = max(sum(self._client.nthreads().values()), 1)
        yield from _feed(executor, function, enumerate(tasks), TASKS_AHEAD * threads)

    def _in_processes(self, function: Any, tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """A process that dies takes the pool with it, so its tasks are then tried one by one."""
        count = min(self._process_count(), len(tasks))
        waiting = dict(enumerate(tasks))
        while waiting:
            suspects = []
            queue = list(waiting.items())
            for index, outcome in _feed(
                self._start_pool(count), function, queue, TASKS_AHEAD * count
            ):
                if isinstance(outcome, BrokenExecutor):
                    suspects.append(index)
                else:
                    del waiting[index]
                    yield index, outcome
            if waiting:
                self._stop_pool()
            for index in suspects:
                yield index, self._alone(function, waiting.pop(index), count)

    def _alone(self, function: Any, task: Any, count: int) -> Any:
        try:
            return self._start_pool(count).submit(_guarded, function, task).result()
        except BrokenExecutor:
            self._stop_pool()
            return ChildProcessError("its worker process died, perhaps for lack of memory")

    def _start_pool(self, count: int) -> Any:
        import loky

        if self._pool is None or self._pool_size < count:
            self._stop_pool()
            self._pool = loky.ProcessPoolExecutor(
                count,
                initializer=_serve,
                initargs=(os.getpid(), gc.get_threshold()),
                env=ONE_THREAD,
            )
            self._pool_size = count
        return self._pool

    def _stop_pool(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None


def _serve(parent: int, gc_threshold: tuple[int, ...]) -> None:
    """Leave Ctrl-C to the parent, which stops its workers, and do not outlive a killed one."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    gc.set_threshold(*gc_threshold)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _guarded(function: Callable[[Task], Outcome], task: Task) -> Outcome | Exception:
    try:
        return function(task)
    except Exception as error:
        return error


def _feed(
    executor: Any, function: Any, tasks: Iterable[tuple[int, Any]], limit: int
) -> Iterator[tuple[int, Any]]:
    """Keep up to `limit` tasks submitted, until none is left or the executor breaks."""
    tasks = iter(tasks)
    running: dict[Future[Any], int] = {}
    while True:
        with contextlib.suppress(BrokenExecutor):
            for index, task in itertools.islice(tasks, limit - len(running)):
                running[executor.submit(_guarded, function, task)] = index
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future.exception() or future.result()
