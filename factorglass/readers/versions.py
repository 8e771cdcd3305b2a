"""Versions of statements and holder counts: each value stays dated by when it could first be known."""

from datetime import date

import polars as pl

from factorglass.market.tables import legal_deadline
from factorglass.readers.log import FILE, Log

VERSIONED = ("statements", "holders")
PERIOD = ["code", "period_end"]
KEY = [*PERIOD, "announce_date"]
announced = pl.col("announce_date")
_deadline = legal_deadline(pl.col("period_end"))
_known_on = announced.fill_null(_deadline)


def _items(rows: pl.DataFrame) -> list[str]:
    return [name for name, dtype in rows.schema.items() if dtype == pl.Float64]


def _with_dates(rows: pl.DataFrame) -> pl.DataFrame:
    return rows if "announce_date" in rows else rows.with_columns(announce_date=pl.lit(None, pl.Date))


def _dated_by(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """`rows` whose missing dates are those of the period's first version in `others`."""
    first = others.group_by(PERIOD).agg(first=announced.sort().first())
    rows = rows.join(first, on=PERIOD, how="left", maintain_order="left")
    return rows.with_columns(announced.fill_null(pl.col("first"))).drop("first")


def _first_reports(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that date a period's report rather than a restatement: on time, or nothing but a date."""
    bare = pl.all_horizontal(True, *(pl.col(name).is_null() for name in _items(rows)))
    return rows.filter(announced.is_not_null() & ((announced <= _deadline) | bare))


def _whole(rows: pl.DataFrame, with_dates: bool) -> pl.DataFrame:
    """Each version with the items that it doesn't restate carried over from the one before, sorted by key."""
    if rows.n_unique(PERIOD) < rows.height:
        rows = rows.with_columns(pl.col(_items(rows)).forward_fill().over(PERIOD, order_by=_known_on))
    rows = rows.sort(KEY)
    return rows if with_dates or rows["announce_date"].count() else rows.drop("announce_date")


def versions(rows: pl.DataFrame, log: Log) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One row per version; and the corrections that share their original's date, and so have none."""
    with_dates, rows = "announce_date" in rows, _with_dates(rows)
    if "fallback_date" in rows:
        rows = rows.with_columns(announced.fill_null(pl.col("fallback_date")))
    rows = log.keep(rows, pl.col("period_end").dt.ordinal_day() != 1, "opening balances dated 1 January")
    early = (announced < pl.col("period_end")).fill_null(False)
    # A later restatement mustn't decide whether the report was there by its deadline.
    on_time = (~early & (_known_on <= _deadline)).any().over(PERIOD)
    rows = log.keep(rows, ~early | ~on_time, "versions announced before their period ended")
    log.tally("Ignored announcement dates before the period's end", rows.filter(early))
    rows = rows.with_columns(pl.when(~early).then(announced))
    rows = _dated_by(rows, _first_reports(rows))
    log.tally(
        "Reports without an announcement date count from the legal deadline", rows.filter(announced.is_null())
    )
    items = _items(rows)
    if rows.n_unique(KEY) == rows.height:
        return _whole(rows.select(*KEY, *items), with_dates), rows.select(*KEY, *items).clear()
    order = [~pl.col("original").fill_null(False)] if "original" in rows else []
    order += [pl.col("revised").fill_null(False)] if "revised" in rows else []
    groups = rows.sort(*order, FILE, *items).group_by(KEY)
    first, last = (
        groups.agg(pl.col(items).drop_nulls().first()),
        groups.agg(pl.col(items).drop_nulls().last()),
    )
    return _whole(first, with_dates), last.join(first, on=last.columns, how="anti", nulls_equal=True)


def merged_versions(old: pl.DataFrame, new: pl.DataFrame, today: date) -> tuple[pl.DataFrame, int]:
    """`old` with the versions in `new` added or completed, and the number of undated corrections.

    A value that contradicts the stored one of the same date, and that no version of the period has, becomes a
    version of its own from `today`.
    """
    with_dates = "announce_date" in old or "announce_date" in new
    old, new = _with_dates(old), _with_dates(new)
    new = _dated_by(new, old)
    old = _dated_by(old, _first_reports(new))
    both = pl.concat([old, new], how="diagonal")
    items = _items(both)
    kept = both.group_by(KEY).agg(pl.col(items).drop_nulls().first())
    known = kept.unpivot(items, index=PERIOD).drop_nulls("value")
    changed = (
        new.unpivot(_items(new), index=KEY).drop_nulls("value") if _items(new) else _with_dates(known.clear())
    )
    changed = changed.join(known, on=known.columns, how="anti").sort(KEY)
    if not changed.height:
        return _whole(kept, with_dates), 0
    # A report that isn't due yet has been seen by no one, so it is corrected where it stands.
    changed = changed.with_columns(pl.when(_known_on > today).then(announced).otherwise(today))
    corrections = changed.pivot("variable", index=KEY, values="value", aggregate_function="last")
    both = pl.concat([kept, corrections], how="diagonal")
    return _whole(both.group_by(KEY).agg(pl.col(items).drop_nulls().last()), with_dates), corrections.height
