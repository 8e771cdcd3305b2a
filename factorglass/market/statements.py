"""Quarterly reports as they were known on each day, restatements included.

A stock's figures change only when it announces something, so they are worked out once per announcement
and then spread over the days that follow.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
import polars.selectors as cs

from factorglass.arrays import Days, Floats, Ints
from factorglass.market.market import Market

Item = str | Callable[["Statements"], Floats]
"""A column of the reports, or a function that derives a figure from them."""

# Wide enough for any day or quarter number, so that (stock, quarter, day) packs into one sortable integer.
_DAY_SPAN, _QUARTER_SPAN = 1 << 23, 1 << 16


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, NaN where `bottom` is zero."""
    return top / np.where(bottom == 0, np.nan, bottom)


def positive(values: Floats) -> Floats:
    """`values`, NaN where they are zero or negative."""
    return np.where(values > 0, values, np.nan)


def growth(now: Floats, before: Floats) -> Floats:
    """`(now - before) / abs(before)`, so that a shrinking loss counts as growth. NaN from a base of zero."""
    return ratio(now - before, np.abs(before))


def _last_known(keys: Ints, subjects: Ints, days: Ints) -> Ints:
    """Where each subject's last entry up to a day is in the sorted `keys`; -1 if it has none."""
    found = np.searchsorted(keys, _key(subjects, days), side="right") - 1
    return np.where(np.append(keys, -1)[found] // _DAY_SPAN == subjects, found, -1)


def _key(subjects: Ints, days: Ints) -> Ints:
    return subjects * _DAY_SPAN + days + _DAY_SPAN // 2


def _versions(market: Market, table: str) -> pl.DataFrame:
    """Every version of every quarter-end report of the market's stocks, by stock, quarter and day."""
    end, announced = pl.col("period_end"), pl.col("announce_date")
    at_quarter_end = (end.dt.month() % 3 == 0) & (end == end.dt.month_end())
    # A report dated before its period has ended is a vendor's mistake, and would leak the future.
    reports = market.inputs[table].filter(at_quarter_end, announced >= end).collect()
    return (
        reports.select(
            cs.numeric().cast(pl.Float64),
            stock=pl.Series(market.columns_of(reports["code"])),
            quarter=end.dt.year().cast(pl.Int64) * 4 + end.dt.quarter() - 1,
            day=announced.cast(pl.Int64),
        )
        .filter(pl.col("stock") >= 0)
        .sort("stock", "quarter", "day")
    )


@dataclass(frozen=True)
class Statements:
    """One fiscal period for each announcement, in the version known on the day of that announcement.

    Every figure has shape (announcements,) and is NaN if a report that it needs is absent. `latest` looks
    at the newest period published, which a restatement of an older one never displaces.
    """

    market: Market
    stock: Ints
    """The market's column of the stock that announced."""
    day: Ints
    """The day of the announcement, counted from 1970."""
    quarter: Ints
    """The period looked at: 4 * year + (0 to 3)."""
    _versions: pl.DataFrame
    _version_keys: Ints

    @classmethod
    def latest(cls, market: Market, table: str = "statements") -> "Statements":
        """The newest period at each announcement in `table`, which is `statements` or `holders`."""
        versions = _versions(market, table)
        stock, quarter, day = (versions[name].to_numpy() for name in ("stock", "quarter", "day"))
        announcements = (
            versions.select("stock", "day", "quarter")
            .sort("stock", "day", "quarter")
            .with_columns(pl.col("quarter").cum_max().over("stock"))
            .unique(["stock", "day"], keep="last", maintain_order=True)
        )
        # A restatement often repeats only the lines that changed.
        filled = versions.select(pl.col(pl.Float64).fill_nan(None).forward_fill().over("stock", "quarter"))
        return cls(
            market,
            announcements["stock"].to_numpy(),
            announcements["day"].to_numpy(),
            announcements["quarter"].to_numpy(),
            filled,
            _key(stock * _QUARTER_SPAN + quarter, day),
        )

    def __getitem__(self, item: Item) -> Floats:
        """The figure as reported: year-to-date for a flow. NaN everywhere if the column is absent."""
        if not isinstance(item, str):
            return item(self)
        if item not in self._versions.columns:
            return np.full(len(self.day), np.nan)
        found = _last_known(self._version_keys, self.stock * _QUARTER_SPAN + self.quarter, self.day)
        return np.append(self._versions[item].to_numpy(), np.nan)[found]

    def earlier(self, quarters: int | Ints) -> "Statements":
        """The period that many quarters before, as known on the same days."""
        return replace(self, quarter=self.quarter - quarters)

    def ttm(self, item: Item) -> Floats:
        """A flow over the trailing twelve months: this year to date, plus the rest of last year."""
        elapsed, to_date = self.quarter % 4 + 1, self[item]
        trailing = to_date + self.earlier(elapsed)[item] - self.earlier(4)[item]
        return np.where(elapsed == 4, to_date, trailing)

    def single_quarter(self, item: Item) -> Floats:
        """A flow over the period's last quarter alone."""
        return self[item] - np.where(self.quarter % 4 == 0, 0.0, self.earlier(1)[item])

    def yoy(self, item: Item) -> Floats:
        """Growth on the same period a year before."""
        return growth(self[item], self.earlier(4)[item])

    def avg(self, item: Item) -> Floats:
        """The mean of a balance now and a year before."""
        return (self[item] + self.earlier(4)[item]) / 2

    def in_force(self, days: Days) -> Ints:
        """Each stock's last announcement on or before each day, shape (days, stocks); -1 before its first."""
        stocks = np.arange(len(self.market.codes))[:, None]
        numbers = days.astype("datetime64[D]").astype(np.int64)
        return np.ascontiguousarray(_last_known(_key(self.stock, self.day), stocks, numbers).T)

    def spread(self, item: Item, in_force: Ints) -> Floats:
        """A figure on the days that `in_force` was made for, shape (days, stocks)."""
        return np.append(self[item], np.nan)[in_force]
