"""The tables that cover a whole study: evaluation, new alpha, the data checks and the portfolios."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import groupby, pairwise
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
from factorglass.samples.timeline import MAX_DAYS_FROM_BARS, Timeline
from factorglass.store.manifest import Artifact, Manifest
from factorglass.store.reader import Published, load_models
from factorglass.store.tables import scan
from tasks.jobs import Context, Job, complete, identity
from tasks.plan import Plan
from tasks.portfolios import trade_portfolio
from tasks.prefect_task import stored_task

Maker = Callable[[Context, Published], Artifact]
_EVALUATED = ("exposures", "features", "labels", "scores")
# Scored dates before a year that give its first dates their lagged signals and their layers' holdings.
_LEAD_IN = 20


@dataclass(frozen=True)
class StudyJob(Job):
    draft: Manifest
    make: Maker


def study_jobs(plan: Plan, draft: Manifest) -> list[StudyJob]:
    """`draft` holds every date of the version about to be published. A new day redoes only its own year."""
    jobs = list(_evaluation_jobs(plan, draft))
    makers: dict[str, Maker] = {}
    if "scores" in draft.tables:
        if plan.study.recipe.alpha:
            new_alpha = partial(_new_alpha, plan.timeline)
            makers |= {"new alpha": new_alpha, "factor diagnostics": partial(_diagnostics, plan.timeline)}
        makers |= {f"portfolio {one.name}": partial(trade_portfolio, one) for one in plan.study.portfolios}
    content = identity(
        "study", draft.recipe, plan.known.by_table(), [file.sha256 for _, file in draft.files() if file.date]
    )
    jobs += [StudyJob(identity(content, label), label, draft, make) for label, make in makers.items()]
    if "bars" in plan.context.snapshot.tables:
        jobs += _check_jobs(plan, draft)
    return jobs


def summary_jobs(plan: Plan, draft: Manifest, done: Iterable[Artifact]) -> list[StudyJob]:
    """From the artifacts of `study_jobs`."""
    years, timeline = [artifact for artifact in done if "ic" in artifact], plan.timeline
    read = [file.sha256 for artifact in years for file in artifact.values()]
    key = identity("summary", read, timeline.overlap, timeline.periods_per_year)
    return [StudyJob(key, "summary", draft, partial(_summary, timeline, years))] if years else []


def _by_year(dates: Iterable[date]) -> dict[int, list[date]]:
    return {year: list(days) for year, days in groupby(dates, lambda day: day.year)}


def _scored(draft: Manifest) -> list[date]:
    return sorted(day for day, record in draft.dates.items() if record.forecast)


def _evaluation_jobs(plan: Plan, draft: Manifest) -> Iterator[StudyJob]:
    scored, following = _scored(draft), dict(pairwise(plan.timeline.dates))
    # Each mined year brings factors of its own, which the other years' tables list too.
    patterns = plan.study.recipe.evaluation.factors
    factors = chosen(patterns, _raw_factors(Published(plan.context.store, draft))) if patterns else []
    for year, days in _by_year(scored).items():
        first = scored.index(days[0])
        ends = {day: following.get(day) for day in (*scored[max(first - _LEAD_IN, 0) : first], *days)}
        last_end = ends[days[-1]]
        # The last holding is sold on the trading day after its period ends.
        inputs = plan.known.digest(last_end + MAX_DAYS_FROM_BARS.item() if last_end else date.max)
        read = [file.sha256 for table, file in draft.files() if file.date in ends and table in _EVALUATED]
        key = identity("evaluation", draft.recipe, factors, year, ends, inputs, read)
        make = partial(_evaluation, plan.timeline, list(ends), factors)
        yield StudyJob(key, f"forecasts {year}", draft, make)


def _check_jobs(plan: Plan, draft: Manifest) -> Iterator[StudyJob]:
    """A year's checks go on where the year before left off, since a monthly study's dates are far apart."""
    years = _by_year(sorted(draft.dates))
    for year, days in years.items():
        checked = years[year - 1][-1] if year - 1 in years else None
        key = identity("checks", checked, days[0], days[-1], plan.known.digest(days[-1]))
        yield StudyJob(key, f"checks {year}", draft, partial(_checks, checked, days[0], days[-1]))


def _frames(
    context: Context, draft: Published, timeline: Timeline, dates: Sequence[date], factors: Sequence[str]
) -> Iterator[pl.DataFrame]:
    study, recipe = context.study, context.study.recipe
    return study_frames(
        draft,
        context.inputs(),
        dates,
        dict(pairwise(timeline.dates)),
        recipe.scored_models,
        factors,
        supplied_label=study.supplied_label,
        label_unit=0.01 if recipe.label.daily_percent and not study.supplied_label else 1.0,
    )


def _raw_factors(draft: Published) -> list[str]:
    return [name for name in draft.table("exposures").collect_schema() if name not in ("date", "code")]


def _evaluation(
    timeline: Timeline, dates: list[date], factors: list[str], context: Context, draft: Published
) -> Artifact:
    """Of the last of `dates`' year. The earlier ones only lead in."""
    recipe, settings = context.study.recipe, context.study.recipe.evaluation
    frames = _frames(context, draft, timeline, dates, factors)
    signals, styles = [*recipe.scored_models, *factors], list(style_factors(context.inputs()))
    tables = evaluate_dates(frames, signals, styles=styles, layers=settings.layers, cost=settings.cost)
    own = pl.col("date").dt.year() == dates[-1].year
    return context.save({name: rows.filter(own) for name, rows in tables.items()}, None)


def _summary(timeline: Timeline, years: list[Artifact], context: Context, _: Published) -> Artifact:
    tables = {name: scan(context.store, [year[name] for year in years]).collect() for name in years[0]}
    summaries = summarise(tables, overlap=timeline.overlap, periods_per_year=timeline.periods_per_year)
    return context.save(summaries, None)


def _new_alpha(timeline: Timeline, context: Context, draft: Published) -> Artifact:
    recipe = context.study.recipe
    assert recipe.alpha
    # A backfill can leave two fits of one window in use. The one that scored the later dates is described.
    files = [
        draft.manifest.models[entry] for record in draft.manifest.dates.values() for entry in record.forecast
    ]
    windows = {file.date: file for file in files if file.date}
    tables = fit_tables((day, load_models(context.store, file)) for day, file in windows.items())
    frames, per_year = (
        _frames(context, draft, timeline, _scored(draft.manifest), ()),
        timeline.periods_per_year,
    )
    tables |= date_tables(frames, recipe.scored_models, recipe.alpha, per_year)
    summary = summary_table(
        tables, recipe.alpha.base_model, overlap=timeline.overlap, periods_per_year=per_year
    )
    return context.save(tables | {"alpha_summary": summary}, None)


def _diagnostics(timeline: Timeline, context: Context, draft: Published) -> Artifact:
    """Stability is measured over the dates that one label spans."""
    rows = analyst_diagnostics(draft.table("exposures"), _raw_factors(draft), lag=timeline.overlap)
    return context.save({"factor_diagnostics": rows}, None)


def _checks(checked: date | None, first: date, last: date, context: Context, _: Published) -> Artifact:
    """The day already `checked` is read again, to compare the next one with."""
    found = check_bars(Market(context.inputs(), checked or first, last))
    return context.save({"checks": found.filter(pl.col("date") > (checked or date.min))}, None)


@stored_task(name="evaluate")
def evaluate_study(context: Context, jobs: Sequence[StudyJob]) -> list[Path]:
    return complete(context, jobs, lambda job: job.make(context, Published(context.store, job.draft)))
