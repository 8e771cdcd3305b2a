"""Add a reading to the stored tables."""

from collections.abc import Mapping
from datetime import date

import polars as pl

from factorglass.market.tables import INPUT_TABLES
from factorglass.readers.reading import Reading


def merge_inputs(stored: Mapping[str, pl.LazyFrame], reading: Reading, today: date) -> Reading:
    """The tables that `reading` changes, whole and sorted."""
    changed = {}
    for name, rows in reading.tables.items():
        if name not in stored:
            changed[name] = rows
            continue
        old = stored[name].collect()
        if old.equals(rows):
            continue
        both = pl.concat([old, rows], how="diagonal")
        key = [column for column in INPUT_TABLES[name].key if column in both.columns]
        merged = both.group_by(key).agg(pl.exclude(key).drop_nulls().last()).select(both.columns).sort(key)
        if not merged.equals(old):
            changed[name] = merged
    return Reading(changed, [f"{name}: now {rows.height:,} rows." for name, rows in changed.items()])
