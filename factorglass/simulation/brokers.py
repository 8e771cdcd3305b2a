"""Simulated broker reports. Nothing is planted in them."""

import numpy as np
import polars as pl
from numpy.random import Generator

from factorglass.market.tables import INPUT_TABLES
from factorglass.simulation.companies import Companies
from factorglass.simulation.listings import Listings
from factorglass.simulation.marking import MARK
from factorglass.simulation.trading import History

BROKERS = pl.Series([f"{MARK} broker {number:02}" for number in range(1, 21)])
BROKERS_PER_STOCK = 6
RATINGS = {"买入": 0.4, "增持": 0.3, "推荐": 0.08, "中性": 0.12, "减持": 0.04, "卖出": 0.02, "无评级": 0.04}
TITLES = {
    "业绩超预期，订单饱满": 0.2,
    "业绩符合预期，经营稳健": 0.25,
    "净利润低于预期，静待改善": 0.15,
    "新品上市，全年业绩有望超预期": 0.1,
    "公司调研纪要": 0.3,
}


def _draw(rng: Generator, odds: dict[str, float], count: int) -> pl.Series:
    return pl.Series(list(odds)).gather(rng.choice(len(odds), count, p=list(odds.values())))


def simulate_reports(
    rng: Generator, listings: Listings, companies: Companies, history: History
) -> pl.DataFrame:
    """Reports on about three stocks in four, each with noisy forecasts for the next two annual reports."""
    days, stocks = listings.traded.shape
    rate = np.maximum(rng.uniform(-0.04, 0.12, stocks), 0)
    columns = np.repeat(np.arange(stocks), rng.poisson(rate * days))
    rows, count = rng.integers(days, size=len(columns)), len(columns)
    dates = listings.dates[rows]
    first_open_year = (companies.announced[3::4, columns] <= dates).sum(axis=0)
    reports = pl.DataFrame(
        {
            "code": listings.codes.gather(columns),
            "date": dates,
            "broker": BROKERS.gather((columns + rng.integers(BROKERS_PER_STOCK, size=count)) % len(BROKERS)),
            "title": f"{MARK}：" + _draw(rng, TITLES, count),
            "rating": _draw(rng, RATINGS, count),
            "upside": np.where(rng.random(count) < 0.7, rng.lognormal(0.15, 0.12, count), np.nan),
        },
        nan_to_null=True,
    )
    forecasts = []
    for year in (first_open_year, first_open_year + 1):
        revenue, profit = (
            companies.year_to_date(i)[4 * year + 3, columns] for i in ("revenue", "net_profit")
        )
        forecasts.append(
            reports.with_columns(
                fiscal_year=companies.first_year + year,
                forecast_net_profit=(profit + revenue * rng.normal(0.003, 0.012, count)).round(-4),
                forecast_revenue=(revenue * rng.lognormal(0.01, 0.05, count)).round(-4),
            )
        )
    quotes = history.bars.select("code", "date", "close", "total_shares")
    return (
        pl.concat(forecasts)
        .unique(["code", "date", "broker", "fiscal_year"], keep="first", maintain_order=True)
        .join(quotes, on=["code", "date"])
        .with_columns(
            forecast_eps=(pl.col("forecast_net_profit") / pl.col("total_shares")).round(4),
            target_price=(pl.col("close") * pl.col("upside")).round(2),
        )
        .select(*INPUT_TABLES["reports"].columns)
        .sort("date", "code", "broker", "fiscal_year")
    )
