"""Simulated trading, one day at a time, since each day's planted returns depend on the prices before it."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from factorglass.arrays import Floats
from factorglass.market.tables import INPUT_TABLES
from factorglass.simulation.companies import Companies
from factorglass.simulation.effects import LINEAR_FORMULA, U_FORMULA, Effect
from factorglass.simulation.listings import COLLAPSE_DAYS, Listings
from factorglass.simulation.sectors import Sectors

CHINEXT_REFORM, ST_REFORM = np.datetime64("2020-08-24"), np.datetime64("2026-07-06")
LOCK_RATE, SPLIT_RATE, DIVIDEND_RATE = 1 / 400, 1 / 500, 1 / 300
FEN = ("open", "high", "low", "close", "pre_close", "limit_up", "limit_down")


@dataclass(frozen=True)
class History:
    """What trading left behind. Matrices have shape (days, stocks) and are carried over suspensions."""

    bars: pl.DataFrame
    dividends: pl.DataFrame
    price: Floats
    """The adjusted close."""
    float_mv: Floats


def _correlation(x: Floats, y: Floats) -> Floats:
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    spread = np.sqrt((x * x).sum(axis=0) * (y * y).sum(axis=0))
    return (x * y).sum(axis=0) / np.where(spread > 0, spread, np.nan)


class Exchange:
    """The state of every stock between two days. Prices are in fen."""

    def __init__(self, rng: Generator, listings: Listings, companies: Companies) -> None:
        self.rng, self.listings, self.companies = rng, listings, companies
        stocks = len(listings.codes)
        self.chinext = listings.codes.str.starts_with("3").to_numpy()
        self.close = rng.lognormal(np.log(1800), 0.5, stocks).round()
        self.adj_factor = np.ones(stocks)
        self.total_shares = (100 * companies.value / self.close).round(-4)
        self.float_part, self.free_part = rng.uniform(0.4, 1, stocks), rng.uniform(0.4, 0.9, stocks)
        self.volatility = rng.uniform(0.011, 0.019, stocks)
        self.activity = rng.standard_normal(stocks)
        self.price, self.float_mv, self.turnover = (np.full(listings.traded.shape, np.nan) for _ in range(3))

    def factor(self, name: str, row: int) -> Floats:
        """A planted factor at `row`'s close, with statements as first announced."""
        unknown, stocks = np.full(len(self.close), np.nan), np.arange(len(self.close))
        if name == "wp.size":
            return self.float_mv[row]
        if name == "wp.lagretn":
            return self.price[row] / self.price[row - 20] if row >= 20 else unknown
        if name == LINEAR_FORMULA:
            window = slice(row - 19, row + 1)
            return _correlation(self.price[window], self.turnover[window]) if row >= 19 else unknown
        if name == U_FORMULA:
            return self.turnover[row - 9 : row + 1].sum(axis=0) if row >= 9 else unknown
        quarter, items = self.companies.latest_quarter(self.listings.dates[row]), self.companies.items
        if name == "wp.cash":
            return items["money"][quarter, stocks] / items["total_assets"][quarter, stocks]
        return items["net_profit"][quarter - np.arange(4)[:, None], stocks].sum(axis=0) / self.float_mv[row]

    def _corporate_actions(self, row: int) -> dict[str, Floats]:
        """Pay dividends, split or issue shares, and give the day's reference price."""
        eligible = self.listings.traded[row] & (row > self.listings.first_row.clip(0)) & (self.close > 200)
        pays, splits, issues, size = self.rng.random((4, len(self.close)))
        cash = np.ceil(self.close * 0.03 * size) * (eligible & (pays < DIVIDEND_RATE))
        splitting = eligible & (splits < SPLIT_RATE) & (self.close > 1500)
        ratio = np.where(splitting, np.where(size < 0.5, 1.5, 2.0), 1.0)
        pre_close = np.floor((self.close - cash) / ratio + 0.5)
        self.adj_factor = self.adj_factor * (self.close / pre_close)
        self.total_shares = self.total_shares * ratio // 1
        unlocking = eligible & (issues < 1 / 250)
        self.float_part = np.where(
            unlocking, self.float_part + (1 - self.float_part) * size / 2, self.float_part
        )
        return {"pre_close": pre_close, "cash_per_share": cash / 100}

    def _limits(self, row: int, pre_close: Floats) -> tuple[Floats, Floats]:
        day = self.listings.dates[row]
        percent = np.where(self.listings.is_st[row] & (day < ST_REFORM), 5, 10)
        percent[self.chinext & (day >= CHINEXT_REFORM)] = 20
        return (pre_close * (100 - percent) + 50) // 100, (pre_close * (100 + percent) + 50) // 100

    def _prices(self, row: int, pre_close: Floats, expected: Floats) -> dict[str, Floats]:
        rng, stocks = self.rng, len(pre_close)
        down, up = self._limits(row, pre_close)
        # News beyond the limit locks a stock for the whole day, which leaves its open-to-close return at 0.
        news = rng.random(stocks)
        news[row >= self.listings.delist_row - COLLAPSE_DAYS] = 0
        floor, ceiling = (
            np.where(news > 1 - LOCK_RATE / 2, up, down),
            np.where(news < LOCK_RATE / 2, down, up),
        )

        def quoted(price: Floats) -> Floats:
            return price.round().clip(floor, ceiling)

        overnight = rng.normal(0.0004, 0.004) + 0.3 * self.volatility * rng.standard_normal(stocks)
        intraday = rng.normal(0, 0.009) + expected + 0.87 * self.volatility * rng.standard_t(8, stocks)
        opening = quoted(pre_close * (1 + overnight))
        close = quoted(opening * (1 + intraday))
        above, below = 0.5 * self.volatility * np.abs(rng.standard_normal((2, stocks)))
        newly_listed = row < self.listings.first_row + 5
        return {
            "open": opening,
            "high": quoted(np.maximum(opening, close) * (1 + above)),
            "low": quoted(np.minimum(opening, close) * (1 - below)),
            "close": close,
            "limit_up": np.where(newly_listed, np.nan, up),
            "limit_down": np.where(newly_listed, np.nan, down),
        }

    def _volumes(self, bar: dict[str, Floats]) -> dict[str, Floats]:
        lasting, passing = self.rng.standard_normal((2, len(self.close)))
        self.activity = 0.99 * self.activity + np.sqrt(1 - 0.99**2) * lasting
        turnover = 0.012 * np.exp(0.6 * self.activity + 0.3 * passing)
        turnover *= np.where(bar["high"] == bar["low"], 0.1, 1.0)
        float_shares = (self.total_shares * self.float_part).round()
        volume = 100 * np.ceil(turnover * float_shares / 100)
        vwap = bar["low"] + (bar["high"] - bar["low"]) * self.rng.uniform(0.3, 0.7, len(volume))
        return {
            "volume": volume,
            "amount": (volume * vwap).round() / 100,
            "total_shares": self.total_shares,
            "float_shares": float_shares,
            "free_shares": (float_shares * self.free_part).round(),
        }

    def trade(self, row: int, expected: Floats) -> dict[str, Floats]:
        """Run one day, on which each stock's open-to-close return is `expected` plus noise."""
        bar = self._corporate_actions(row)
        bar |= self._prices(row, bar["pre_close"], expected)
        bar |= self._volumes(bar)
        traded, listed = self.listings.traded[row], row >= self.listings.first_row
        self.close = np.where(traded, bar["close"], self.close)
        self.price[row, listed] = (self.close * self.adj_factor / 100)[listed]
        self.float_mv[row, listed] = (self.close * bar["float_shares"] / 100)[listed]
        self.turnover[row, traded] = (bar["volume"] / bar["float_shares"])[traded]
        return bar | {name: bar[name] / 100 for name in FEN} | {"adj_factor": self.adj_factor}


def simulate_trading(
    rng: Generator, listings: Listings, companies: Companies, sectors: Sectors, planted: dict[str, Effect]
) -> History:
    exchange = Exchange(rng, listings, companies)
    sector_returns = sectors.returns(rng, len(listings.dates), planted)
    effects = {name: effect for name, effect in planted.items() if effect.shape != "sector"}
    rows, stocks = np.nonzero(listings.traded)
    starts = np.searchsorted(rows, np.arange(len(listings.dates) + 1))
    columns: dict[str, Floats] = defaultdict(lambda: np.empty(len(rows)))
    expected = np.zeros(len(listings.codes))
    for row, traded in enumerate(listings.traded):
        for name, values in exchange.trade(row, expected).items():
            columns[name][starts[row] : starts[row + 1]] = values[traded]
        listed = listings.listed(row)
        expected = sector_returns[row, sectors.on(row)]
        for name, effect in effects.items():
            expected += effect.returns(np.where(listed, exchange.factor(name, row), np.nan))
    keys = {"code": listings.codes.gather(stocks), "date": listings.dates[rows]}
    bars = pl.DataFrame({**keys, **columns, "is_st": listings.is_st[rows, stocks]}, nan_to_null=True)
    dividends = bars.select("code", pl.col("date").alias("ex_date"), "cash_per_share")
    return History(
        bars.select(*INPUT_TABLES["bars"].columns),
        dividends.filter(pl.col("cash_per_share") > 0),
        exchange.price,
        exchange.float_mv,
    )
