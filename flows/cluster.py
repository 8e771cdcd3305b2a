"""A Dask cluster, checked before a run so that a wrong set-up fails at once and says why."""

import importlib
from pathlib import Path

import httpx
from distributed import Client, Worker, WorkerPlugin
from prefect.settings import get_current_settings
from threadpoolctl import threadpool_limits

from factorglass.errors import SettingsError
from factorglass.store.store import Store
from tasks.jobs import GPU, identity

_PATIENCE_SECONDS = 10


class OneBlasThread(WorkerPlugin):
    """As on one machine, so that no sum's last bits follow a worker's cores. Late joiners get it too."""

    name, idempotent = "factorglass-one-blas-thread", True

    def setup(self, worker: Worker) -> None:
        importlib.import_module("scipy.linalg")  # SciPy has a BLAS of its own, and only loaded ones are held
        threadpool_limits(1, "blas")


def prepare_cluster(address: str, store: Path) -> bool:
    """Returns whether any worker has a GPU. Raises a SettingsError if the cluster can't do the run."""
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingsError(f"No Dask scheduler answers at {address} (`execution.dask`): {error}") from None
    with client:
        try:
            client.wait_for_workers(1, _PATIENCE_SECONDS)
        except TimeoutError:
            raise SettingsError(f"The Dask scheduler at {address} has no workers.") from None
        api = str(get_current_settings().api.url)
        faults = client.run(_fault, store, identity("cluster"), api, on_error="return")
        for worker, fault in faults.items():
            if fault:
                cause = fault if isinstance(fault, str) else f"can't run Factorglass: {fault}"
                raise SettingsError(f"The Dask worker {worker} {cause}")
        client.register_plugin(OneBlasThread())
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        return any(worker["resources"].get(GPU.upper(), 0) >= 1 for worker in workers)


def _fault(store: Path, code: str, api: str) -> str | None:
    """Runs on each worker."""
    if not Store(store).exists:
        return f"doesn't see the store at {store}. Mount it at the same path on every machine."
    if identity("cluster") != code:
        return "has other versions of Factorglass or its libraries. Install the same ones, and restart it."
    try:
        httpx.get(f"{api}/health", timeout=_PATIENCE_SECONDS)
    except httpx.TransportError:
        return f"can't reach the Prefect server at {api}. Set PREFECT_API_URL to one that every machine can."
    return None
