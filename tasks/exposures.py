"""Each date's raw factors and features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby, islice
from pathlib import Path

from factorglass.samples.exposures import CrossSection, cross_sections
from factorglass.samples.features import OWN_PAST, exposures_table, features_table, filled_from_past
from factorglass.store.manifest import Artifact
from tasks.jobs import Context, Job, complete, identity
from tasks.plan import Plan


@dataclass(frozen=True)
class ExposuresJob(Job):
    day: date
    past: tuple[date, ...]
    """The dates that fill a gap from the stock's own past."""


def exposures_jobs(plan: Plan) -> list[ExposuresJob]:
    study, recipe, tables = plan.study, plan.study.recipe, plan.study.tables_read
    settings = identity(
        "exposures", study.built_in, study.formulas, study.supplied, recipe.universe, recipe.preprocessing
    )
    earlier = plan.timeline.dates if recipe.preprocessing.gaps == "own" else []
    jobs = []
    for day in plan.sample_dates():
        past = tuple(one for one in earlier if day - OWN_PAST <= one < day)
        jobs.append(
            ExposuresJob(identity(settings, day, past, plan.known.digest(day, tables)), str(day), day, past)
        )
    return jobs


def _sections(context: Context, dates: Sequence[date]) -> Iterator[CrossSection]:
    study = context.study
    for _, of_year in groupby(dates, lambda day: day.year):
        yield from cross_sections(
            context.inputs(), list(of_year), study.computed_factors(), study.supplied, study.recipe.universe
        )


def complete_exposures(context: Context, jobs: Sequence[ExposuresJob]) -> list[Path]:
    study, factors = context.study, context.study.computed_factors()
    dates = sorted({day for job in jobs for day in (job.day, *job.past)})
    coming = zip(dates, _sections(context, dates), strict=True)
    sections = dict(islice(coming, 1))

    def make(job: ExposuresJob) -> Artifact:
        # Jobs come in order of date, so only the cross-sections that one looks back on are held.
        while job.day not in sections:
            sections.update([next(coming)])
        for day in [day for day in sections if day < min(job.past, default=job.day)]:
            del sections[day]
        raw = sections[job.day]
        filled = filled_from_past(raw, [sections[day] for day in job.past]) if job.past else raw
        features = features_table(filled, factors, study.supplied, study.recipe.preprocessing)
        return context.save(
            {"exposures": exposures_table(raw, study.features), "features": features}, job.day
        )

    return complete(context, jobs, make)
