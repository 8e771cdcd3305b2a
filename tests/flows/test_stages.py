from types import SimpleNamespace

import pytest
from prefect import flow

from configs.load import load_recipe
from factorglass.errors import InputError, RunError
from factorglass.store.identity import digest
from factorglass.store.store import Store
from flows.progress import Progress
from flows.stages import Stages
from tasks.jobs import Job, complete
from tasks.prefect_task import stored_task


def test_one_failed_job_is_named_and_the_rest_are_kept(prefect_server, tmp_path):
    context = SimpleNamespace(store=Store(tmp_path), study=SimpleNamespace(recipe=load_recipe("daily")))
    context.store.create()
    jobs, broken = [Job(digest(day), f"day {day}") for day in range(12)], {"day 7"}

    def make(job):
        if job.label in broken:
            raise InputError("No stock is in the universe.")
        return {"note": context.store.put(job.label.encode(), "txt")}

    @stored_task(name="note")
    def note(context, jobs):
        return complete(context, jobs, make)

    @flow
    def notes():
        stages = Stages(Progress())
        stages.run("notes", note, context, jobs)
        stages.raise_failures()
        return stages.computed

    with pytest.raises(RunError, match=r"day 7 \(notes\): No stock is in the universe\.$"):
        notes()
    broken.clear()
    assert notes() == {"notes": 1}
