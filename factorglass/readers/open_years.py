"""Merge only the years that new files can change, so that a new day costs one year and not all of them."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

import polars as pl

from factorglass.market.tables import last_before
from factorglass.readers.merge import holds, merge_inputs
from factorglass.readers.reading import Reading

_LARGE = ("bars", "exposures")
_KEY = ["date", "code"]


def merge_open_years(
    stored: Mapping[str, pl.LazyFrame], reading: Reading, today: date
) -> tuple[Reading, dict[str, date]]:
    """As `merge_inputs`, but a large table may come only from a New Year's Day, which is returned with it.

    Its rows before that day are as stored. Those among the result are each stock's last, which lead in.
    """
    since = {name: day for name in _LARGE if (day := _first_open_day(name, stored, reading))}
    old, new = dict(stored), dict(reading.tables)
    for name, day in since.items():
        lead_in = _lead_in(stored[name], day)
        old[name] = pl.concat([lead_in, stored[name].filter(pl.col("date") >= day)])
        earlier, later = new[name].filter(pl.col("date") < day), new[name].filter(pl.col("date") >= day)
        new[name] = earlier.join(lead_in.collect(), _KEY, "semi", maintain_order="left").vstack(later)
    merged = merge_inputs(old, replace(reading, tables=new), today)
    since = {name: day for name, day in since.items() if name in merged.tables}
    if any(merged.tables[name].schema != stored[name].collect_schema() for name in since):
        return merge_inputs(stored, reading, today), {}  # a new column goes into every year's file
    return merged, since


def _first_open_day(name: str, stored: Mapping[str, pl.LazyFrame], reading: Reading) -> date | None:
    """The start of the first year whose new rows aren't just the stored ones; None if all are open."""
    rows = reading.tables.get(name)
    if rows is None or rows.is_empty() or name not in stored:
        return None
    if name == "bars" and {"bars", "names"} & set(reading.pending):
        return None
    for year in range(rows["date"][0].year, rows["date"][-1].year + 1):
        start, stop = date(year, 1, 1), date(year + 1, 1, 1)
        own = rows[rows["date"].search_sorted(start) : rows["date"].search_sorted(stop)]
        if len(own) and not holds(stored[name].filter(pl.col("date").is_between(start, stop, "left")), own):
            break
    return start if stored[name].select(pl.col("date").first()).collect().item() < start else None


def _lead_in(rows: pl.LazyFrame, day: date) -> pl.LazyFrame:
    """What joins new rows to the past: each stock's last row before `day`, and its last with a factor."""
    last = last_before(rows, day).collect()
    if "adj_factor" in last and last["adj_factor"].has_nulls():
        with_factor = last_before(rows.drop_nulls("adj_factor"), day).collect()
        last = pl.concat([last, with_factor]).unique(_KEY)
    return last.sort(_KEY).lazy()
