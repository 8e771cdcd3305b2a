"""The trading calendar, read off the data."""

import numpy as np
import polars as pl

from factorglass.arrays import Days, Flags
from factorglass.market.tables import Inputs


def distinct_days(rows: pl.DataFrame | pl.LazyFrame) -> Days:
    """The sorted distinct values of a table's `date` column."""
    return rows.lazy().select(pl.col("date").unique().sort()).collect().to_series().to_numpy()


def trading_days(inputs: Inputs) -> Days:
    """Days with a bar, and the `calendar` table's days between the first and the last of them."""
    days = distinct_days(inputs["bars"])
    if "calendar" not in inputs or not len(days):
        return days
    listed = distinct_days(inputs["calendar"])
    return np.union1d(days, listed[(listed > days[0]) & (listed < days[-1])])


def month_ends(days: Days, inputs: Inputs, spacing: int = 1) -> Flags:
    """Which of `days`, `spacing` trading days apart, are the last of their month.

    The newest day counts once the `calendar` table, or failing that the weekdays left, shows that its
    month has no more sessions. Until then it waits for the next day's data.
    """
    if not len(days):
        return np.zeros(0, dtype=bool)
    ahead = distinct_days(inputs["calendar"]) if "calendar" in inputs else days[:0]
    ahead = ahead[ahead > days[-1]]
    following = (
        ahead[spacing - 1] if len(ahead) >= spacing else np.busday_offset(days[-1], spacing, "backward")
    )
    months = np.append(days, following).astype("datetime64[M]")
    return months[1:] != months[:-1]
