"""A real Dask scheduler and two worker processes, on loopback."""

from dataclasses import dataclass
from threading import Thread

import cloudpickle
import pytest
from distributed import Client, SchedulerPlugin
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterName

from deployments.local_server import HOST, free_port
from factorglass.errors import SettingsError

LOOPBACK_ONLY = ("--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0")


@dataclass
class Cluster:
    client: Client
    setting: str
    workers: dict


@pytest.fixture(scope="module")
def cluster(start, prefect_server):
    port = free_port()
    address = f"tcp://{HOST}:{port}"
    start("dask", "scheduler", "--port", port, *LOOPBACK_ONLY)
    workers = {
        name: start(
            "dask",
            "worker",
            address,
            "--name",
            name,
            "--nthreads",
            2,
            "--no-nanny",
            *LOOPBACK_ONLY,
            *extra,
            OPENBLAS_NUM_THREADS="2",
        )
        for name, extra in (("plain", ()), ("gpu", ("--resources", "GPU=1")))
    }
    with Client(address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, 120)
        yield Cluster(client, f"execution.dask={address}", workers)


def placements(client):
    """Start noting which worker is given each task, and what the task asked for."""

    class Placements(SchedulerPlugin):
        name = "placements"

        def start(self, scheduler):
            self.scheduler, scheduler.placed = scheduler, []

        def transition(self, key, start, finish, *args, **kwargs):
            if finish == "processing":
                task = self.scheduler.tasks[key]
                size = len(cloudpickle.dumps(task.run_spec))
                self.scheduler.placed.append((key, task.processing_on.name, task.resource_restrictions, size))

    client.register_plugin(Placements())
    return lambda: client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.placed)


def test_tasks_tagged_gpu_land_only_on_the_worker_with_one(cluster, tiny, store, run_study, until):
    placed = placements(cluster.client)
    # XGBoost falls back to the CPU on this worker, whose GPU is only declared.
    run_study(
        store, tiny.recipe, cluster.setting, "execution.device=cuda", name="routed", start=tiny.days[-6]
    )
    fits = [(worker, resources) for key, worker, resources, _ in placed() if key.startswith("fit")]
    assert fits == [("gpu", {"GPU": 1})] * 6
    assert not any(resources for key, _, resources, _ in placed() if not key.startswith("fit"))
    assert max(size for key, *_, size in placed() if key.startswith(("fit", "score"))) < 100_000

    def tagged():
        with get_client(sync_client=True) as client:
            tasks = client.read_task_runs(
                flow_run_filter=FlowRunFilter(name=FlowRunFilterName(any_=["routed"]))
            )
        return [task for task in tasks if task.tags and task.state.is_completed()]

    until(lambda: len(tagged()) == 6, pause=0.5)
    assert all(task.name.startswith("fit ") and set(task.tags) == {"gpu", "training"} for task in tagged())


def test_workers_hold_blas_to_one_thread(cluster, store):
    from threadpoolctl import threadpool_info

    from flows.cluster import prepare_cluster

    assert prepare_cluster(cluster.client.scheduler.address, store)
    for libraries in cluster.client.run(threadpool_info).values():
        assert {one["num_threads"] for one in libraries if one["user_api"] == "blas"} == {1}


def test_a_store_that_workers_do_not_see_is_refused(cluster, tmp_path):
    from flows.cluster import prepare_cluster

    with pytest.raises(SettingsError, match="doesn't see the store"):
        prepare_cluster(cluster.client.scheduler.address, tmp_path)


def test_the_tables_are_those_of_threads_though_a_worker_is_killed(
    cluster, tiny, store, run_study, until, assert_whole
):
    placed = placements(cluster.client)

    def kill_amid_its_fits():
        until(lambda: sum(key.startswith("fit") and worker == "gpu" for key, worker, *_ in placed()) >= 4)
        cluster.workers["gpu"].kill()

    killer = Thread(target=kill_amid_its_fits, daemon=True)
    killer.start()
    run_study(store, tiny.recipe, cluster.setting, start=tiny.days[0])
    assert cluster.workers["gpu"].poll() is not None
    keys = [key for key, *_ in placed()]
    assert len(keys) > len(set(keys))  # some task was given out again
    assert_whole(store)


def test_cuda_without_a_gpu_worker_fails_at_once(cluster, tiny, store, run_study, until):
    cluster.workers["gpu"].kill()
    until(lambda: len(cluster.client.nthreads()) == 1)
    with pytest.raises(SettingsError, match=r"no worker of .* has a GPU"):
        run_study(store, tiny.recipe, cluster.setting, "execution.device=cuda")
