"""A study's published tables, joined with the market into the frames that evaluation reads."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby

import numpy as np
import polars as pl

from factorglass.factors.catalogue import choose_factors
from factorglass.factors.compute import compute_factors
from factorglass.factors.definition import Factor
from factorglass.labels import holding_returns, supplied_labels, tradable_next_day
from factorglass.market.calendar import trading_days
from factorglass.market.tables import Inputs, available_columns
from factorglass.samples.exposures import market_for, rows_on
from factorglass.store.reader import Published

_KEY = ["date", "code"]
_DATES_AT_ONCE = 128


def style_factors(inputs: Inputs) -> dict[str, Factor]:
    """The 20-day return, volatility and turnover, where the inputs allow, under names that no signal has."""
    factors, _ = choose_factors(["ht.return_1m", "ht.std_1m", "ht.turn_1m"], available_columns(inputs))
    return {f"(style {factor.name})": factor for factor in factors}


def study_frames(
    study: Published,
    inputs: Inputs,
    following: Mapping[date, date],
    models: Sequence[str],
    factors: Sequence[str],
    *,
    supplied_label: bool,
    label_unit: float,
) -> Iterator[pl.DataFrame]:
    """The scored dates, a few months at a time. `following` maps each date to the study's next one."""
    scored = sorted(day for day, record in study.manifest.dates.items() if record.forecast)
    for _, group in groupby(enumerate(scored), lambda pair: (pair[1].year, pair[0] // _DATES_AT_ONCE)):
        dates = [day for _, day in group]
        frame = _signals(study, dates, models, factors, label_unit)
        ends = {day: following[day] for day in dates if day in following}
        if "bars" in inputs:
            frame = _with_market(frame, inputs, dates, ends)
        if supplied_label:
            held = (
                supplied_labels(inputs["exposures"].lazy(), ends)
                if ends
                else frame.select(*_KEY, "label").clear()
            )
            frame = frame.drop("holding_return", "tradable", strict=False)
            frame = frame.join(held.rename({"label": "holding_return"}), _KEY, "left", maintain_order="left")
        yield frame


def _signals(
    study: Published, dates: list[date], models: Sequence[str], factors: Sequence[str], label_unit: float
) -> pl.DataFrame:
    context = study.table("features", dates).select(*_KEY, "level1", "log_size").collect()
    # Each model's scores are stored in the order of the date's features.
    scores = (
        study.table("scores", dates).select("model", "score").collect().partition_by("model", as_dict=True)
    )
    frame = context.hstack([scores[model,]["score"].alias(model) for model in models]).lazy()
    if factors:
        frame = frame.join(
            study.table("exposures", dates).select(*_KEY, *factors), _KEY, "left", maintain_order="left"
        )
    if not study.has("labels"):
        return frame.with_columns(label=pl.lit(None, pl.Float64)).collect()
    labels = study.table("labels", dates).select(*_KEY, pl.col("label") * label_unit)
    return frame.join(labels, _KEY, "left", maintain_order="left").collect()


def _with_market(
    frame: pl.DataFrame, inputs: Inputs, dates: list[date], ends: Mapping[date, date]
) -> pl.DataFrame:
    styles, calendar = style_factors(inputs), trading_days(inputs)
    last_trade = int(np.searchsorted(calendar, np.datetime64(ends.get(dates[-1], dates[-1])), "right"))
    market = market_for(inputs, [dates[0], calendar[min(last_trade, len(calendar) - 1)].item()], history=30)
    rows = rows_on(market, dates)
    covered = np.unique(rows[rows >= 0])
    if not len(covered):
        return frame.with_columns(pl.lit(None, pl.Float64).alias(name) for name in styles)
    next_rows = np.where([day in ends for day in dates], rows_on(market, [ends.get(d, d) for d in dates]), -1)
    day = np.searchsorted(np.array(dates, "datetime64[D]"), frame["date"].to_numpy())
    column = market.columns_of(frame["code"])
    present = (rows[day] >= 0) & (column >= 0)
    held = holding_returns(market, rows, np.where(next_rows < 0, len(market.dates), next_rows))
    columns = [
        pl.Series("holding_return", np.where(present, held[day, column], np.nan)),
        pl.Series("tradable", present & tradable_next_day(market, rows)[day, column]),
    ]
    place = np.searchsorted(covered, rows)[day]
    for name, values in zip(
        styles, compute_factors(list(styles.values()), market, covered).values(), strict=True
    ):
        columns.append(pl.Series(name, np.where(present, values[place, column], np.nan)))
    return frame.hstack(columns)
