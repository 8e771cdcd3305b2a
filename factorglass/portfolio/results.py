"""A backtest's tables and its headline figures."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from factorglass.evaluation.performance import TRADING_DAYS_A_YEAR, performance
from factorglass.portfolio.strategy import Strategy


def _typed(dtype: type[pl.DataType], names: str) -> dict[str, type[pl.DataType]]:
    return dict.fromkeys(names.split(), dtype)


_KEY = {"date": pl.Date, "code": pl.String}
SCHEMAS: dict[str, dict[str, type[pl.DataType]]] = {
    "weights": _KEY | _typed(pl.Float64, "weight benchmark held score"),
    "rebalances": {"date": pl.Date}
    | _typed(pl.String, "outcome relaxed")
    | _typed(pl.Int64, "stocks")
    | _typed(pl.Float64, "expected_score gross squared_weight squared_active_weight deviation turnover")
    | _typed(pl.Float64, "max_squared_weight max_deviation max_turnover unscored_benchmark")
    | {"snapshot": pl.Date, "missing_members": pl.Int64},
    "active_exposures": {"date": pl.Date}
    | _typed(pl.String, "kind name")
    | _typed(pl.Float64, "benchmark active held_active"),
    "orders": _KEY
    | {"side": pl.String, "shares": pl.Int64, "reference_price": pl.Float64}
    | {"filled": pl.Int64, "obstacle": pl.String},
    "fills": _KEY
    | {"side": pl.String, "shares": pl.Int64}
    | _typed(pl.Float64, "price value commission stamp_duty"),
    "holdings": _KEY | {"shares": pl.Int64} | _typed(pl.Float64, "price value weight"),
    "returns": {"date": pl.Date, "benchmark": pl.String}
    | _typed(pl.Float64, "return benchmark_return excess_return replica_return")
    | _typed(pl.Float64, "net_value benchmark_value excess_value drawdown excess_drawdown turnover costs")
    | _typed(
        pl.Float64, "value cash holdings suspended bought sold commission stamp_duty cash_in_lieu written_off"
    ),
}


@dataclass(frozen=True)
class Backtest:
    strategy: Strategy
    tables: dict[str, pl.DataFrame]
    """One frame for each entry of `SCHEMAS`, sorted by date."""
    notes: tuple[str, ...] = ()
    """What was left out for want of inputs."""


def conform(name: str, frame: pl.DataFrame) -> pl.DataFrame:
    """The table's columns in order and with their types, null in place of NaN and infinity."""
    if frame.is_empty():
        return pl.DataFrame(schema=SCHEMAS[name])
    typed = frame.select(pl.col(column).cast(dtype) for column, dtype in SCHEMAS[name].items())
    numbers = pl.col(pl.Float64)
    return typed.with_columns(pl.when(numbers.is_finite()).then(numbers))


def stack(pieces: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """One frame from dictionaries of equal-length arrays with the same keys."""
    names = pieces[0] if pieces else ()
    return pl.DataFrame({name: np.concatenate([piece[name] for piece in pieces]) for name in names})


def summary(
    returns: pl.DataFrame, *, periods_per_year: float = TRADING_DAYS_A_YEAR
) -> dict[str, float | None]:
    """The figures of a `returns` table, or of a range of its dates; None where one is undefined.

    Beside those of `performance`: `annual_turnover` (one way), `annual_costs` and `mean_cash` as fractions
    of the portfolio, and `annual_excess_over_replica`, which counts dividends on both sides.
    """
    returns = returns.sort("date")
    own = returns["return"].to_numpy()
    figures = performance(own, returns["benchmark_return"].to_numpy(), periods_per_year)
    over_replica = performance(own, returns["replica_return"].to_numpy(), periods_per_year)
    means = returns.select(
        annual_turnover=pl.col("turnover").mean() * periods_per_year,
        annual_costs=pl.col("costs").mean() * periods_per_year,
        mean_cash=(pl.col("cash") / pl.col("value")).mean(),
    )
    figures |= {"annual_excess_over_replica": over_replica["annual_excess"], **means.row(0, named=True)}
    return {
        name: value if value is not None and math.isfinite(value) else None for name, value in figures.items()
    }
