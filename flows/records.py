"""Prefect's records: that there is a server to keep them, and that it has stored them all."""

import time
from contextlib import suppress
from uuid import UUID

import httpx
from prefect import get_client, runtime
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError
from prefect.logging.handlers import APILogHandler
from prefect.settings import PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW, temporary_settings

from factorglass.errors import RunError
from tasks.prefect_task import stored_task

_PATIENCE_SECONDS = 30


def require_server() -> None:
    with get_client(sync_client=True) as client:
        try:
            client.hello()  # unlike the health check, this needs the password
        except PrefectHTTPStatusError as error:
            raise RunError(
                f"The Prefect server at {client.api_url} answers {error.response.status_code}. "
                "Check PREFECT_API_URL and PREFECT_API_AUTH_STRING."
            ) from None
        except httpx.TransportError as error:
            raise RunError(
                f"The Prefect server at {client.api_url} doesn't answer ({error}). Check PREFECT_API_URL."
            ) from None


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
