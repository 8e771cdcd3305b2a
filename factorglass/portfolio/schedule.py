"""When a portfolio is rebalanced, and on which scores."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from factorglass.arrays import Days, Floats, Ints
from factorglass.errors import InputError
from factorglass.market.calendar import distinct_days
from factorglass.market.market import Market
from factorglass.portfolio.strategy import Strategy


@dataclass(frozen=True)
class Schedule:
    dates: Days
    """The scored date of each rebalance, as given."""
    rows: Ints
    """The last trading day on or before each of `dates`. Orders go out on the day after it."""
    scores: Floats
    """Shape (rebalances, stocks); NaN without a score."""
    last_row: int


def usable_scores(scores: pl.DataFrame) -> pl.DataFrame:
    """The rows (date, code, score) with a finite score."""
    if absent := [name for name in ("date", "code", "score") if name not in scores.columns]:
        raise InputError(f"The scores have no `{absent[0]}` column.")
    if scores["date"].dtype != pl.Date or not scores["score"].dtype.is_numeric():
        raise InputError("In the scores, `date` must hold dates and `score` numbers.")
    rows = scores.select("date", pl.col("code").cast(pl.String), pl.col("score").cast(pl.Float64))
    rows = rows.drop_nulls().filter(pl.col("score").is_finite())
    if rows.is_empty():
        raise InputError("There are no scores to build a portfolio from.")
    return rows


def panel(rows: pl.DataFrame, column: str, days: Days, market: Market) -> Floats:
    """A column of `rows` (date, code, ...) with shape (days, stocks); every row's date is one of `days`."""
    columns = market.columns_of(rows["code"])
    known = columns >= 0
    cells = np.searchsorted(days, rows["date"].to_numpy()[known]) * len(market.codes) + columns[known]
    values = np.full((len(days), len(market.codes)), np.nan)
    repeats = np.bincount(cells)
    if repeats.max(initial=0) > 1:
        day, stock = divmod(int(repeats.argmax()), len(market.codes))
        raise InputError(f"{market.codes[stock]} has more than one `{column}` on {days[day]}.")
    values.flat[cells] = rows[column].cast(pl.Float64).to_numpy()[known]
    return values


def make_schedule(scores: pl.DataFrame, market: Market, strategy: Strategy) -> Schedule:
    """Of several scored dates before one open, the latest counts. Dates outside the bars are left out."""
    days = distinct_days(scores)
    values, rows = panel(scores, "score", days, market), market.rows_of(days)
    inside = rows >= 0
    if inside.any():
        inside &= days < np.busday_offset(market.dates[-1], 1, roll="backward")
    kept = np.flatnonzero(inside)
    kept = kept[np.diff(rows[kept], append=np.inf) > 0]
    days, values, rows = days[kept], values[kept], rows[kept]
    if np.isnan(values).all():
        raise InputError("No score matches a bar. Check that their codes and their dates agree.")
    chosen = [0]
    for position, row in enumerate(rows):
        if row - rows[chosen[-1]] >= strategy.rebalance_days:
            chosen.append(position)
    firsts = np.searchsorted(rows, rows - strategy.average_days, side="right")
    averaged = np.stack([_mean(values[firsts[position] : position + 1]) for position in chosen])
    usual_gap = int(np.median(np.diff(rows))) if len(rows) > 1 else 1
    last_row = min(int(rows[-1]) + max(strategy.rebalance_days, usual_gap), len(market.dates) - 1)
    return Schedule(days[chosen], rows[chosen], averaged, last_row)


def _mean(window: Floats) -> Floats:
    """Each stock's mean over the dates on which it has a score; NaN if it has none on the last."""
    if len(window) == 1:
        return window[0]
    counts = np.where(np.isnan(window[-1]), np.nan, np.isfinite(window).sum(axis=0))
    return np.nansum(window, axis=0) / counts
