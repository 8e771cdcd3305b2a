"""A study's published tables, joined with the market into the frames that evaluation reads."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby

import numpy as np
import polars as pl
from numpy.typing import NDArray

from factorglass.arrays import Ints
from factorglass.factors.catalogue import choose_factors
from factorglass.factors.compute import compute_factors
from factorglass.factors.definition import Factor
from factorglass.labels import holding_returns, supplied_labels, tradable_next_day
from factorglass.market.calendar import trading_days
from factorglass.market.tables import Inputs, available_columns
from factorglass.samples.exposures import market_for, rows_on
from factorglass.store.reader import Published

_KEY = ["date", "code"]
# Signals times dates in one frame: a year of a few models, or three weeks of 200 factors.
_COLUMN_DATES = 3000


def style_factors(inputs: Inputs) -> dict[str, Factor]:
    """The 20-day return, volatility and turnover, where the inputs allow, under names that no signal has."""
    factors, _ = choose_factors(["ht.return_1m", "ht.std_1m", "ht.turn_1m"], available_columns(inputs))
    return {f"(style {factor.name})": factor for factor in factors}


def study_frames(
    study: Published,
    inputs: Inputs,
    scored: Sequence[date],
    following: Mapping[date, date],
    models: Sequence[str],
    factors: Sequence[str],
    *,
    supplied_label: bool,
    label_unit: float,
) -> Iterator[pl.DataFrame]:
    """The `scored` dates, at most a year at a time. `following` maps each date to the study's next one."""
    for _, group in groupby(scored, lambda day: day.year):
        year = list(group)
        ends = {day: following[day] for day in year if day in following}
        market = _MarketColumns(inputs, year, ends) if "bars" in inputs else None
        step = max(_COLUMN_DATES // (len(models) + len(factors)), 1)
        for start in range(0, len(year), step):
            dates = year[start : start + step]
            frame = _signals(study, dates, models, factors, label_unit)
            if market:
                frame = frame.hstack(market.beside(frame))
            if supplied_label:
                frame = _with_supplied_returns(
                    frame, inputs, {day: ends[day] for day in dates if day in ends}
                )
            yield frame


def _signals(
    study: Published, dates: list[date], models: Sequence[str], factors: Sequence[str], label_unit: float
) -> pl.DataFrame:
    frame = study.table("features", dates).select(*_KEY, "level1", "log_size").collect()
    frame = frame.hstack(_scores(study, dates, models, frame["date"].rle().struct.field("len").to_numpy()))
    if factors:
        frame = _joined(frame, study.table("exposures", dates).select(*_KEY, *factors).collect())
    if not any(file.date in dates for file in study.manifest.tables.get("labels", ())):
        return frame.with_columns(label=pl.lit(None, pl.Float64))
    return _joined(frame, study.table("labels", dates).select(*_KEY, pl.col("label") * label_unit).collect())


def _scores(study: Published, dates: list[date], models: Sequence[str], stocks: Ints) -> list[pl.Series]:
    """A date's file has one model after another, each in the order of that date's `stocks` features."""
    stored = study.table("scores", dates).select("model", "score").collect()
    sizes = np.repeat(stocks.astype(np.int64), len(stored) // stocks.sum())
    starts, scores = np.cumsum(sizes) - sizes, stored["score"].to_numpy()
    parts: dict[str, list[NDArray]] = {}
    # The models' order is the recipe's, and a backfill's recipe may list the same ones in another.
    for model, start, size in zip(stored["model"].gather(starts), starts, sizes, strict=True):
        parts.setdefault(model, []).append(scores[start : start + size])
    return [pl.Series(model, np.concatenate(parts[model])) for model in models]


def _joined(frame: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """A left join on date and code within a year, by a look-up table: hashing takes four times as long."""
    codes = frame["code"].unique()
    day = pl.col("date").dt.ordinal_day().cast(pl.Int64)
    cell = day * (len(codes) + 1) + _place_in(codes).fill_null(len(codes))
    own, theirs = (rows.select(cell).to_series().to_numpy() for rows in (frame, other))
    found = np.full(367 * (len(codes) + 1), len(other), np.uint32)
    found[theirs] = np.arange(len(other))
    values = other.drop(_KEY)
    return frame.hstack(values.vstack(values.clear(1))[found[own]])


def _place_in(codes: pl.Series) -> pl.Expr:
    """Of each row's code; null if it isn't there."""
    return pl.col("code").cast(pl.Enum(codes), strict=False).to_physical().cast(pl.Int64)


def _with_supplied_returns(frame: pl.DataFrame, inputs: Inputs, ends: Mapping[date, date]) -> pl.DataFrame:
    held = supplied_labels(inputs["exposures"].lazy(), ends) if ends else frame.select(*_KEY, "label").clear()
    return _joined(
        frame.drop("holding_return", "tradable", strict=False), held.rename({"label": "holding_return"})
    )


class _MarketColumns:
    """`holding_return`, `tradable` and the styles on some dates of one year, as (dates, stocks) arrays."""

    def __init__(self, inputs: Inputs, dates: list[date], ends: Mapping[date, date]) -> None:
        self._styles, calendar = style_factors(inputs), trading_days(inputs)
        last_trade = int(np.searchsorted(calendar, np.datetime64(ends.get(dates[-1], dates[-1])), "right"))
        market = market_for(
            inputs, [dates[0], calendar[min(last_trade, len(calendar) - 1)].item()], history=30
        )
        rows = rows_on(market, dates)
        self._dates, self._codes, self._covered = np.array(dates, "datetime64[D]"), market.codes, rows >= 0
        self._arrays: dict[str, NDArray] = {}
        if len(covered := np.unique(rows[rows >= 0])):
            next_rows = rows_on(market, [ends.get(day, day) for day in dates])
            next_rows[(next_rows < 0) | [day not in ends for day in dates]] = len(market.dates)
            styles = compute_factors(list(self._styles.values()), market, covered).values()
            place = np.searchsorted(covered, rows)
            self._arrays = {
                "holding_return": holding_returns(market, rows, next_rows),
                "tradable": tradable_next_day(market, rows),
                **{name: values[place] for name, values in zip(self._styles, styles, strict=True)},
            }

    def beside(self, frame: pl.DataFrame) -> list[pl.Series]:
        """The columns for `frame`'s rows. A stock without bars has gaps, and can't be traded."""
        if not self._arrays:
            return [pl.Series(name, np.full(len(frame), np.nan)) for name in self._styles]
        day = np.searchsorted(self._dates, frame["date"].to_numpy())
        stock = frame.select(_place_in(self._codes)).to_series()
        present = self._covered[day] & stock.is_not_null().to_numpy()
        cells = day * len(self._codes) + stock.fill_null(0).to_numpy()
        return [
            pl.Series(name, np.where(present, values.take(cells), False if name == "tradable" else np.nan))
            for name, values in self._arrays.items()
        ]
