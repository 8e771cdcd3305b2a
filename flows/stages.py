"""Fan a stage's jobs out as tasks, skipping those that are done and collecting those that fail."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

from prefect import Task
from prefect.futures import PrefectFuture

from factorglass.errors import RunError
from factorglass.store.manifest import Artifact
from flows.dispatch import Dispatcher
from flows.progress import Progress
from tasks.jobs import AnyJob, Context, Job, JobsFailed, describe
from tasks.workers import Workers, worth_workers

# Half a year's dates share the cost of loading the market, and a year still keeps two workers busy.
_DATES_IN_A_BATCH = 125
_FAILURES_SHOWN = 10
_UNSEEN = "It ended, but left no record that this machine can see. Do the workers share the store?"

Batching = Callable[[Sequence[Any]], Iterable[Sequence[Any]]]


def one_each(jobs: Sequence[Job]) -> Iterable[Sequence[Job]]:
    return ([job] for job in jobs)


def in_batches(jobs: Sequence[Any]) -> Iterable[Sequence[Job]]:
    """Neighbouring dates of one year."""
    for _, group in groupby(jobs, lambda job: job.day.year):
        year = list(group)
        yield from (
            year[start : start + _DATES_IN_A_BATCH] for start in range(0, len(year), _DATES_IN_A_BATCH)
        )


class Stages:
    def __init__(self, progress: Progress, workers: Workers | None = None) -> None:
        self.progress, self._workers = progress, workers
        self.keys: dict[str, str] = {}
        """The identity of each finished job, by stage and label."""
        self.computed: dict[str, int] = {}
        self.failures: dict[str, str] = {}
        self._dispatcher = Dispatcher()

    def run(
        self,
        stage: str,
        task: Task[..., Any],
        context: Context,
        jobs: Sequence[AnyJob],
        batching: Batching = one_each,
    ) -> list[tuple[AnyJob, Artifact]]:
        """Each job that was or could be done, with its artifact."""
        done = {job.key: artifact for job in jobs if (artifact := context.store.find(job.key))}
        waiting = [job for job in jobs if job.key not in done]
        self.progress.add(stage, len(jobs), len(done))
        worthwhile = worth_workers(context.study.recipe.execution, len(waiting))
        workers = self._workers if worthwhile and self._workers and self._workers.is_open else None
        for batch, future in self._dispatcher.run(task, context, batching(waiting), workers):
            causes = _causes(future, batch)
            if context.store.disk_full in causes.values():
                raise RunError(context.store.disk_full)
            for job in batch:
                if job.label not in causes and (artifact := context.store.recorded(job.key)):
                    done[job.key] = artifact
                    self.computed[stage] = self.computed.get(stage, 0) + 1
                else:
                    self.failures[f"{job.label} ({stage})"] = causes.get(job.label, _UNSEEN)
            self.progress.advance(stage, len(batch))
        self.keys |= {f"{stage}/{job.label}": job.key for job in jobs if job.key in done}
        return [(job, done[job.key]) for job in jobs if job.key in done]

    def raise_failures(self) -> None:
        if not self.failures:
            return
        lines = [f"  {label}: {cause}" for label, cause in sorted(self.failures.items())[:_FAILURES_SHOWN]]
        if more := len(self.failures) - len(lines):
            lines.append(f"  and {more} more")
        raise RunError(
            "\n".join(["Nothing was published, because these failed. The rest is kept for a rerun.", *lines])
        )


def _causes(future: PrefectFuture[Any], batch: Sequence[Job]) -> dict[str, str]:
    """Why each of a finished task's jobs failed; empty if none did."""
    try:
        future.result()
    except JobsFailed as failed:
        return dict(failed.args[0])
    except Exception as error:
        return {job.label: describe(error) for job in batch}
    return {}
