"""Which reports count on which day.

A stock's analyst factors change only when a report enters or leaves a window, or a new period is published.
They are worked out at those moments alone, and then spread over the days between. Each sum starts afresh and
runs in the order of the brokers' names, so that it doesn't depend on which other days were asked for.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from factorglass.arrays import Flags, Floats, Ints
from factorglass.factors.analyst_reports import events, is_forecast, recent_reports, wanted_days
from factorglass.factors.definition import FactorData, shared
from factorglass.factors.fundamentals import reported
from factorglass.market.statements import Statements, ratio
from factorglass.market.tables import legal_deadline

EDGES = (0, 30, 60, 90, 120, 180)
"""Every age, in days, at which a report enters or leaves some factor's window."""
NOTICE_DAYS = 400
"""A notice older than this is stale: even a company that reports once a year has a newer one."""


@dataclass(frozen=True)
class Moments:
    """Days on which to look at a stock and one of its fiscal years. Vectors have shape (moments,)."""

    stock: Ints
    day: Ints
    year: Ints
    row: Ints
    """The position among the wanted rows."""
    in_force: Ints
    """The moment that holds on each wanted row, shape (rows, stocks)."""

    def before(self, days: int) -> "Moments":
        return replace(self, day=self.day - days)

    def pick(self, values: Floats) -> Floats:
        return values[self.row, self.stock]

    def spread(self, values: Floats) -> Floats:
        return values[self.in_force]


@dataclass(frozen=True)
class Window:
    """The events that count at each moment, as pairs of positions. Results have shape (moments,)."""

    events: pl.DataFrame
    event: Ints
    moment: Ints
    moments: int

    def __getitem__(self, column: str) -> Floats:
        return self.events[column].to_numpy()[self.event]

    def where(self, keep: Flags) -> "Window":
        return replace(self, event=self.event[keep], moment=self.moment[keep])

    def total(self, values: Floats | None = None) -> Floats:
        """The sum of one value for each pair; by default, the number of events."""
        return np.bincount(self.moment, values, self.moments).astype(np.float64)

    def mean(self, values: Floats | None = None) -> Floats:
        """NaN without events. By default, of the events' own values."""
        return ratio(self.total(self["value"] if values is None else values), self.total())


def _first_announced(statements: Statements) -> Floats:
    """The day on which each announcement's period first came out, whatever has been restated since."""
    first = (np.diff(statements.quarter, prepend=-1) != 0) | (np.diff(statements.stock, prepend=-1) != 0)
    return statements.day[first][np.cumsum(first) - 1].astype(np.float64)


@shared
def notice_day(data: FactorData) -> Floats:
    """When the latest period was first announced, shape (rows, stocks); NaN if never or too long ago."""
    if not data.market.has("statements.period_end"):
        return np.full((len(data.rows), len(data.market.codes)), np.nan)
    day = reported(data, _first_announced)
    return np.where(wanted_days(data)[:, None] - day <= NOTICE_DAYS, day, np.nan)


@shared
def latest_quarter(data: FactorData) -> Floats:
    """The latest period as 4 * year + (0 to 3), shape (rows, stocks)."""
    return reported(data, lambda s: s.quarter.astype(np.float64))


@shared
def forecast_year(data: FactorData) -> Ints:
    """The earliest fiscal year without an annual report, shape (rows, stocks).

    For a stock without current statements, an annual report is taken to come out on its legal deadline.
    """
    day = pl.lit(pl.Series(data.market.dates[data.rows]))
    due = legal_deadline(pl.date(day.dt.year() - 1, 12, 31))
    by_law = pl.select(day.dt.year() - (day < due).cast(pl.Int32)).to_numpy()
    unknown = np.isnan(notice_day(data))
    quarter = 0 if unknown.all() else latest_quarter(data)
    return np.where(unknown, by_law, (quarter + 1) // 4).astype(np.int64)


@shared
def moments_of(data: FactorData) -> Moments:
    """The wanted cells in which something may have changed since the row above, by stock and then by day."""
    days, years, notices = wanted_days(data), forecast_year(data), np.nan_to_num(notice_day(data))
    # The extra row takes the changes that fall after the last wanted day.
    changed = np.ones((len(days) + 1, years.shape[1]), dtype=bool)
    changed[1:-1] = (years[1:] != years[:-1]) | (notices[1:] != notices[:-1])
    reports = recent_reports(data)
    for age in EDGES:
        changed[np.searchsorted(days, reports["day"].to_numpy() + age), reports["stock"].to_numpy()] = True
    by_stock = changed[:-1].T
    stock, row = np.nonzero(by_stock)
    in_force = np.ascontiguousarray(np.cumsum(by_stock).reshape(by_stock.shape).T) - 1
    return Moments(stock, days[row], years[row, stock], row, in_force)


def _key(stock: Ints, year: Ints | int, day: Ints) -> Ints:
    return ((stock * 10_000 + year) << 24) + day


def window(data: FactorData, item: str, at: Moments, days: int, *, latest: bool) -> Window:
    """The `item` events of the `days` calendar days up to each moment: all, or each broker's `latest`."""
    found, keys = events(data, item), _key(at.stock, at.year if is_forecast(item) else 0, at.day)
    expiry = pl.col("day") + days
    until = found.select(pl.min_horizontal(expiry, "replaced") if latest else expiry).to_series()
    order = np.argsort(keys, kind="stable")
    start, stop = (
        np.searchsorted(
            keys[order], _key(found["stock"].to_numpy(), found["year"].to_numpy(), day.to_numpy())
        )
        for day in (found["day"], until)
    )
    lengths = stop - start
    positions = np.arange(lengths.sum()) + np.repeat(stop - lengths.cumsum(), lengths)
    return Window(found, np.repeat(np.arange(len(found)), lengths), order[positions], len(keys))
