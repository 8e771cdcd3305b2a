"""The account and its benchmark day by day, as the table `returns`."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.market.market import Market
from factorglass.portfolio.results import conform
from factorglass.portfolio.simulator import Day
from factorglass.portfolio.strategy import Strategy


def daily_totals(
    days: Sequence[Day], replica: Floats, published: Floats, market: Market, strategy: Strategy
) -> pl.DataFrame:
    """`replica` has a return for each of `days`, `published` one for each of the market's days, or NaN."""
    if not days:
        return pl.DataFrame()
    rows = [day.row for day in days]
    index = published[rows]
    stand_in = "cash" if strategy.on_paper else "equal weight"
    stand_in = f"{strategy.index_code} members" if strategy.index_code else stand_in
    return pl.DataFrame([_totals(day, market) for day in days]).with_columns(
        date=market.dates[rows],
        benchmark=np.where(np.isnan(index), stand_in, strategy.index_code or ""),
        benchmark_return=np.where(np.isnan(index), replica, index),
        replica_return=replica,
    )


def returns_table(totals: Sequence[pl.DataFrame], strategy: Strategy) -> pl.DataFrame:
    """From the `daily_totals` of consecutive stretches."""
    table = pl.concat(totals, how="diagonal_relaxed")
    if table.is_empty():
        return conform("returns", table)
    opening = pl.col("value").shift(fill_value=strategy.capital)
    table = table.with_columns(
        (pl.col("value") / opening - 1).alias("return"),
        net_value=pl.col("value") / strategy.capital,
        benchmark_value=(1 + pl.col("benchmark_return")).cum_prod(),
        turnover=(pl.col("bought") + pl.col("sold")) / 2 / opening,
        costs=(pl.col("commission") + pl.col("stamp_duty")) / opening,
    )
    excess_value = pl.col("net_value") / pl.col("benchmark_value")
    table = table.with_columns(
        excess_return=pl.col("return") - pl.col("benchmark_return"),
        excess_value=excess_value,
        drawdown=_drawdown(pl.col("net_value")),
        excess_drawdown=_drawdown(excess_value),
    )
    return conform("returns", table)


def _drawdown(value: pl.Expr) -> pl.Expr:
    return 1 - value / value.cum_max().clip(lower_bound=1)


def _totals(day: Day, market: Market) -> dict[str, float]:
    traded, held = day.trades.filled * day.trades.price, day.shares * day.prices
    return {
        "value": day.value,
        "cash": day.cash,
        "holdings": held.sum(),
        "suspended": held[~market.traded[day.row, day.stocks]].sum(),
        "bought": traded[traded > 0].sum(),
        "sold": np.abs(traded[traded < 0]).sum(),
        "commission": day.trades.commission.sum(),
        "stamp_duty": day.trades.stamp_duty.sum(),
        "cash_in_lieu": day.cash_in_lieu,
        "written_off": day.written_off,
    }
