"""The return that follows each date, from bars or from a supplied `forward_return`."""

from collections.abc import Mapping
from datetime import date

import numpy as np
import polars as pl

from factorglass.arrays import Flags, Floats, Ints
from factorglass.market.limits import limit_ratio, locked
from factorglass.market.market import Market, carry_forward
from factorglass.market.tables import Inputs
from factorglass.samples.exposures import market_for, rows_on
from factorglass.samples.settings import Label, Prices

PRICE_COLUMNS: dict[Prices, tuple[str, ...]] = {
    "open_to_close": ("bars.open",),
    "close": (),
    "vwap": ("bars.amount", "bars.volume"),
}


def _rows(values: Floats, rows: Ints) -> Floats:
    """Those rows of `values`; NaN for the ones past the end."""
    return np.where((rows < len(values))[:, None], values[np.minimum(rows, len(values) - 1)], np.nan)


def forward_returns(market: Market, rows: Ints, horizon: int | Ints, prices: Prices = "close") -> Floats:
    """Each stock's return, as a fraction, over the `horizon` exchange days after each of `rows`.

    NaN where the period runs past the market's end, or the stock doesn't trade on its first day. A stock
    that doesn't trade on the last day is valued at its last trade: leaving it out would hide the losses of
    those that were halted or delisted.
    """
    first, last = rows + 1, rows + horizon
    if prices == "vwap":
        vwap = market.vwap * market.adj_factor
        return _rows(np.where(market.traded, vwap, market.price), last + 1) / _rows(vwap, first) - 1
    if prices == "open_to_close":
        return _rows(market.price, last) / _rows(market.bar("open") * market.adj_factor, first) - 1
    entered = ~np.isnan(_rows(market.bar("close"), first))
    return np.where(entered, _rows(market.price, last) / market.price[rows] - 1, np.nan)


def holding_returns(market: Market, rows: Ints, next_rows: Ints) -> Floats:
    """What a holding earns between the trades that follow two dates: at VWAP, or without one at the close."""
    fill = market.vwap if market.has(*PRICE_COLUMNS["vwap"]) else market.bar("close")
    value = carry_forward(np.where(market.traded, fill * market.adj_factor, market.price))
    return _rows(value, next_rows + 1) / _rows(value, rows + 1) - 1


def tradable_next_day(market: Market, rows: Ints) -> Flags:
    """Whether each stock trades on the day after each of `rows`, and not only at a price limit."""
    at_lower, at_upper = locked(market)
    return _rows((market.traded & ~at_lower & ~at_upper).astype(float), rows + 1) == 1


def _mean_daily_returns(market: Market, rows: Ints, horizons: Ints, prices: Prices) -> Floats:
    limit = np.nan_to_num(limit_ratio(market), nan=np.inf)
    daily = np.clip(market.returns, -limit, limit)
    # An open-to-close move can legally be twice the limit, so it is not clipped.
    opening = market.bar("close") / market.bar("open") - 1 if prices == "open_to_close" else daily
    later = [
        np.nansum(daily[row + 2 : row + days + 1], axis=0) for row, days in zip(rows, horizons, strict=True)
    ]
    return (opening[rows + 1] + np.array(later)) / horizons[:, None]


def labels_from_bars(market: Market, rows: Ints, horizons: Ints, settings: Label) -> Floats:
    """The labels of `rows` as (rows, stocks), NaN for a stock that gives none."""
    if not settings.daily_percent:
        labels = forward_returns(market, rows, horizons, settings.prices)
    elif settings.prices == "vwap":
        labels = 100 * forward_returns(market, rows, horizons, "vwap") / horizons[:, None]
    else:
        labels = 100 * _mean_daily_returns(market, rows, horizons, settings.prices)
    return np.where(tradable_next_day(market, rows), labels, np.nan) if settings.tradable_only else labels


def supplied_labels(exposures: pl.LazyFrame, ends: Mapping[date, date]) -> pl.DataFrame:
    """date, code, label: `forward_return` compounded over the panel's dates from each date up to its end.

    A stock that lacks one of those returns has no label.
    """
    span = pl.col("date").is_between(min(ends), max(ends.values()), closed="left")
    returns = exposures.filter(span).select("date", "code", "forward_return").sort("date", "code").collect()
    parts = []
    for day, end in ends.items():
        steps = returns.filter(pl.col("date").is_between(day, end, closed="left"))
        count, step = steps["date"].n_unique(), pl.col("forward_return")
        label = step.first() if count == 1 else (step + 1).product() - 1
        whole = steps.drop_nulls().group_by("code").agg(label.alias("label"), pl.len()).filter(len=count)
        parts.append(whole.select(pl.lit(day).alias("date"), "code", "label"))
    return pl.concat(parts)


def label_table(
    inputs: Inputs, ends: Mapping[date, date], settings: Label, *, supplied: bool
) -> pl.DataFrame:
    """date, code, label, label_end for the ascending dates in `ends`, each mapped to the end of its label."""
    if supplied:
        labels = supplied_labels(inputs["exposures"].lazy(), ends)
    else:
        # A few days' history tell a new listing, which has no price limit, from an old one.
        market = market_for(inputs, [min(ends), max(ends.values())], history=30)
        rows = rows_on(market, list(ends))
        horizons = rows_on(market, list(ends.values())) - rows - (settings.prices == "vwap")
        values = labels_from_bars(market, rows, horizons, settings)
        day, column = np.nonzero(np.isfinite(values) & market.traded[rows])
        days, codes = pl.Series(list(ends)).gather(day), market.codes.gather(column)
        labels = pl.DataFrame({"date": days, "code": codes, "label": values[day, column]})
    return labels.with_columns(label_end=pl.col("date").replace_strict(ends, return_dtype=pl.Date)).sort(
        "date", "code"
    )
