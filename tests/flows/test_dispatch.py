import threading
from dataclasses import dataclass
from types import SimpleNamespace

from prefect import flow, runtime
from prefect.task_runners import ThreadPoolTaskRunner

from configs.load import load_recipe
from factorglass.fitting.trials import Hardware
from flows.dispatch import Dispatcher
from flows.progress import Progress
from tasks.jobs import Job
from tasks.prefect_task import stored_task


@dataclass(frozen=True)
class Training(Job):
    hardware: Hardware


def test_the_gpu_tag_is_a_limit_on_one_machine(prefect_server):
    gpu, in_pairs = threading.Semaphore(2), threading.Barrier(2, timeout=60)

    @stored_task(name="train", tags=["training"])
    def train(context, jobs):
        if jobs[0].hardware.device == "cuda":
            assert gpu.acquire(blocking=False)
            in_pairs.wait()
            gpu.release()
        return sorted(runtime.task_run.tags)

    @flow(task_runner=ThreadPoolTaskRunner(max_workers=8))
    def trainings():
        context = SimpleNamespace(
            study=SimpleNamespace(
                recipe=load_recipe("daily", ["execution.gpu_jobs=2", "execution.workers=8"])
            )
        )
        jobs = [[Training("", device, Hardware(1, device))] for device in ("cuda", "cpu") * 6]
        return [(batch[0].label, future.result()) for batch, future in Dispatcher().run(train, context, jobs)]

    assert sorted(trainings()) == [("cpu", ["training"])] * 6 + [("cuda", ["gpu", "training"])] * 6


def test_a_chains_waves_count_towards_one_total():
    heard = []
    progress = Progress([lambda stage, now: heard.append((now.stages[stage].total, now.share_done))])
    progress.expect("fits", 4)
    for _ in range(2):
        progress.add("fits", 1, 0)
        progress.advance("fits", 1)
    assert heard == [(4, 0), (4, 0.25), (4, 0.25), (4, 0.5)]
