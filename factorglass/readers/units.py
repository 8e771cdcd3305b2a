"""Check a file's units against each other."""

import math
from collections.abc import Collection, Mapping

import polars as pl

from factorglass.readers.log import Log

SERIES = "__series__"
"""Rows of one stock with the same value here share their units and their basis of adjustment."""
STOCK = (SERIES, "code")

# The power of ten in amount / volume / price, as the file has them, and the units that it shows.
_UNITS_BY_POWER = {
    0: (1, 1),
    2: (100, 1),
    -1: (100, 1e3),
    -2: (100, 1e4),
    -3: (1, 1e3),
    -4: (1, 1e4),
    -6: (1, 1e6),
    -8: (1, 1e8),
}
_LOTS = 2
_RECENT_DAYS = 20

close, volume, amount = pl.col("close"), pl.col("volume"), pl.col("amount")
vwap = pl.when((volume > 0) & (amount > 0)).then(amount / volume)
# Amounts and volumes are rounded, often to whole lots.
slack = 0.003 + 50 / volume.clip(lower_bound=250)


def is_off_tick(price: pl.Expr) -> pl.Expr:
    """True for a price with more than three decimals, which no exchange quotes."""
    return (price - price.round(3)).abs() > 1e-6 * price


def strays(columns: Collection[str], mean_price: pl.Expr = vwap) -> pl.Expr:
    """True where the day's mean price lies outside its range, and null on days without trades."""
    low, high = (
        (pl.col("low"), pl.col("high")) if {"low", "high"} <= set(columns) else (close * 0.8, close * 1.25)
    )
    return (mean_price * (1 + slack) < low - 0.005) | (mean_price * (1 - slack) > high + 0.005)


def with_fitting_units(bars: pl.DataFrame, declared: Mapping[str, float], log: Log) -> pl.DataFrame:
    """`bars` with volume and amount rescaled where other units make the mean price fit the day's range.

    Only the latest days vote, since forward-adjusted prices are the traded ones there. One stock's backward
    factor can be 10 or 100 by chance, so prices must be on ticks, and a stock follows the majority unless its
    own days show lots.
    """
    power = (vwap / close).log10().round()
    recent = pl.col("date").rank("ordinal", descending=True).over(STOCK) <= _RECENT_DAYS
    fits = ~strays(bars.columns, vwap / 10**power) & (~is_off_tick(close) | (power != -1))
    votes = (
        bars.lazy()
        .filter(vwap.is_not_null())
        .filter(recent)
        .group_by(STOCK)
        .agg(power=pl.when(fits.mean() >= 0.8).then(power.median()))
        .collect()
    )
    as_filed = round(math.log10(declared["volume"] / declared["amount"]))
    usual = votes["power"].fill_null(0).mode().to_list()
    found = pl.when(pl.col("power") == _LOTS).then(_LOTS).otherwise(usual[0] if len(usual) == 1 else 0)
    votes = votes.select(*STOCK, power=found.cast(pl.Int32))
    for shift in votes["power"].unique().sort():
        if shift and shift + as_filed in _UNITS_BY_POWER:
            shares, yuan = _UNITS_BY_POWER[shift + as_filed]
            wrong = pl.struct(STOCK).is_in(
                votes.filter(power=shift).select(pl.struct(STOCK)).to_series().implode()
            )
            log.tally(
                f"Read volume in units of {shares:,.0f} shares and amount in units of {yuan:,.0f} yuan, "
                "which makes amount over volume fit the day's range",
                bars.filter(wrong),
            )
            bars = bars.with_columns(
                pl.when(wrong).then(volume * (shares / declared["volume"])).otherwise(volume),
                pl.when(wrong).then(amount * (yuan / declared["amount"])).otherwise(amount),
            )
    return bars


def with_checked_return(bars: pl.DataFrame, trusted: bool, log: Log) -> pl.DataFrame:
    """`bars` with `return` as a fraction, whichever way the file has it; without it if it fits no price."""
    sample = bars.filter(pl.col("code").is_in(bars["code"].unique().sort().head(50).implode()))
    move = close / close.shift().over(STOCK, order_by="date") - 1
    ratio = sample.select((pl.col("return") / move).filter(move.abs() > 1e-3).median()).item()
    if ratio is None:
        return bars if trusted else bars.drop("return")
    for scale in (1, 100, 0.01):
        if 0.8 < ratio * scale < 1.25:
            return bars.with_columns(pl.col("return") * scale)
    log.note("Ignored a column of daily changes that doesn't match the closes.")
    return bars.drop("return")
