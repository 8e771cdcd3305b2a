"""The tasks of the stages that have a job for each date. Each may hand its work to a worker process."""

from collections.abc import Sequence
from pathlib import Path

from tasks import exposures, fit, labels, score
from tasks.jobs import TRAINING, Context
from tasks.prefect_task import stored_task
from tasks.workers import delegate


@stored_task(name="exposures")
def compute_exposures(context: Context, jobs: Sequence[exposures.ExposuresJob]) -> list[Path]:
    return delegate(exposures.complete_exposures, context, jobs)


@stored_task(name="labels")
def compute_labels(context: Context, jobs: Sequence[labels.LabelJob]) -> list[Path]:
    return delegate(labels.complete_labels, context, jobs)


@stored_task(name="fit", tags=[TRAINING])
def fit_windows(context: Context, jobs: Sequence[fit.FitJob]) -> list[Path]:
    return delegate(fit.complete_fits, context, jobs)


@stored_task(name="score")
def score_dates(context: Context, jobs: Sequence[score.ScoreJob]) -> list[Path]:
    return delegate(score.complete_scores, context, jobs)
