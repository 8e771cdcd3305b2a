"""One window's models. A daily window's fit is also explained and judged, in hindsight."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from factorglass.fitting.choice_tables import choice_tables
from factorglass.fitting.explanation_tables import explanation_tables
from factorglass.fitting.hindsight_tables import hindsight_tables
from factorglass.fitting.period_records import period_records
from factorglass.fitting.settings import Fitting, Pruning
from factorglass.fitting.trials import Hardware, Trials
from factorglass.fitting.window_fit import WindowFitter
from factorglass.samples.frames import as_dataset
from factorglass.store.identity import digest
from factorglass.store.manifest import Artifact, StoredFile
from factorglass.store.reader import load_models
from factorglass.store.tables import scan
from factorglass.windows.plan import Window
from factorglass.windows.splits import split_dates, split_stocks
from tasks.devices import hardware_for
from tasks.jobs import Context, Job, complete, identity
from tasks.plan import Plan

Done = Mapping[date, Artifact]


@dataclass(frozen=True)
class FitJob(Job):
    day: date
    fitting: Fitting
    hardware: Hardware
    features: tuple[StoredFile, ...]
    labels: tuple[StoredFile, ...]
    previous: StoredFile | None
    """The models that a chain continues."""
    earlier: tuple[StoredFile, ...]
    """The importances of the period that pruning looks back on."""


def fit_jobs(
    plan: Plan, windows: Sequence[Window], exposures: Done, labels: Done, fits: Done, earlier: Done | None
) -> list[FitJob]:
    """A job for each window that has all it needs. Without `earlier` fits, nothing is pruned."""
    recipe = plan.study.recipe
    # How forecasts are averaged changes no fit.
    fitting = replace(recipe.fitting, windows=replace(recipe.windows, average=1))
    if earlier is None:
        fitting = replace(fitting, pruning=Pruning(shuffles=fitting.pruning.shuffles), blend={})
    settings, jobs = identity("fit", fitting, plan.study.explained_columns), []
    cells = {}
    for window in windows:
        link = plan.schedule.predecessor(window) if fitting.is_chained else None
        period = (
            plan.schedule.earlier_period(window, fitting.pruning.period_months)
            if fitting.pruning.by_period
            else []
        )
        try:
            features = tuple(exposures[day]["features"] for day in window.train_dates)
            known = tuple(labels[day]["labels"] for day in window.train_dates)
            previous = fits[link.day]["models"] if link else None
            importances = tuple((earlier or {})[one.day]["importance"] for one in period)
        except KeyError:
            continue  # something that it needs has failed, or comes later in its chain
        cells[window.day] = sum(file.rows or 0 for file in features) * len(plan.study.features)
        hardware = hardware_for(recipe, cells[window.day], len(windows))
        read = [file.sha256 for file in (*features, *known, previous, *importances) if file]
        key = identity(settings, window.day, hardware.device, read)
        jobs.append(
            FitJob(
                key, str(window.day), window.day, fitting, hardware, features, known, previous, importances
            )
        )
    waiting = sum(not plan.context.store.record_path(job.key).exists() for job in jobs) or 1
    return [replace(job, hardware=hardware_for(recipe, cells[job.day], waiting)) for job in jobs]


def _fit(context: Context, job: FitJob) -> Artifact:
    store, study, fitting = context.store, context.study, job.fitting
    daily = fitting.windows.kind == "daily"
    # A daily fit explains its unlabelled stocks too.
    how: Literal["left", "inner"] = "left" if daily else "inner"
    rows = (
        scan(store, job.features)
        .join(scan(store, job.labels), ["date", "code"], how, maintain_order="left")
        .collect(engine="in-memory" if daily else "auto")
    )
    data, keys = as_dataset(rows, study.features), rows[["date", "code"]]
    del rows
    seed = int(digest(fitting.seed, job.day)[:7], 16)
    if daily:
        splits = split_stocks(np.flatnonzero(~np.isnan(data.label)), seed)
    else:
        splits = split_dates(data.days, data.label_ends, fitting.windows)
    trials = Trials(data, splits, seed, job.hardware)
    previous = load_models(store, job.previous) if job.previous else None
    records = period_records(scan(store, job.earlier).collect(), study.features) if job.earlier else None
    fit = WindowFitter(trials, fitting, previous, records).fit()
    tables: dict[str, pl.DataFrame] = choice_tables(job.day, fit)
    if daily:
        tables |= hindsight_tables(keys, trials, fit, fitting)
        tables |= explanation_tables(keys, data.sample, [fit.saved], fitting, study.with_sector)
    return context.save(tables, job.day) | {"models": store.put(fit.saved.to_bytes(), "npz", day=job.day)}


def complete_fits(context: Context, jobs: Sequence[FitJob]) -> list[Path]:
    return complete(context, jobs, lambda job: _fit(context, job))
