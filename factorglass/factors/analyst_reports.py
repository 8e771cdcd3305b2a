"""Broker reports as events: one row for each value that a broker gave for a stock on a day.

Days are counted from 1970, and `stock` is the market's column.
"""

import numpy as np
import polars as pl

from factorglass.arrays import Floats, Ints
from factorglass.factors.analyst_text import rating_score, title_score
from factorglass.factors.definition import FactorData, shared
from factorglass.market.market import Market
from factorglass.market.tables import INPUT_TABLES

REVISION_DAYS = 180
LOOKBACK_DAYS = 500
"""No factor reads a report that is older than this."""
# The margin keeps a move of exactly 1%, such as 1.00 to 1.01, from being decided by float error.
_SMALLEST_MOVE = 0.01 + 1e-9
_SERIES = ("stock", "year", "broker")


def wanted_days(data: FactorData) -> Ints:
    return data.market.dates[data.rows].astype(np.int64)


@shared
def recent_reports(data: FactorData) -> pl.DataFrame:
    """The rows that can matter to the wanted days, with every column of `reports`, plus stock and day."""
    days, day = wanted_days(data), pl.col("date").cast(pl.Int64)
    rows = data.market.inputs["reports"].filter(day.is_between(days[0] - LOOKBACK_DAYS, days[-1])).collect()
    rows = pl.concat([pl.DataFrame(schema=INPUT_TABLES["reports"].columns), rows], how="diagonal_relaxed")
    return rows.with_columns(day=day, stock=data.market.columns_of(rows["code"])).filter(pl.col("stock") >= 0)


def _split_factor(market: Market) -> Floats:
    """Shares per original share, from the adjustment factor.

    A cash dividend must not look like a revision of EPS, so each step is cut down to whole tenths: bonus
    shares come as so many for ten. The 0.5% allows for reference prices being rounded to the fen.
    """
    step = market.adjustment
    splits = np.where(step < 0.99, step, np.maximum(np.floor(step * 10.05) / 10, 1))
    return np.cumprod(splits, axis=0, dtype=np.float64)


def _value(market: Market, reports: pl.DataFrame, item: str) -> pl.Expr:
    def on_report_day(values: Floats) -> pl.Expr:
        rows = market.rows_of(reports["date"].to_numpy())
        return pl.lit(pl.Series(np.where(rows >= 0, values[rows, reports["stock"].to_numpy()], np.nan)))

    eps, target = pl.col("forecast_eps"), pl.col("target_price")
    formulas = {
        "report": lambda: pl.lit(1.0),
        "rating": lambda: rating_score(pl.col("rating")),
        "title": lambda: title_score(pl.col("title")),
        "target": lambda: pl.when(target > 0).then(target * on_report_day(market.adj_factor)),
        "revenue": lambda: pl.col("forecast_revenue"),
        "eps": lambda: eps * on_report_day(_split_factor(market)),
        "profit": lambda: pl.coalesce(
            pl.col("forecast_net_profit").fill_nan(None), eps * on_report_day(market.carried("total_shares"))
        ),
    }
    return formulas[item]().fill_nan(None)


def is_forecast(item: str) -> bool:
    return item in ("profit", "eps", "revenue", "earnings")


@shared
def events(data: FactorData, item: str) -> pl.DataFrame:
    """Stock, year, broker, day, value, move and `replaced`, the day of the broker's next value.

    `item` is `report`, `rating`, `title`, `target`, or a forecast: `profit`, `eps` or `revenue`. `year` is a
    forecast's fiscal year, and otherwise 0. `move` is +1 or -1 for a revision, 0 for a repeated value, and
    null if the broker gave none in the 180 days before. Values that disagree within one report meet in the
    middle. The item `earnings` is for moves alone: a report's move in profit, or failing that in EPS.
    """
    if item == "earnings":
        both = pl.concat([events(data, "profit"), events(data, "eps")]).drop_nulls("move")
        return both.unique([*_SERIES, "day"], keep="first", maintain_order=True)
    reports, value, day = recent_reports(data), pl.col("value"), pl.col("day")
    year = pl.col("fiscal_year") if is_forecast(item) else pl.lit(0, pl.Int64)
    same_series = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in _SERIES)
    earlier = pl.when(same_series & (day.diff() <= REVISION_DAYS)).then(value.shift())
    change = value - earlier
    moved = change.abs() >= 1 if item == "rating" else change.abs() > _SMALLEST_MOVE * earlier.abs()
    return (
        reports.with_columns(year=year, value=_value(data.market, reports, item))
        .filter(value.is_not_null(), pl.col("year").is_between(0, 9999))
        .group_by(*_SERIES, "day")
        .agg((value.min() + value.max()) / 2)
        .sort(*_SERIES, "day")
        .with_columns(move=change.sign() * moved, replaced=pl.when(same_series).then(day).shift(-1))
    )
