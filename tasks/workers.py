"""Processes that do tasks' work. A date's job is mostly Python, and threads would queue for its lock."""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from contextvars import ContextVar
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from configs.execution import Execution
from factorglass.errors import RunError
from tasks.memory import loading_libraries

Result = TypeVar("Result")
# Elsewhere the system's own libraries don't survive a fork.
_PROCESSES = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
_WORK = ("tasks.exposures", "tasks.labels", "tasks.fit", "tasks.score", "scipy.linalg")
# Fewer are done on threads before processes would repay their start.
_FEWEST_JOBS = 64


def worth_workers(execution: Execution, jobs: int) -> bool:
    return not execution.dask and execution.at_once > 1 and jobs >= _FEWEST_JOBS


def preload() -> None:
    """Start loading the workers' libraries in the background."""
    if sys.platform == "linux":
        _PROCESSES.set_forkserver_preload(["tasks.preloaded"])
        forkserver.ensure_running()


class Workers:
    """Each is started when first needed. All end with this process."""

    def __init__(self, execution: Execution) -> None:
        self._threads, self._places = execution.threads, threading.Semaphore(execution.at_once)
        self._lifeline, self._held = _PROCESSES.Pipe(duplex=False)
        # A pool each, so that a worker's death fails its own job alone.
        self._idle: list[ProcessPoolExecutor] = []

    def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        with self._places:
            return self._finished(work, arguments).result()

    def _finished(self, work: Callable[..., Result], arguments: tuple[Any, ...]) -> Future[Result]:
        try:
            worker = self._idle.pop()
        except IndexError:
            preload()
            worker = ProcessPoolExecutor(1, _PROCESSES, _start, (self._lifeline, self._threads))
        try:
            result = worker.submit(work, *arguments)
            if isinstance(death := result.exception(), BrokenProcessPool):
                raise death
        except BrokenProcessPool:
            raise RunError("Its process was killed. If memory ran out, lower `execution.workers`.") from None
        self._idle.append(worker)
        return result

    @contextmanager
    def taking_work(self) -> Iterator[None]:
        """Tasks submitted within this block delegate to these workers."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def close(self) -> None:
        """Busy workers end too. A store is sound whenever a job stops."""
        self._held.close()
        while self._idle:
            self._idle.pop().shutdown()


_current: ContextVar[Workers | None] = ContextVar("workers", default=None)


def delegate(work: Callable[..., Result], *arguments: Any) -> Result:
    """Call `work` in a worker process if the task was submitted with some, and otherwise here."""
    workers = _current.get()
    return workers.call(work, *arguments) if workers else work(*arguments)


def _start(lifeline: Connection, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=[lifeline], daemon=True).start()
    # The streaming engine hands even one date's rows from thread to thread.
    os.environ.update(POLARS_MAX_THREADS=str(threads), POLARS_ENGINE_AFFINITY="in-memory")
    with loading_libraries():
        for module in _WORK:
            importlib.import_module(module)
    threadpool_limits(1, "blas")  # or a sum's last bits would follow the number of cores


def _end_with(lifeline: Connection) -> None:
    """The system closes the other end however the parent dies."""
    wait([lifeline])
    os._exit(0)
