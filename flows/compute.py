"""The stages that make a run's dated artifacts: exposures, labels, fits and scores."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from factorglass.store.manifest import Artifact
from factorglass.windows.plan import Window
from flows.stages import Stages, in_batches, one_each
from tasks.dated import compute_exposures, compute_labels, fit_windows, score_dates
from tasks.exposures import exposures_jobs
from tasks.fit import Done, fit_jobs
from tasks.labels import label_jobs
from tasks.plan import Plan
from tasks.publish import Results
from tasks.score import score_jobs


def compute(plan: Plan, stages: Stages) -> Results:
    context, results = plan.context, Results(keys=stages.keys)
    results.exposures = _by_day(
        stages.run("exposures", compute_exposures, context, exposures_jobs(plan), in_batches)
    )
    results.labels = _by_day(stages.run("labels", compute_labels, context, label_jobs(plan), in_batches))
    earlier = _fit(plan, stages, "earlier fits", plan.earlier_windows(), results, None)
    results.fits = _fit(plan, stages, "fits", plan.windows(), results, earlier)
    # A daily study has explained its fits already, which leaves too little work for a task per date.
    batching = in_batches if plan.study.recipe.windows.kind == "daily" else one_each
    jobs = score_jobs(plan, results.exposures, results.fits)
    results.scores = _by_day(stages.run("scores", score_dates, context, jobs, batching))
    return results


def _fit(
    plan: Plan, stages: Stages, stage: str, windows: Sequence[Window], results: Results, earlier: Done | None
) -> dict[date, Artifact]:
    """All windows at once, but for those of a chain, each of which waits for the one that it continues."""
    fits: dict[date, Artifact] = {}
    while jobs := fit_jobs(plan, windows, results.exposures, results.labels, fits, earlier):
        fits |= _by_day(stages.run(stage, fit_windows, plan.context, jobs))
        tried = {job.day for job in jobs}
        windows = [window for window in windows if window.day not in tried]
    return fits


def _by_day(done: Sequence[tuple[Any, Artifact]]) -> dict[date, Artifact]:
    return {job.day: artifact for job, artifact in done}
