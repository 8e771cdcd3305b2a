"""The tables that cover a whole study: evaluation, the data checks and the portfolios."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import polars as pl

from factorglass.evaluation.dates import evaluate_dates
from factorglass.evaluation.study_frames import study_frames, style_factors
from factorglass.evaluation.summary import summarise
from factorglass.market.checks import check_bars
from factorglass.market.market import Market
from factorglass.patterns import chosen
from factorglass.store.manifest import Manifest
from factorglass.store.reader import Published
from tasks.jobs import Context, Job, complete, identity, stored_task
from tasks.plan import Plan
from tasks.portfolios import portfolio_tables

Tables = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class StudyJob(Job):
    draft: Manifest
    make: Callable[[Context, Published], Tables]


def study_jobs(plan: Plan, draft: Manifest) -> list[StudyJob]:
    """`draft` holds every date of the version about to be published."""
    makers = {"evaluation": _evaluation} if "scores" in draft.tables else {}
    if "bars" in plan.context.snapshot.tables:
        makers["checks"] = _checks
        if plan.study.recipe.portfolios and "scores" in draft.tables:
            makers["portfolios"] = portfolio_tables
    content = identity(
        "study", draft.recipe, plan.known.by_table(), [file.sha256 for _, file in draft.files() if file.date]
    )
    return [StudyJob(identity(content, label), label, draft, make) for label, make in makers.items()]


def _evaluation(context: Context, draft: Published) -> Tables:
    study, recipe, inputs = context.study, context.study.recipe, context.inputs()
    timeline, settings = study.timeline(inputs), recipe.evaluation
    available = [name for name in draft.table("exposures").collect_schema() if name not in ("date", "code")]
    factors = chosen(settings.factors, available)
    frames = study_frames(
        draft,
        inputs,
        dict(zip(timeline.dates, timeline.dates[1:], strict=False)),
        recipe.scored_models,
        factors,
        supplied_label=study.supplied_label,
        label_unit=0.01 if recipe.label.daily_percent and not study.supplied_label else 1.0,
    )
    signals, styles = [*recipe.scored_models, *factors], list(style_factors(inputs))
    tables = evaluate_dates(frames, signals, styles=styles, layers=settings.layers, cost=settings.cost)
    return tables | summarise(tables, overlap=timeline.overlap, periods_per_year=timeline.periods_per_year)


def _checks(context: Context, draft: Published) -> Tables:
    years = [list(days) for _, days in groupby(sorted(draft.manifest.dates), lambda day: day.year)]
    return {"checks": pl.concat(check_bars(Market(context.inputs(), days[0], days[-1])) for days in years)}


@stored_task(name="evaluate")
def evaluate_study(context: Context, jobs: Sequence[StudyJob]) -> list[Path]:
    save = partial(context.save, day=None)
    return complete(context, jobs, lambda job: save(job.make(context, Published(context.store, job.draft))))
