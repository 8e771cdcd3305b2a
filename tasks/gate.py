"""The publishing gate: degenerate results don't replace a version that people are reading."""

from bisect import bisect_left
from collections.abc import Iterator
from datetime import date, timedelta
from statistics import median

import polars as pl

from configs.gate import Gate
from factorglass.errors import RunError
from factorglass.store.manifest import Manifest, StoredFile
from factorglass.store.store import Store
from factorglass.store.tables import scan
from tasks.prefect_task import stored_task

# The market doubles in a few years, so only dates close by say how many stocks to expect.
_NEAR = timedelta(days=93)
_NEIGHBOURS = 5
# One day's fit may rightly find nothing to say. A model that never does in this many is broken.
_DAILY_FITS_TO_JUDGE = 5
_FILES_AT_ONCE = 64
_FAULTS_SHOWN = 5


@stored_task(name="gate")
def pass_gate(store: Store, draft: Manifest, gate: Gate) -> None:
    """Raise a RunError unless the draft may follow the latest version. A first version replaces nothing."""
    latest = store.latest(draft.name)
    if latest is None:
        return
    _require_intact(store, draft)
    faults = [*_thin_dates(latest, draft, gate), *_flat_scores(store, latest, draft, gate)]
    if faults:
        more = [f"and {len(faults) - _FAULTS_SHOWN} more"] * (len(faults) > _FAULTS_SHOWN)
        raise RunError(
            "\n  ".join(
                [
                    f"The publishing gate kept version {latest.version} of {latest.name!r}:",
                    *faults[:_FAULTS_SHOWN],
                    *more,
                ]
            )
            + "\nCheck the inputs of those dates. If the results are right, "
            + "lower `gate.min_coverage` or raise `gate.max_tied`."
        )


def _require_intact(store: Store, draft: Manifest) -> None:
    """The new version's figures are worked out from every date's scores and labels, the old ones too."""
    for table in ("scores", "labels"):
        if damaged := next((file for file in draft.tables.get(table, ()) if not store.is_intact(file)), None):
            raise RunError(
                f"Nothing was published, because `{table}` of {damaged.date} is damaged. "
                "`factorglass verify` says how to mend it."
            )


def _new_files(latest: Manifest, draft: Manifest, table: str) -> list[StoredFile]:
    old = set(latest.tables.get(table, ()))
    return [file for file in draft.tables.get(table, ()) if file not in old]


def _thin_dates(latest: Manifest, draft: Manifest, gate: Gate) -> Iterator[str]:
    stocks = {file.date: file.rows or 0 for file in latest.tables.get("exposures", ()) if file.date}
    published = sorted(stocks)
    for file in _new_files(latest, draft, "exposures"):
        if file.date and (near := _nearest(published, file.date)):
            usual = median(stocks[day] for day in near)
            if (file.rows or 0) < gate.min_coverage * usual:
                yield f"{file.date} has {file.rows} stocks, and published dates nearby have {usual:.0f}"


def _nearest(days: list[date], day: date) -> list[date]:
    at = bisect_left(days, day)
    around = [one for one in days[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS] if abs(one - day) <= _NEAR]
    return sorted(around, key=lambda one: abs(one - day))[:_NEIGHBOURS]


def _flat_scores(store: Store, latest: Manifest, draft: Manifest, gate: Gate) -> Iterator[str]:
    files = _new_files(latest, draft, "scores")
    if not files:
        return
    is_flat = pl.col("score").unique_counts().max() > gate.max_tied * pl.len()
    verdicts = pl.concat(
        scan(store, files[start : start + _FILES_AT_ONCE])
        .group_by("date", "model")
        .agg(flat=is_flat)
        .collect()
        for start in range(0, len(files), _FILES_AT_ONCE)
    )
    flat = pl.col("flat")
    if draft.recipe["windows"]["kind"] == "daily":
        always = flat.all().over("model") & (len(files) >= _DAILY_FITS_TO_JUDGE)
        flat = flat.all().over("date") | always
    for day, model in verdicts.filter(flat).select("date", "model").sort("date", "model").iter_rows():
        yield f"{day}: `{model}` gives nearly every stock the same score"
