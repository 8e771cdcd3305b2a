"""Each study's dates, gaps and freshness, from the manifests alone."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from factorglass.store.digests import KnownInputs
from factorglass.store.manifest import DateRecord
from factorglass.store.store import Store


class _Dates(BaseModel):
    """The part of a study's manifest that is needed here."""

    version: int
    published_at: datetime
    recipe: dict[str, Any]
    inputs_version: int
    input_digests: dict[str, str]
    dates: dict[date, DateRecord]
    missing: list[date] = []


@dataclass(frozen=True)
class Span:
    """Consecutive dates of a study."""

    first: date
    last: date
    count: int


@dataclass(frozen=True)
class StudyStatus:
    version: int
    published_at: datetime
    inputs_version: int
    dates: Span
    gaps: list[Span]
    stale: list[Span]
    """Dates that were made from inputs which have since been corrected."""
    behind: int
    """How many dates after the last the inputs could score."""


def input_days(known: KnownInputs) -> list[date]:
    return sorted({*known.days("bars"), *known.days("exposures")})


def study_status(store: Store, name: str, known: KnownInputs) -> StudyStatus:
    """`known` is of the latest inputs."""
    study = store.manifest_as(_Dates, name)
    first, last = min(study.dates), max(study.dates)
    every = sorted([*study.dates, *study.missing])
    stale = {day for day, record in study.dates.items() if _is_stale(day, record, known, study.input_digests)}
    return StudyStatus(
        study.version,
        study.published_at,
        study.inputs_version,
        Span(first, last, len(study.dates)),
        gaps=_spans(every, {day for day in study.missing if day < last}),
        stale=_spans(every, stale),
        behind=max(sum(day > last for day in study.missing), _dates_due(study, last, known)),
    )


def _dates_due(study: _Dates, last: date, known: KnownInputs) -> int:
    """By the recipe's sampling, since inputs that came after this version aren't in its `missing`."""
    table = "exposures" if "exposures" in study.input_digests else "bars"
    later = [day for day in known.days(table) if day > last]
    if not later or known.by_table()[table] == study.input_digests[table]:
        return 0
    if study.recipe["sampling"] != "month":
        return len(later) // int(study.recipe["sampling"])
    next_weekday = later[-1] + timedelta(days={4: 3, 5: 2}.get(later[-1].weekday(), 1))
    return len({day.replace(day=1) for day in later} - {next_weekday.replace(day=1)})


def _is_stale(day: date, record: DateRecord, known: KnownInputs, tables: dict[str, str]) -> bool:
    if known.digest(day, tables) != record.inputs:
        return True
    return record.label_end is not None and known.digest(record.label_end, tables) != record.label_inputs


def _spans(days: list[date], chosen: set[date]) -> list[Span]:
    runs = (list(run) for inside, run in groupby(days, chosen.__contains__) if inside)
    return [Span(run[0], run[-1], len(run)) for run in runs]
