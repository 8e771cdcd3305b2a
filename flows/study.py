"""The one pipeline: compute each date, evaluate the whole, publish, report."""

from contextlib import closing
from dataclasses import dataclass

from prefect import flow
from prefect.utilities.annotations import opaque

from configs.request import Request
from factorglass.errors import RunError
from factorglass.store.manifest import Manifest
from factorglass.store.reader import Published
from factorglass.store.store import Store
from flows.compute import compute
from flows.progress import Progress, watcher
from flows.run_page import RunPage
from flows.stages import Stages
from tasks.evaluate import evaluate_study, study_jobs, summary_jobs
from tasks.gate import pass_gate
from tasks.jobs import describe
from tasks.plan import Plan, make_plan
from tasks.publish import Results, draft_version, publish_version
from tasks.report import write_report
from tasks.workers import Workers


@dataclass(frozen=True)
class Outcome:
    version: Manifest
    computed: dict[str, int]
    """How many jobs of each stage had to be done."""


@flow(name="study", flow_run_name="{request.recipe.name}", persist_result=False)
def study(request: Request) -> Outcome:
    store = Store(request.store)
    store.require()
    with store.in_use():
        plan, page = make_plan(request), RunPage(request.recipe.name)
        with closing(Workers(request.recipe.execution)) as workers:
            stages = Stages(_progress_of(plan, page), workers)
            results = _compute(plan, stages)
        stages.raise_failures()
        version = publish(plan, results, stages)
        page.show_summary(Published(store, version), stages.computed)
        report(store, version)
        return Outcome(version, stages.computed)


def _progress_of(plan: Plan, page: RunPage) -> Progress:
    progress = Progress([page.show_progress, watcher.get()])
    progress.expect("exposures", len(plan.sample_dates()))
    progress.expect("earlier fits", len(plan.earlier_windows()))
    progress.expect("fits", len(plan.windows()))
    progress.expect("scores", sum(bool(plan.schedule.scorers(day)) for day in plan.dates))
    return progress


def _compute(plan: Plan, stages: Stages) -> Results:
    if not plan.study.recipe.mining:
        return compute(plan, stages)
    from flows.mining import compute_mined  # other studies never load the search

    return compute_mined(plan, stages)


def publish(plan: Plan, results: Results, stages: Stages) -> Manifest:
    store, recipe = plan.context.store, plan.request.recipe
    with store.publishing(recipe.name):
        draft = draft_version(plan, results)
        pass_gate(opaque(store), opaque(draft), opaque(recipe.gate))
        whole = stages.run("evaluation", evaluate_study, plan.context, study_jobs(plan, draft))
        stages.raise_failures()
        summaries = summary_jobs(plan, draft, (artifact for _, artifact in whole))
        whole += stages.run("summary", evaluate_study, plan.context, summaries)
        stages.raise_failures()
        tables = {job.label: artifact for job, artifact in whole}
        return publish_version(opaque(plan), opaque(draft), opaque(tables), opaque(stages.keys))


def report(store: Store, version: Manifest) -> None:
    try:
        write_report(store.root, version.name)
    except Exception as error:
        raise RunError(
            f"Version {version.version} of {version.name!r} is published, without a report. {describe(error)}"
        ) from error
