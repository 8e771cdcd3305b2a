"""Start a study on the runner that its recipe asks for."""

from typing import Any

from joblib import cpu_count
from prefect.task_runners import TaskRunner, ThreadPoolTaskRunner
from threadpoolctl import threadpool_limits

from configs.execution import Execution
from configs.request import Request
from flows.study import Outcome, study


def runner_for(execution: Execution) -> TaskRunner[Any]:
    return ThreadPoolTaskRunner(max_workers=execution.workers or max(1, cpu_count() // execution.threads))


def launch(request: Request) -> Outcome:
    # Tasks are the parallelism, and a sum's last bits would otherwise follow the number of cores.
    with threadpool_limits(1, "blas"):
        return study.with_options(task_runner=runner_for(request.recipe.execution))(request)
