"""The tables that cover a whole study: evaluation, new alpha, the data checks and the portfolios."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import polars as pl

from factorglass.alpha.increment import date_tables, fit_tables, summary_table
from factorglass.evaluation.dates import evaluate_dates
from factorglass.evaluation.study_frames import study_frames, style_factors
from factorglass.evaluation.summary import summarise
from factorglass.factors.analyst_diagnostics import analyst_diagnostics
from factorglass.market.checks import check_bars
from factorglass.market.market import Market
from factorglass.patterns import chosen
from factorglass.samples.timeline import Timeline
from factorglass.store.manifest import Artifact, Manifest
from factorglass.store.reader import Published, load_models
from tasks.jobs import Context, Job, complete, identity
from tasks.plan import Plan
from tasks.portfolios import trade_portfolio
from tasks.prefect_task import stored_task

Maker = Callable[[Context, Published], Artifact]


@dataclass(frozen=True)
class StudyJob(Job):
    draft: Manifest
    make: Maker


def study_jobs(plan: Plan, draft: Manifest) -> list[StudyJob]:
    """`draft` holds every date of the version about to be published."""
    makers: dict[str, Maker] = {}
    if "scores" in draft.tables:
        makers["evaluation"] = _evaluation
        if plan.study.recipe.alpha:
            makers |= {"new alpha": _new_alpha, "factor diagnostics": _diagnostics}
        makers |= {f"portfolio {one.name}": partial(trade_portfolio, one) for one in plan.study.portfolios}
    if "bars" in plan.context.snapshot.tables:
        makers["checks"] = _checks
    content = identity(
        "study", draft.recipe, plan.known.by_table(), [file.sha256 for _, file in draft.files() if file.date]
    )
    return [StudyJob(identity(content, label), label, draft, make) for label, make in makers.items()]


def _frames(
    context: Context, draft: Published, timeline: Timeline, factors: Sequence[str]
) -> Iterator[pl.DataFrame]:
    study, recipe = context.study, context.study.recipe
    return study_frames(
        draft,
        context.inputs(),
        dict(zip(timeline.dates, timeline.dates[1:], strict=False)),
        recipe.scored_models,
        factors,
        supplied_label=study.supplied_label,
        label_unit=0.01 if recipe.label.daily_percent and not study.supplied_label else 1.0,
    )


def _raw_factors(draft: Published) -> list[str]:
    return [name for name in draft.table("exposures").collect_schema() if name not in ("date", "code")]


def _evaluation(context: Context, draft: Published) -> Artifact:
    recipe, inputs = context.study.recipe, context.inputs()
    timeline, settings = context.study.timeline(inputs), recipe.evaluation
    factors = chosen(settings.factors, _raw_factors(draft)) if settings.factors else []
    frames = _frames(context, draft, timeline, factors)
    signals, styles = [*recipe.scored_models, *factors], list(style_factors(inputs))
    tables = evaluate_dates(frames, signals, styles=styles, layers=settings.layers, cost=settings.cost)
    tables |= summarise(tables, overlap=timeline.overlap, periods_per_year=timeline.periods_per_year)
    return context.save(tables, None)


def _new_alpha(context: Context, draft: Published) -> Artifact:
    recipe, timeline = context.study.recipe, context.study.timeline(context.inputs())
    assert recipe.alpha
    # A backfill can leave two fits of one window in use. The one that scored the later dates is described.
    files = [
        draft.manifest.models[entry] for record in draft.manifest.dates.values() for entry in record.forecast
    ]
    windows = {file.date: file for file in files if file.date}
    tables = fit_tables((day, load_models(context.store, file)) for day, file in windows.items())
    frames, per_year = _frames(context, draft, timeline, ()), timeline.periods_per_year
    tables |= date_tables(frames, recipe.scored_models, recipe.alpha, per_year)
    summary = summary_table(
        tables, recipe.alpha.base_model, overlap=timeline.overlap, periods_per_year=per_year
    )
    return context.save(tables | {"alpha_summary": summary}, None)


def _diagnostics(context: Context, draft: Published) -> Artifact:
    """Stability is measured over the dates that one label spans."""
    lag = context.study.timeline(context.inputs()).overlap
    rows = analyst_diagnostics(draft.table("exposures"), _raw_factors(draft), lag=lag)
    return context.save({"factor_diagnostics": rows}, None)


def _checks(context: Context, draft: Published) -> Artifact:
    years = [list(days) for _, days in groupby(sorted(draft.manifest.dates), lambda day: day.year)]
    found = pl.concat(check_bars(Market(context.inputs(), days[0], days[-1])) for days in years)
    return context.save({"checks": found}, None)


@stored_task(name="evaluate")
def evaluate_study(context: Context, jobs: Sequence[StudyJob]) -> list[Path]:
    return complete(context, jobs, lambda job: job.make(context, Published(context.store, job.draft)))
