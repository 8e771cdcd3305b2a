"""A mining study: for each year, search for formulas, then run the ordinary stages with them as factors."""

from collections.abc import Iterator
from contextlib import contextmanager

from factorglass.store.manifest import StoredFile
from flows.compute import compute
from flows.stages import Stages
from tasks.jobs import Context
from tasks.mined_year import mining_years, year_plan
from tasks.mining import (
    Search,
    first_step,
    generation_jobs,
    next_step,
    release_ground,
    score_generation,
    search_on,
    step_search,
)
from tasks.plan import Plan
from tasks.publish import Results


def compute_mined(plan: Plan, stages: Stages) -> Results:
    settings, results = plan.study.recipe.mining, Results(keys=stages.keys)
    assert settings is not None
    for year in mining_years(plan, settings):
        # People traded on the published formulas, so an update that only appends keeps them.
        kept = year.published if plan.request.append else None
        pool = kept or _mine(plan.context, stages, search_on(plan, year.day, settings))
        with _own_slots(stages, str(year.day.year)):
            own = compute(year_plan(plan, year, pool), stages)
        # A year trains on earlier dates with its own formulas, which must never be published for those dates.
        results.exposures |= {day: own.exposures[day] for day in year.dates if day in own.exposures}
        results.labels |= own.labels
        results.fits |= own.fits
        results.scores |= own.scores
        results.extra += [*own.extra, {"mined": pool}]
    return results


def _mine(context: Context, stages: Stages, search: Search) -> StoredFile:
    """The search's `mined` table. Each generation is stored, so a killed search resumes."""
    job = first_step(search)
    try:
        while True:
            stepped = stages.run("search", step_search, context, [job])
            stages.raise_failures()
            step = stepped[0][1]
            if "mined" in step:
                return step["mined"]
            scored = stages.run(
                "fitness", score_generation, context, generation_jobs(context.store, search, step)
            )
            stages.raise_failures()
            job = next_step(context.store, search, step, [artifact for _, artifact in scored])
    finally:
        release_ground()


@contextmanager
def _own_slots(stages: Stages, prefix: str) -> Iterator[None]:
    """Years share training dates, and each has its own artifacts for them, which `clean` must all keep."""
    others = dict(stages.keys)
    stages.keys.clear()
    yield
    own = {f"{prefix}/{slot}": key for slot, key in stages.keys.items()}
    stages.keys.clear()
    stages.keys.update(others | own)
