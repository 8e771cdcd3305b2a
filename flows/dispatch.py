"""Hand batches of jobs to the task runner, a limited number at a time and each to the right device."""

import copyreg
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from queue import SimpleQueue
from typing import Any

from prefect import Task
from prefect.futures import PrefectFuture
from prefect.utilities.annotations import opaque

from configs.execution import Execution
from tasks.jobs import GPU, Context, Job
from tasks.workers import Workers

Batch = Sequence[Job]
# Enough to keep a cluster busy, and few enough that memory doesn't grow with the number of dates.
_IN_FLIGHT = 256

# Left to itself, `opaque` comes out of a pickle with its value inside a tuple, which breaks tasks on Dask.
copyreg.pickle(opaque, lambda wrapped: (opaque, (wrapped.unwrap(),)))


class Dispatcher:
    def __init__(self) -> None:
        self._variants: dict[tuple[Task[..., Any], bool], Task[..., Any]] = {}

    def run(
        self, task: Task[..., Any], context: Context, batches: Iterable[Batch], workers: Workers | None = None
    ) -> Iterator[tuple[Batch, PrefectFuture[Any]]]:
        """Each batch with its future, as it ends. Nothing more is submitted once the caller stops reading."""
        execution = context.study.recipe.execution
        waiting: dict[bool, deque[Batch]] = {True: deque(), False: deque()}
        for batch in batches:
            waiting[_needs_gpu(batch)].append(batch)
        # A worker process has its next task waiting, so that Prefect's round trips never leave it idle.
        free = _IN_FLIGHT if execution.dask else execution.at_once * (2 if workers else 1)
        room = {True: free if execution.dask else execution.gpu_jobs, False: free}
        ended: SimpleQueue[PrefectFuture[Any]] = SimpleQueue()
        running: dict[PrefectFuture[Any], Batch] = {}
        while running or any(waiting.values()):
            for on_gpu, queue in waiting.items():
                while queue and room[on_gpu] and len(running) < free and ended.empty():
                    batch = queue.popleft()
                    with _placement(execution, on_gpu), workers.taking_work() if workers else nullcontext():
                        # `opaque` spares Prefect a search of every field for futures.
                        future = self._variant(task, on_gpu).submit(opaque(context), opaque(batch))
                    running[future] = batch
                    room[on_gpu] -= 1
                    future.add_done_callback(ended.put)
            future = ended.get()
            batch = running.pop(future)
            room[_needs_gpu(batch)] += 1
            yield batch, future

    def _variant(self, task: Task[..., Any], on_gpu: bool) -> Task[..., Any]:
        """Making one reads the task's source, which is too slow to do for every job."""
        if (task, on_gpu) not in self._variants:
            self._variants[task, on_gpu] = task.with_options(
                task_run_name=partial(_run_name, task.name), tags=[*task.tags, *[GPU] * on_gpu]
            )
        return self._variants[task, on_gpu]


def _needs_gpu(batch: Batch) -> bool:
    return any(hardware.device == "cuda" for job in batch if (hardware := getattr(job, "hardware", None)))


def _placement(execution: Execution, on_gpu: bool) -> AbstractContextManager[object]:
    """Prefect's tags route nothing, so on Dask `gpu` becomes a resource."""
    if not (on_gpu and execution.dask):
        return nullcontext()
    import dask

    return dask.annotate(resources={GPU.upper(): 1})


def _run_name(task: str, parameters: dict[str, Any]) -> str:
    _, batch = parameters.values()
    return f"{task} {batch[0].label}" + f" to {batch[-1].label}" * (len(batch) > 1)
