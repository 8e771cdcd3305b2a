"""The one pipeline: compute each date, evaluate the whole, publish, report."""

from dataclasses import dataclass

from prefect import flow
from prefect.utilities.annotations import opaque

from configs.request import Request
from factorglass.store.manifest import Manifest
from factorglass.store.store import Store
from flows.compute import compute
from flows.progress import Unwatched, watcher
from flows.stages import Stages
from tasks.evaluate import evaluate_study, study_jobs
from tasks.plan import Plan, make_plan
from tasks.publish import Results, draft_version, publish_version


@dataclass(frozen=True)
class Outcome:
    version: Manifest
    computed: dict[str, int]
    """How many jobs of each stage had to be done."""


@flow(name="study", flow_run_name="{request.recipe.name}", persist_result=False)
def study(request: Request) -> Outcome:
    with Store(request.store).in_use():
        plan, stages = make_plan(request), Stages(watcher.get() or Unwatched())
        results = compute(plan, stages)
        stages.raise_failures()
        return Outcome(publish(plan, results, stages), stages.computed)


def publish(plan: Plan, results: Results, stages: Stages) -> Manifest:
    with plan.context.store.publishing(plan.request.recipe.name):
        draft = draft_version(plan, results)
        whole = stages.run("evaluation", evaluate_study, plan.context, study_jobs(plan, draft))
        stages.raise_failures()
        tables = {job.label: artifact for job, artifact in whole}
        return publish_version(opaque(plan), opaque(draft), opaque(tables), opaque(stages.keys))
