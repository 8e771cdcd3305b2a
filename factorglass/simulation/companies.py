"""Simulated companies: quarterly statements and holder counts, with the days on which they come out."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from numpy.random import Generator

from factorglass.arrays import Days, Floats, Ints
from factorglass.market.tables import BALANCE_ITEMS, FLOW_ITEMS
from factorglass.simulation.listings import DAY, Listings, last_days_of_months
from factorglass.simulation.randomness import pick, wander

# Days from each quarter's end to its report: within the legal deadline, and the annual report before Q1's.
EARLIEST_DELAY, LATEST_DELAY = np.array([16, 20, 10, 60]), np.array([30, 62, 31, 104])
NOT_AT_BANKS = ("inventory", "cogs", "current_assets", "current_liab", "noncurrent_liab", "rd_exp")


@dataclass(frozen=True)
class Companies:
    """Matrices have shape (quarters, stocks) and start with a first quarter. Flows are single quarters."""

    first_year: int
    period_ends: Days
    announced: Days
    items: dict[str, Floats]
    value: Floats
    """Each company's market value before its first bar."""

    def year_to_date(self, item: str) -> Floats:
        quarters = self.items[item]
        return quarters.reshape(-1, 4, quarters.shape[1]).cumsum(axis=1).reshape(quarters.shape)

    def latest_quarter(self, day: np.datetime64) -> Ints:
        """Each stock's newest quarter announced by `day`."""
        return (self.announced <= day).sum(axis=0) - 1


def _items(rng: Generator, quarters: int, scale: Floats) -> dict[str, Floats]:
    shape = (quarters, len(scale))

    def between(low: float, high: float, memory: float = 0.9) -> Floats:
        return low + (high - low) / (1 + np.exp(-1.5 * wander(rng, shape, memory)))

    assets = scale * np.exp(rng.normal(0.01, 0.03, shape).cumsum(axis=0))
    liabilities = assets * between(0.15, 0.75, 0.98)
    current_liabilities = liabilities * between(0.5, 0.95)
    money, inventory = assets * between(0.03, 0.3, 0.8), assets * between(0.02, 0.25)
    revenue = assets * between(0.04, 0.35, 0.97) * np.resize([0.85, 1.0, 1.0, 1.15], quarters)[:, None]
    admin, research = revenue * between(0.02, 0.1), revenue * between(0.0, 0.05)
    operating = revenue * between(-0.07, 0.26, 0.8)
    pretax = operating + revenue * between(-0.01, 0.02, 0.0)
    tax = pretax.clip(0) * between(0.12, 0.25)
    items = {
        "revenue": revenue,
        "cogs": revenue * between(0.75, 0.98) - operating - admin - research,
        "operating_profit": operating,
        "pretax_profit": pretax,
        "income_tax": tax,
        "net_profit": pretax - tax,
        "net_profit_recurring": operating - tax,
        "admin_exp": admin,
        "rd_exp": research,
        "ocf": operating + revenue * between(-0.15, 0.15, 0.3),
        "net_cash_flow": np.diff(money, axis=0, prepend=money[:1]),
        "total_assets": assets,
        "total_liab": liabilities,
        "equity": assets.round() - liabilities.round(),
        "current_assets": money + inventory + assets * between(0.05, 0.3),
        "current_liab": current_liabilities,
        "noncurrent_liab": liabilities.round() - current_liabilities.round(),
        "money": money,
        "inventory": inventory,
        "holder_count": np.sqrt(scale) * between(0.1, 1.0),
    }
    return {name: values.round() for name, values in items.items()}


def simulate_companies(rng: Generator, listings: Listings) -> Companies:
    """Quarters run from two years before the first day to a year after the last, for brokers to forecast."""
    first_year = listings.dates[0].item().year - 2
    quarters = 4 * (listings.dates[-1].item().year + 2 - first_year)
    stocks = len(listings.codes)
    period_ends = last_days_of_months(date(first_year, 1, 1), 3 * quarters)[2::3]
    earliest, latest = (np.resize(delay, quarters)[:, None] for delay in (EARLIEST_DELAY, LATEST_DELAY))
    announced = period_ends[:, None] + DAY * rng.integers(earliest, latest + 1, (quarters, stocks))
    value = rng.lognormal(np.log(8e9), 0.9, stocks)
    items = _items(rng, quarters, value * rng.lognormal(-0.2, 0.4, stocks))
    banks = pick(rng, stocks, 0.03)
    for item in NOT_AT_BANKS:
        items[item][:, banks] = np.nan
    return Companies(first_year, period_ends, announced, items, value)


def disclosures(rng: Generator, companies: Companies, listings: Listings) -> dict[str, pl.DataFrame]:
    """The `statements` and `holders` tables. One statement in 25 is later restated to a lower profit."""
    quarters, stocks = companies.announced.shape
    key = ["code", "period_end", "announce_date"]
    rows = pl.DataFrame(
        {
            "code": listings.codes.gather(np.tile(np.arange(stocks), quarters)),
            "period_end": companies.period_ends.repeat(stocks),
            "announce_date": companies.announced.ravel(),
            **{item: companies.year_to_date(item).ravel() for item in FLOW_ITEMS},
            **{item: companies.items[item].ravel() for item in (*BALANCE_ITEMS, "holder_count")},
        },
        nan_to_null=True,
    )
    restated = rows[pick(rng, len(rows), 0.04)]
    profits = pl.col("operating_profit", "pretax_profit", "net_profit", "net_profit_recurring")
    restated = restated.with_columns(
        profits - (0.01 * pl.col("revenue")).round(),
        announce_date=pl.Series(
            restated["announce_date"].to_numpy() + DAY * rng.integers(10, 200, len(restated))
        ),
    )
    last_days = listings.table.select("code", last=pl.col("delist_date").fill_null(listings.dates[-1].item()))

    def published(table: pl.DataFrame) -> pl.DataFrame:
        in_time = table.join(last_days, on="code").filter(pl.col("announce_date") <= pl.col("last"))
        return in_time.drop("last").sort(key)

    return {
        "statements": published(pl.concat([rows, restated]).drop("holder_count")),
        "holders": published(rows.select(*key, "holder_count")),
    }
