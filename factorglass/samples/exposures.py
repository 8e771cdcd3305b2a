"""Each date's stocks with their raw factors: built-in ones, the user's own, or both."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from factorglass.arrays import Floats, Ints
from factorglass.factors.compute import compute_factors
from factorglass.factors.definition import Factor
from factorglass.market.calendar import trading_days
from factorglass.market.industry import with_sectors
from factorglass.market.market import Market
from factorglass.market.tables import Inputs
from factorglass.samples.screen import HISTORY, half_year_start, screened
from factorglass.samples.settings import Universe
from factorglass.samples.squares import SQUARED, Square, squared
from factorglass.samples.timeline import MAX_DAYS_FROM_BARS


@dataclass(frozen=True)
class CrossSection:
    rows: pl.DataFrame
    """date, code, level1 to level3 and log_size, in order of code."""
    values: Floats
    """(stocks, factors), the built-in factors first."""


def market_for(inputs: Inputs, dates: Sequence[date], history: int) -> Market:
    """The market up to the last of `dates`, from `history` trading days before their first year.

    That start is the same for every date of the year, so no value depends on the dates asked for with it.
    """
    calendar = trading_days(inputs)
    new_year = int(np.searchsorted(calendar, np.datetime64(date(dates[0].year, 1, 1))))
    return Market(inputs, calendar[max(new_year - history - 1, 0)].item(), dates[-1])


def rows_on(market: Market, dates: Sequence[date]) -> Ints:
    """The market's row for each date: its last trading day, or -1 where the bars don't reach."""
    days = np.array(dates, "datetime64[D]")
    rows = market.rows_of(days)
    return np.where(days - market.dates[rows] <= MAX_DAYS_FROM_BARS, rows, -1) if len(market.dates) else rows


def cross_sections(
    inputs: Inputs,
    dates: Sequence[date],
    factors: Sequence[Factor],
    supplied: Sequence[str],
    universe: Universe,
) -> Iterator[CrossSection]:
    """One for each of the ascending `dates`, all of one year. `supplied` factors bring their own stocks."""
    history = max([HISTORY if universe.screen else 0, *(factor.history for factor in factors)])
    market = market_for(inputs, dates, history) if "bars" in inputs else None
    market = market if market and len(market.dates) else None
    squares = [position for position, factor in enumerate(factors) if isinstance(factor, Square)]
    if supplied:
        chosen = inputs["exposures"].lazy().filter(pl.col("date").is_between(dates[0], dates[-1]))
        given = chosen.collect_schema()
        squares += [position for position, name in enumerate(supplied, len(factors)) if name not in given]
        sources = [
            pl.col(name if name in given else name.removesuffix(SQUARED)).alias(name) for name in supplied
        ]
        stocks = chosen.select("date", "code", *sources).sort("date", "code").collect()
    else:
        assert market is not None
        place, column = np.nonzero(market.traded[rows_on(market, dates)])
        stocks = pl.DataFrame({"date": pl.Series(dates).gather(place), "code": market.codes.gather(column)})
    stocks = with_sectors(_listed_long_enough(stocks, inputs, universe), inputs)
    rows = rows_on(market, dates) if market else np.full(len(dates), -1)
    wanted = np.unique(rows[rows >= 0])
    computed = compute_factors(factors, market, wanted) if market else {}
    screen = universe.screen
    halves = {*map(half_year_start, dates)}
    members = {start: screened(market, start, screen) for start in halves} if market and screen else {}
    by_date = stocks.partition_by("date", as_dict=True)
    for day, row in zip(dates, rows, strict=True):
        own = by_date.get((day,), stocks.clear())
        values = np.full((len(own), len(factors) + len(supplied)), np.nan, order="F")
        for position, name in enumerate(supplied, len(factors)):
            values[:, position] = own[name].to_numpy()
        log_size, excluded = np.full(len(own), np.nan), np.zeros(len(own), dtype=bool)
        if market and row >= 0:
            columns = market.columns_of(own["code"])
            for position, panel in enumerate(computed.values()):
                values[:, position] = panel[np.searchsorted(wanted, row), columns]
            values[columns < 0, : len(factors)] = np.nan
            log_size = np.where(columns >= 0, market.log_size[row, columns], np.nan)
            if universe.exclude_st:
                excluded = (columns >= 0) & market.is_st[row, columns]
            if members:
                excluded |= (columns < 0) | ~members[half_year_start(day)][columns]
        values = np.asfortranarray(values[~excluded])
        if squares and len(values):
            values[:, squares] = squared(values[:, squares])
        context = own.drop(supplied).hstack([pl.Series("log_size", log_size, nan_to_null=True)])
        yield CrossSection(context.filter(~excluded), values)


def _listed_long_enough(stocks: pl.DataFrame, inputs: Inputs, universe: Universe) -> pl.DataFrame:
    """A stock whose listing date is absent or yet to come stays in: nothing known says that it is new."""
    if not universe.min_listed_days or "stocks" not in inputs:
        return stocks
    listings = inputs["stocks"].lazy().collect()
    if "list_date" not in listings.columns:
        return stocks
    listed = pl.col("code").replace_strict(listings["code"], listings["list_date"], default=None)
    days = (pl.col("date") - listed).dt.total_days()
    return stocks.filter(~days.is_between(0, universe.min_listed_days, closed="left").fill_null(False))
