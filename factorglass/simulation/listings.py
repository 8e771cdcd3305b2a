"""The simulated exchange: its sessions, its stocks, and the days on which each of them trades."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from numpy.random import Generator

from factorglass.arrays import Days, Flags, Ints
from factorglass.simulation.marking import MARK
from factorglass.simulation.randomness import pick, spells

DAY = np.timedelta64(1, "D")
MAX_STOCKS = 8000
BOARDS = ((600000, "SH"), (0, "SZ"), (300000, "SZ"))
# Month, first day, last day. Spring Festival is pinned, where the real one follows the moon.
HOLIDAYS = ((1, 1, 1), (2, 10, 16), (5, 1, 3), (10, 1, 7))
COLLAPSE_DAYS = 4
"""A delisted stock spends this many last days locked at its lower limit."""


def sessions(start: date, count: int) -> Days:
    """The first `count` trading days from `start` on."""
    years = range(start.year, start.year + count // 200 + 2)
    holidays = [date(y, m, d) for y in years for m, first, last in HOLIDAYS for d in range(first, last + 1)]
    return np.busday_offset([start], np.arange(count), roll="forward", holidays=holidays)


def last_days_of_months(first: date, count: int) -> Days:
    """The last calendar day of each of `count` months, from the month of `first`."""
    following = np.datetime64(first, "M") + np.arange(1, count + 1).astype("timedelta64[M]")
    return following.astype("datetime64[D]") - DAY


def named_stocks(count: int) -> pl.DataFrame:
    """Code and name of `count` stocks, dealt in turn to the two main boards and ChiNext."""
    codes = sorted(f"{BOARDS[i % 3][0] + i // 3 + 1:06}.{BOARDS[i % 3][1]}" for i in range(count))
    return pl.DataFrame({"code": codes, "name": [f"{MARK} {i + 1:04}" for i in range(count)]})


@dataclass(frozen=True)
class Listings:
    """Vectors have one entry a stock; matrices have shape (days, stocks)."""

    dates: Days
    table: pl.DataFrame
    first_row: Ints
    """The row of the listing day; negative for a stock that was listed before the first day."""
    delist_row: Ints
    """The row after the last bar; far past the end for a stock that stays."""
    traded: Flags
    is_st: Flags

    @property
    def codes(self) -> pl.Series:
        return self.table["code"]

    def listed(self, rows: Ints | int, columns: Ints | slice = slice(None)) -> Flags:
        return (self.first_row[columns] <= rows) & (rows < self.delist_row[columns])


def simulate_listings(rng: Generator, dates: Days, stocks: int) -> Listings:
    days, rows = len(dates), np.arange(len(dates))[:, None]
    first_row, delist_row = -rng.integers(400, 6000, stocks), np.full(stocks, days + 1000)
    changing = pick(rng, stocks, 0.1)
    leaving, late = np.split(changing, [(len(changing) + 3) // 4])
    first_row[late] = rng.integers(1, days, len(late))
    delist_row[leaving] = rng.integers(days // 2, days, len(leaving))
    suspended = spells(rng, (days, stocks), 1 / 500, 6)
    suspended &= (rows > np.maximum(first_row + 5, 0)) & (rows < delist_row - COLLAPSE_DAYS)
    table = named_stocks(stocks).with_columns(
        list_date=pl.Series(np.where(first_row < 0, dates[0] + first_row * DAY, dates[first_row.clip(0)])),
        delist_date=pl.when(pl.Series(delist_row < days)).then(
            pl.Series(dates[delist_row.clip(0, days - 1)])
        ),
    )
    traded = (rows >= first_row) & (rows < delist_row) & ~suspended
    is_st = spells(rng, (days, stocks), 1 / 5000, 120) & (first_row < 0)
    return Listings(dates, table, first_row, delist_row, traded, is_st)
