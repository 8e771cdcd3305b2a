"""Start a study on the runner that its recipe asks for."""

from typing import Any

from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from threadpoolctl import threadpool_limits

from configs.request import Request
from factorglass.gpu import has_gpu
from flows.study import Outcome, study
from tasks.devices import settle_device


class _Threads(ThreadPoolTaskRunner[Any]):
    """A thread can't be stopped and a fit may take an hour, so an interrupted run doesn't wait for them."""

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        if self._executor and error is not None and not isinstance(error, Exception):
            self._executor.shutdown(wait=False, cancel_futures=True)
            self._executor = None
        super().__exit__(kind, error, traceback)


def launch(request: Request) -> Outcome:
    execution = request.recipe.execution
    runner: TaskRunner[Any]
    if execution.dask:
        from prefect_dask import DaskTaskRunner

        from flows.cluster import prepare_cluster

        gpu_at_hand = prepare_cluster(execution.dask, request.store)
        runner = DaskTaskRunner(address=execution.dask)
    else:
        gpu_at_hand = execution.device != "cpu" and has_gpu()
        runner = _Threads(max_workers=2 * execution.at_once)  # the dispatcher decides how many are used
    request = request.model_copy(update={"recipe": settle_device(request.recipe, gpu_at_hand)})
    # Tasks are the parallelism, and a sum's last bits would otherwise follow the number of cores.
    with threadpool_limits(1, "blas"):
        return study.with_options(task_runner=runner)(request)
