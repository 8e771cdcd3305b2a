"""Processes that do tasks' work. A date's job is mostly Python, and threads would queue for its lock."""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
import traceback
from asyncio import CancelledError
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from multiprocessing import forkserver, resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar, cast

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
        resource_tracker.ensure_running()  # first, since starting it unblocks signals
        # The mask is inherited. Otherwise Ctrl-C would print a traceback from the middle of their imports.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            forkserver.ensure_running()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)


class _Worker:
    """A process and a pipe. A pool's named semaphores would be reported as leaks when a run is cut short."""

    def __init__(self, lifeline: Connection, threads: int) -> None:
        preload()
        self.pipe, theirs = _PROCESSES.Pipe()
        self.process = _PROCESSES.Process(  # type: ignore[attr-defined]
            target=_serve, args=(theirs, lifeline, threads), daemon=True
        )
        with theirs:
            self.process.start()


class Workers:
    """Each is started when first needed, and its death fails its own job alone. All end with this process."""

    def __init__(self, execution: Execution) -> None:
        self._threads, self._places = execution.threads, threading.Semaphore(execution.at_once)
        self._lifeline, self._held = _PROCESSES.Pipe(duplex=False)
        self._idle: list[_Worker] = []

    def call(self, work: Callable[..., Result], *arguments: Any) -> Result:
        with self._places:
            worker = self._free_worker()
            try:
                worker.pipe.send((work, arguments))
                result, error = worker.pipe.recv()
            except (EOFError, OSError):
                self._require_open()
                raise RunError(
                    "Its process was killed. If memory ran out, lower `execution.workers`."
                ) from None
            self._idle.append(worker)
        if error is not None:
            raise error
        return cast(Result, result)

    @property
    def is_open(self) -> bool:
        return not self._held.closed

    def _require_open(self) -> None:
        """Prefect logs a cancellation in one line, where it would give a failure's whole traceback."""
        if not self.is_open:
            raise CancelledError from None

    def _free_worker(self) -> _Worker:
        self._require_open()
        try:
            return self._idle.pop()
        except IndexError:
            return _Worker(self._lifeline, self._threads)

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
        for worker in self._idle:
            worker.process.join()


_current: ContextVar[Workers | None] = ContextVar("workers", default=None)


def delegate(work: Callable[..., Result], *arguments: Any) -> Result:
    """Call `work` in a worker process if the task was submitted with some, and otherwise here."""
    workers = _current.get()
    return workers.call(work, *arguments) if workers else work(*arguments)


def _serve(pipe: Connection, lifeline: Connection, threads: int) -> None:
    _start(lifeline, threads)
    with suppress(EOFError, OSError):  # the parent has gone
        while True:
            pipe.send(_outcome(*pipe.recv()))


def _outcome(work: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, Exception | None]:
    try:
        return work(*arguments), None
    except Exception as error:
        error.add_note(traceback.format_exc())  # a pickle keeps neither the traceback nor the cause
        return None, error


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
