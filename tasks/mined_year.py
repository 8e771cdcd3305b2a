"""A mining study's years: the date that each is mined on, and its plan once the formulas are known."""

from dataclasses import dataclass, replace
from datetime import date
from itertools import groupby

import polars as pl

from configs.recipe import MINED_PREFIX
from factorglass.errors import InputError, SettingsError
from factorglass.market.calendar import trading_days
from factorglass.mining.ground import require_history
from factorglass.mining.pool import factor_formulas
from factorglass.mining.settings import MiningSettings
from factorglass.store.manifest import StoredFile
from factorglass.store.tables import read
from tasks.plan import Plan


@dataclass(frozen=True)
class Year:
    day: date
    """The study's first date of the year, whether or not the run was asked for it."""
    dates: list[date]
    published: StoredFile | None
    """The `mined` table that the year's published scores rest on."""
    left_alone: list[date]
    """The year's published dates that this run doesn't redo."""


def mining_years(plan: Plan, settings: MiningSettings) -> list[Year]:
    """The years of the dates to publish. A UserError if the study can't be mined."""
    _check_study(plan)
    latest = None if plan.request.replace else plan.context.store.latest(plan.study.recipe.name)
    pools = {file.date.year: file for file in latest.tables.get("mined", []) if file.date} if latest else {}
    untouched = sorted(latest.dates.keys() - set(plan.dates)) if latest else []
    calendar, years = trading_days(plan.context.inputs()), []
    for year, dates in groupby(plan.dates, lambda day: day.year):
        first = next(day for day in plan.timeline.dates if day.year == year)
        require_history(calendar, first, settings)
        years.append(Year(first, list(dates), pools.get(year), [d for d in untouched if d.year == year]))
    return years


def _check_study(plan: Plan) -> None:
    windows = plan.study.recipe.windows
    if "bars" not in plan.context.snapshot.tables:
        raise InputError("Mining needs `bars`, and the inputs have none. Add them with --data.")
    if (
        windows.kind == "daily"
        or windows.average > 1
        or not (windows.retrain_every or 1 in windows.retrain_months)
    ):
        raise SettingsError(
            "Mined factors change each January, so no model can score across the new year. Mining needs "
            "`windows.kind: rolling`, January (1) among `windows.retrain_months`, and `windows.average: 1`."
        )
    if taken := next((name for name in plan.study.features if name.startswith(MINED_PREFIX)), None):
        raise SettingsError(
            f"Names that start with {MINED_PREFIX!r} are for mined factors. Rename {taken!r}."
        )


def year_plan(plan: Plan, year: Year, pool: StoredFile) -> Plan:
    """The plan for that year's dates alone, with the `mined` table's factors among the study's formulas."""
    table = read(plan.context.store, pool)
    _check_restatement(plan, year, table)
    study = replace(plan.study, formulas=plan.study.formulas | factor_formulas(table))
    for name in study.recipe.models:
        if not study.recipe.fitting.factors_read(name, study.features):
            raise InputError(
                f"The search on {year.day} admitted {len(table)} formulas, "
                f"which leaves the model {name!r} nothing to read. Raise `mining.population` or "
                f"`mining.years`, or give it other factors too in `models.{name}.factors`."
            )
    return replace(plan, context=replace(plan.context, study=study), dates=year.dates)


def _check_restatement(plan: Plan, year: Year, table: pl.DataFrame) -> None:
    """One name must not stand for two formulas."""
    if not year.published or not year.left_alone:
        return
    if factor_formulas(read(plan.context.store, year.published)) != factor_formulas(table):
        dates = [*year.dates, *year.left_alone]
        raise SettingsError(
            f"The search on {year.day} now finds other formulas than those published, since its inputs or "
            f"the code changed. Restate the whole year, with --start {min(dates)} --end {max(dates)}."
        )
