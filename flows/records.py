"""Wait for Prefect to store a process's task records, which it does in the background."""

import time
from contextlib import suppress
from uuid import UUID

from prefect import get_client, runtime
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogHandler
from prefect.settings import PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW, temporary_settings

from tasks.jobs import stored_task

_PATIENCE_SECONDS = 30


@stored_task(name="last record")
def _last_record() -> UUID:
    return UUID(runtime.task_run.id)


def drain() -> None:
    """One process's records are stored in order, so once a last task's is there, all are."""
    with temporary_settings({PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW: "ignore"}):
        marker = _last_record()
    deadline = time.monotonic() + _PATIENCE_SECONDS
    APILogHandler().flush()
    with get_client(sync_client=True) as client:
        while time.monotonic() < deadline:
            with suppress(ObjectNotFound):
                state = client.read_task_run(marker).state
                if state and state.is_final():
                    return
            time.sleep(0.05)
