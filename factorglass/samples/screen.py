"""A universe of seasoned, liquid stocks, fixed for half a year at a time."""

from datetime import date, timedelta

import numpy as np
import polars as pl

from factorglass.arrays import Flags, Floats
from factorglass.market.market import Market
from factorglass.preprocessing import steps
from factorglass.samples.settings import Screen

HISTORY = 262
"""The most trading days that a year can hold."""
_YEAR = timedelta(days=365)
_PRICE_DAYS = 100


def half_year_start(day: date) -> date:
    return date(day.year, 1 if day.month < 7 else 7, 1)


def screened(market: Market, start: date, screen: Screen) -> Flags:
    """The market's stocks that are in for the half-year from `start`, judged at the last close before it.

    A rule whose column the inputs lack excludes nobody.
    """
    first, stop = np.searchsorted(market.dates, np.array([start - _YEAR, start], "datetime64[D]"))
    members = _index_members(market, start, screen.indices)
    if first == stop:
        return members
    year = slice(first, stop)
    days_traded, closes = market.traded[year].sum(axis=0), market.carried("close")[year][-_PRICE_DAYS:]
    passes = (
        (days_traded >= max(screen.min_traded_days, 1))
        & ~market.is_st[stop - 1]
        & ~_newly_listed(market, start, screen.min_listed_days)
        & (np.fmax.reduce(closes) > screen.min_peak_close)
        & (np.fmin.reduce(closes) > screen.min_close)
    )
    for values in (np.exp(market.log_size[year]), market.bar("amount")[year]):
        passes &= _in_top(np.where(market.traded[year], values, np.nan), screen.top_share)
    return passes | members


def _in_top(values: Floats, share: float) -> Flags:
    """By each stock's mean of `values` (days, stocks), among the stocks that have one."""
    means = steps.means(values)
    return ~(means < steps.quantiles(means[:, None], 1 - share)[0])


def _among(market: Market, rows: pl.LazyFrame) -> Flags:
    return market.codes.is_in(rows.select("code").collect().to_series().implode()).to_numpy()


def _newly_listed(market: Market, start: date, days: int) -> Flags:
    if not market.has("stocks.list_date"):
        return np.zeros(len(market.codes), dtype=bool)
    age = (pl.lit(start) - pl.col("list_date")).dt.total_days()
    return _among(market, market.inputs["stocks"].filter(age.is_between(0, days, closed="left")))


def _index_members(market: Market, start: date, indices: tuple[str, ...]) -> Flags:
    """By each index's last snapshot of the year before `start`."""
    if "index_weights" not in market.inputs:
        return np.zeros(len(market.codes), dtype=bool)
    recent = market.inputs["index_weights"].filter(
        pl.col("index_code").is_in(list(indices)),
        pl.col("date").is_between(start - _YEAR, start, closed="left"),
    )
    return _among(market, recent.filter(pl.col("date") == pl.col("date").max().over("index_code")))
