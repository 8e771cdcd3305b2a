"""When a portfolio is rebalanced, and on which scores."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import polars as pl

from factorglass.arrays import Days, Floats, Ints
from factorglass.errors import InputError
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


def usable_scores(scores: pl.DataFrame | pl.LazyFrame) -> pl.LazyFrame:
    """The rows (date, code, score) with a finite score."""
    schema = scores.collect_schema()
    if absent := [name for name in ("date", "code", "score") if name not in schema]:
        raise InputError(f"The scores have no `{absent[0]}` column.")
    if schema["date"] != pl.Date or not schema["score"].is_numeric():
        raise InputError("In the scores, `date` must hold dates and `score` numbers.")
    rows = scores.lazy().select("date", pl.col("code").cast(pl.String), pl.col("score").cast(pl.Float64))
    return rows.drop_nulls().filter(pl.col("score").is_finite())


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


@dataclass(frozen=True)
class Stretch:
    """One calendar year's rebalances, and the trading until the next year's first."""

    scored: Days
    """The scored dates whose scores those rebalances use, as given."""
    closes: Days
    """The last trading day on or before each of them."""
    averaged: list[slice]
    """For each rebalance, the scored dates that it averages. The last is its own."""
    end: np.datetime64

    def schedule(self, scores: pl.LazyFrame, market: Market) -> Schedule:
        rows = scores.filter(pl.col("date").is_in(self.scored.tolist())).collect()
        values, own = panel(rows, "score", self.scored, market), [span.stop - 1 for span in self.averaged]
        averaged = np.stack([_mean(values[span]) for span in self.averaged])
        last_row = int(market.rows_of(np.array([self.end]))[0])
        return Schedule(self.scored[own], market.rows_of(self.closes[own]), averaged, last_row)


def stretches(days: Days, calendar: Days, strategy: Strategy) -> Iterator[Stretch]:
    """Of several scored `days` before one open, the latest counts. Any off the calendar are left out."""
    rows = np.searchsorted(calendar, days, side="right") - 1
    inside = rows >= 0
    if inside.any():
        inside &= days < np.busday_offset(calendar[-1], 1, roll="backward")
    kept = np.flatnonzero(inside)
    kept = kept[np.diff(rows[kept], append=np.inf) > 0]
    if not len(kept):
        return
    days, rows, chosen = days[kept], rows[kept], [0]
    for position, row in enumerate(rows):
        if row - rows[chosen[-1]] >= strategy.rebalance_days:
            chosen.append(position)
    firsts = np.searchsorted(rows, rows - strategy.average_days, side="right")
    usual_gap = int(np.median(np.diff(rows))) if len(rows) > 1 else 1
    last_row = min(int(rows[-1]) + max(strategy.rebalance_days, usual_gap), len(calendar) - 1)
    years = [list(own) for _, own in groupby(chosen, lambda position: days[position].astype("datetime64[Y]"))]
    for own, end in zip(years, [*(rows[later[0]] for later in years[1:]), last_row], strict=True):
        used = slice(firsts[own[0]], own[-1] + 1)
        averaged = [slice(firsts[position] - used.start, position + 1 - used.start) for position in own]
        yield Stretch(days[used], calendar[rows[used]], averaged, calendar[end])


def _mean(window: Floats) -> Floats:
    """Each stock's mean over the dates on which it has a score; NaN if it has none on the last."""
    if len(window) == 1:
        return window[0]
    counts = np.where(np.isnan(window[-1]), np.nan, np.isfinite(window).sum(axis=0))
    return np.nansum(window, axis=0) / counts
