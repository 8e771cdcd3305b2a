"""What a few chosen stocks did around a date, and what holding them would have earned."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache

import numpy as np
import polars as pl

from factorglass.errors import SettingsError
from factorglass.inspection.study import Study
from factorglass.market.calendar import trading_days
from factorglass.market.market import Market
from factorglass.portfolio.engine import backtest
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
    """date, portfolio, benchmark: both 1 at the close of the chosen date."""
    stocks: pl.DataFrame
    """code, return (from that close), and where there are bars the `obstacle` that an order met."""
    rules: str


def benchmarks(study: Study) -> dict[str, str]:
    """Each benchmark's code and name, the usual one first."""
    codes = []
    if {"bars", "index"} <= study.inputs.keys():
        codes = study.inputs["index"].select(pl.col("index_code").unique().sort()).collect()["index_code"]
    ordered = sorted(codes, key=lambda code: code not in _USUAL_INDICES)
    names = {code: f"{_INDEX_NAMES[code]} ({code})" if code in _INDEX_NAMES else code for code in ordered}
    return names | {EQUAL_WEIGHT: "all stocks, equally weighted"}


def price_paths(study: Study, codes: Sequence[str], day: date, first: date, last: date) -> pl.DataFrame:
    """date, code, price: the adjusted close, 1 on `day`. Without bars, the compounded labels."""
    if "bars" not in study.inputs:
        return _compounded(study, codes, day, first, last)
    market = Market(_inputs(study, codes, first - _HISTORY, last), first, last)
    return _paths(market, day)


def hold(study: Study, codes: Sequence[str], day: date, periods: int, benchmark: str) -> Holding:
    """Buy `codes` in equal weights after `day`, and keep them for `periods` trading days or panel dates."""
    traded = "bars" in study.inputs
    dates = _calendar(study) if traded else _label_dates(study)
    following = [one for one in dates if one > day][:periods]
    if not following:
        raise SettingsError(f"No return after {day} is known yet. Choose an earlier date.")
    last = following[-1]
    if traded:
        inputs = _inputs(study, codes, day - _HISTORY, last)
        paths = _paths(Market(inputs, day - _HISTORY, last), day).filter(pl.col("date") >= day)
        values, obstacles = _traded(inputs, codes, day, periods)
        rules = (
            f"{CAPITAL:,} in cash buys equal weights on the next trading day, with costs, lots, price limits "
            "and suspensions. Dividends are reinvested; a price index leaves them out."
        )
    else:
        paths = _compounded(study, codes, day, day, last)
        values, obstacles = _mean(paths, "portfolio"), paths.select("code").clear()
        rules = "Equal weights earn the supplied returns, with no costs. A missing return counts as 0."
    stocks = paths.group_by("code").agg((pl.col("price").last() - 1).alias("return"))
    curves = pl.DataFrame({"date": [day, *following]})
    for curve in (values, _benchmark(study, benchmark, day, last)):
        curves = curves.join_asof(curve.sort("date"), on="date")
    curves = curves.with_columns(pl.col("portfolio").fill_null(1.0))
    return Holding(
        curves, stocks.join(obstacles, "code", "left").sort("return", "code", descending=True), rules
    )


def _traded(
    inputs: dict[str, pl.LazyFrame], codes: Sequence[str], day: date, periods: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    strategy = Strategy("top", top=len(codes), rebalance_days=periods, capital=CAPITAL, styles=())
    tables = backtest(pl.DataFrame({"date": day, "code": codes, "score": 1.0}), inputs, strategy).tables
    obstacles = tables["orders"].drop_nulls("obstacle").group_by("code").agg(pl.col("obstacle").first())
    return tables["returns"].select("date", portfolio="net_value"), obstacles


def _benchmark(study: Study, code: str, day: date, last: date) -> pl.DataFrame:
    if code == EQUAL_WEIGHT:
        codes = study.table("features", [day]).select("code").collect()["code"].to_list()
        return _mean(price_paths(study, codes, day, day - timedelta(14), last), "benchmark")
    closes = study.inputs["index"].filter(pl.col("close") > 0, index_code=code).sort("date").collect()
    start = closes.filter(pl.col("date") <= day)["close"].last()
    if start is None or closes["date"][-1] < last:
        raise SettingsError(f"The closes of {code} don't cover {day} to {last}. Choose another benchmark.")
    return closes.select("date", benchmark=pl.col("close") / start)


def _mean(paths: pl.DataFrame, name: str) -> pl.DataFrame:
    return paths.group_by("date").agg(pl.col("price").mean().alias(name))


@lru_cache(maxsize=8)
def _calendar(study: Study) -> list[date]:
    return list(trading_days(study.inputs).tolist())


def _label_dates(study: Study) -> list[date]:
    ends = [record.label_end for record in study.manifest.dates.values() if record.label_end]
    return sorted({*study.manifest.dates, *ends})


def _inputs(study: Study, codes: Sequence[str], first: date, last: date) -> dict[str, pl.LazyFrame]:
    """The chosen stocks' rows alone, read once, with the whole market's calendar."""
    own = pl.col("code").is_in(list(codes))
    tables = {"bars": study.inputs["bars"].filter(own, pl.col("date").is_between(first, last))}
    if "stocks" in study.inputs:
        tables["stocks"] = study.inputs["stocks"].filter(own)
    calendar = {"calendar": pl.LazyFrame({"date": _calendar(study)})}
    return {name: rows.collect().lazy() for name, rows in tables.items()} | calendar


def _paths(market: Market, day: date) -> pl.DataFrame:
    if not market.price.size:
        return pl.DataFrame(schema={"date": pl.Date, "code": pl.String, "price": pl.Float64})
    prices = market.price / market.price[max(int(market.rows_of(np.array([day], "datetime64[D]"))[0]), 0)]
    rows, columns = np.nonzero(np.isfinite(prices))
    cells = {"date": market.dates[rows], "code": market.codes.gather(columns), "price": prices[rows, columns]}
    return pl.DataFrame(cells)


def _compounded(study: Study, codes: Sequence[str], day: date, first: date, last: date) -> pl.DataFrame:
    """A `forward_return` is earned by the panel's next date."""
    exposures = study.inputs["exposures"].filter(pl.col("date").is_between(min(first, day), last))
    grid = exposures.select(pl.col("date").unique()).join(pl.LazyFrame({"code": codes}), how="cross")
    growth = (1 + pl.col("forward_return").fill_null(0)).cum_prod().shift(fill_value=1).over("code")
    return (
        grid.join(exposures.select("date", "code", "forward_return"), ["date", "code"], "left")
        .sort("date", "code")
        .select("date", "code", price=growth)
        .with_columns(pl.col("price") / pl.col("price").filter(pl.col("date") == day).first().over("code"))
        .collect()
    )
