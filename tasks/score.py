"""One date's forecast, from models that were known at its close. A rolling study's is also explained."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from factorglass.errors import InputError
from factorglass.fitting.explanation_tables import (
    averaged_models,
    explanation_tables,
    for_each_model,
    predictions,
)
from factorglass.samples.frames import as_sample
from factorglass.store.manifest import Artifact, StoredFile
from factorglass.store.reader import load_models
from factorglass.store.tables import read
from tasks.fit import Done
from tasks.jobs import Context, Job, complete, identity
from tasks.plan import Plan


@dataclass(frozen=True)
class ScoreJob(Job):
    day: date
    features: StoredFile
    models: tuple[StoredFile, ...]


def score_jobs(plan: Plan, exposures: Done, fits: Done) -> list[ScoreJob]:
    """A job for each date that a model is known for, unless something that it needs has failed."""
    settings, jobs = identity("score", plan.study.recipe.fitting, plan.study.explained_columns), []
    for day in plan.dates:
        windows = plan.schedule.scorers(day)
        if windows and day in exposures and all(window.day in fits for window in windows):
            features, models = (
                exposures[day]["features"],
                tuple(fits[window.day]["models"] for window in windows),
            )
            key = identity(settings, day, [file.sha256 for file in (features, *models)])
            jobs.append(ScoreJob(key, str(day), day, features, models))
    return jobs


# Neighbouring dates are scored by nearly the same models.
_cached_models = lru_cache(maxsize=32)(load_models)


def _score(context: Context, job: ScoreJob) -> Artifact:
    study, fitting = context.study, context.study.recipe.fitting
    rows = read(context.store, job.features)
    if rows.is_empty():
        raise InputError("No stock is in the universe.")
    sample, fits = (
        as_sample(rows, study.features),
        [_cached_models(context.store, file) for file in job.models],
    )
    fits = [fit.on_date(sample) for fit in fits]
    scores = predictions(averaged_models(fits, fitting.blend), sample)
    tables = {
        "scores": for_each_model(rows, list(scores)).hstack(
            [pl.Series("score", np.concatenate([*scores.values()]))]
        )
    }
    if fitting.windows.kind != "daily":
        tables |= explanation_tables(rows, sample, fits, fitting, study.with_sector)
    return context.save(tables, job.day)


def complete_scores(context: Context, jobs: Sequence[ScoreJob]) -> list[Path]:
    return complete(context, jobs, lambda job: _score(context, job))
