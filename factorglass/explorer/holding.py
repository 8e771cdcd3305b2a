"""What a few chosen stocks did around a date, and what holding them would have earned."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

import numpy as np
import polars as pl

from factorglass.errors import SettingsError
from factorglass.inspection.study import Study
from factorglass.market.calendar import distinct_days, trading_days
from factorglass.market.market import Market
from factorglass.portfolio.strategy import Strategy

EQUAL_WEIGHT = "all"
"""The benchmark that holds every stock of the date."""
CAPITAL = 10_000_000
_USUAL_INDICES = ("000300.SH", "000905.SH")
_INDEX_NAMES = {"000300.SH": "CSI 300", "000905.SH": "CSI 500", "000001.SH": "Shanghai Composite"}
# A new listing's price limits depend on its first days.
_HISTORY = timedelta(45)


@dataclass(frozen=True)
class Holding:
    values: pl.DataFrame
    """date, portfolio, benchmark: both measured from the first of these dates."""
    stocks: pl.DataFrame
    """code, return (over those dates), and where there are bars the `obstacle` that an order met."""
    rules: str


def benchmarks(study: Study) -> dict[str, str]:
    """Each benchmark's code and name, the usual one first."""
    codes: set[str] = set()
    if {"bars", "index"} <= study.inputs.keys():
        codes = set(study.inputs["index"].select(pl.col("index_code").unique()).collect()["index_code"])
    ordered = sorted(codes, key=lambda code: (code not in _USUAL_INDICES, code))
    names = {code: f"{_INDEX_NAMES[code]} ({code})" if code in _INDEX_NAMES else code for code in ordered}
    return names | {EQUAL_WEIGHT: "all stocks, equally weighted"}


def price_paths(study: Study, codes: Sequence[str], day: date, first: date, last: date) -> pl.DataFrame:
    """date, code, price: the adjusted close, 1 on `day`. Without bars, the compounded labels."""
    if "bars" not in study.inputs:
        return _compounded(study, codes, day, first, last)
    # From earlier, so that a stock that is suspended on `first` has a price.
    market = Market(_inputs(study, codes, first - _HISTORY, last), first - _HISTORY, last)
    prices = market.price / market.price[market.rows_of(np.array([day], "datetime64[D]"))]
    rows, columns = np.nonzero(np.isfinite(prices) & (market.dates >= np.datetime64(first))[:, None])
    cells = {"date": market.dates[rows], "code": market.codes.gather(columns), "price": prices[rows, columns]}
    return pl.DataFrame(cells)


def hold(study: Study, codes: Sequence[str], day: date, periods: int, benchmark: str) -> Holding:
    """Buy `codes` in equal weights after `day`, and keep them for `periods` trading days or panel dates.

    With bars, orders fill at the next day's close. An index has only closes, so that is the one moment from
    which both can be measured: a head start of a day would count the market's move as skill.
    """
    traded = "bars" in study.inputs
    dates = [one for one in (_calendar(study) if traded else _panel_dates(study)) if one > day]
    dates = (dates if traded else [day, *dates])[: periods + 1]
    if len(dates) < 2:
        raise SettingsError(f"No return of a purchase after {day} is known yet. Choose an earlier date.")
    first, last = dates[0], dates[-1]
    paths = price_paths(study, codes, first, first, last)
    if traded:
        values, obstacles = _traded(_inputs(study, codes, day - _HISTORY, last), codes, day, len(dates))
        rules = (
            f"{CAPITAL:,} in cash buys equal weights at the next trading day's close, with costs, lots, "
            "price limits and suspensions. Dividends are reinvested; a price index leaves them out."
        )
    else:
        values, obstacles = _mean(paths, "portfolio"), paths.select("code").clear()
        rules = "Equal weights earn the supplied returns, with no costs. A missing return counts as 0."
    curves = pl.DataFrame({"date": dates})
    for curve in (values, _benchmark(study, benchmark, day, first, last)):
        curves = curves.join_asof(curve.sort("date"), on="date")
    stocks = paths.group_by("code").agg((pl.col("price").last() - 1).alias("return"))
    # A stock that never traded again has no path.
    stocks = pl.DataFrame({"code": codes}).join(stocks, "code", "left").fill_null(0.0)
    stocks = stocks.join(obstacles, "code", "left").sort("return", "code", descending=True)
    return Holding(curves.with_columns(pl.col("portfolio").fill_null(1.0)), stocks, rules)


def _traded(
    inputs: dict[str, pl.LazyFrame], codes: Sequence[str], day: date, periods: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    from factorglass.portfolio.engine import backtest  # too slow to import before the first view

    strategy = Strategy("top", top=len(codes), rebalance_days=periods, capital=CAPITAL, styles=())
    # Without these columns, orders fill at the close, and none fills at a close on the price limit.
    closes = inputs | {"bars": inputs["bars"].drop("amount", "high", "low", strict=False)}
    tables = backtest(pl.DataFrame({"date": day, "code": codes, "score": 1.0}), closes, strategy).tables
    obstacles = tables["orders"].drop_nulls("obstacle").group_by("code").agg(pl.col("obstacle").first())
    return tables["returns"].select("date", portfolio="net_value"), obstacles


def _benchmark(study: Study, code: str, day: date, first: date, last: date) -> pl.DataFrame:
    if code == EQUAL_WEIGHT:
        codes = study.table("features", [day]).select("code").collect()["code"].to_list()
        return _mean(price_paths(study, codes, first, first, last), "benchmark")
    known = (pl.col("close") > 0) & pl.col("date").is_between(first, last)
    closes = study.inputs["index"].filter(known, index_code=code).sort("date").collect()
    if first not in closes["date"] or last not in closes["date"]:
        raise SettingsError(f"The closes of {code} don't cover {first} to {last}. Choose another benchmark.")
    return closes.select("date", benchmark=pl.col("close") / pl.col("close").first())


def _mean(paths: pl.DataFrame, name: str) -> pl.DataFrame:
    return paths.group_by("date").agg(pl.col("price").mean().alias(name))


@lru_cache(maxsize=2)
def _calendar(study: Study) -> list[date]:
    return list(trading_days(study.inputs).tolist())


def _panel_dates(study: Study) -> list[date]:
    return list(distinct_days(study.inputs["exposures"]).tolist())


def _inputs(study: Study, codes: Sequence[str], first: date, last: date) -> dict[str, pl.LazyFrame]:
    """The chosen stocks' rows alone, read once, with the whole market's calendar."""
    own = pl.col("code").is_in(list(codes))
    tables = {"bars": study.inputs["bars"].filter(own, pl.col("date").is_between(first, last))}
    if "stocks" in study.inputs:
        tables["stocks"] = study.inputs["stocks"].filter(own)
    calendar = {"calendar": pl.LazyFrame({"date": _calendar(study)})}
    return {name: rows.collect().lazy() for name, rows in tables.items()} | calendar


def _compounded(study: Study, codes: Sequence[str], day: date, first: date, last: date) -> pl.DataFrame:
    """A `forward_return` is earned by the panel's next date."""
    exposures = study.inputs["exposures"].filter(pl.col("date").is_between(first, last))
    grid = exposures.select(pl.col("date").unique()).join(pl.LazyFrame({"code": codes}), how="cross")
    growth = (1 + pl.col("forward_return").fill_null(0)).cum_prod().shift(fill_value=1).over("code")
    return (
        grid.join(exposures.select("date", "code", "forward_return"), ["date", "code"], "left")
        .sort("date", "code")
        .select("date", "code", price=growth)
        .with_columns(pl.col("price") / pl.col("price").filter(pl.col("date") == day).first().over("code"))
        .collect()
    )
