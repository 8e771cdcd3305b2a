"""Recover traded prices from adjusted ones.

Volume and amount stay as traded when prices are adjusted, so amount over volume shows the traded level. A
vendor either scales prices (adjusted = factor * traded), which keeps returns, or also subtracts dividends
(adjusted = slope * traded - shift), which distorts them. Both are undone here, stock by stock.
"""

import numpy as np
import polars as pl

from factorglass.readers.log import Log
from factorglass.readers.units import STOCK, close, slack, strays, vwap

PRICES = ("open", "high", "low", "close", "pre_close", "limit_up", "limit_down")
_GROUP = "__group__"
_SCALED = (
    "Prices are adjusted. Returns are as given; traded prices were recovered from amount over volume, mostly "
    "to the tick if the file has four decimals, else too roughly (about 1%) to tell a close at a price limit"
)
_SHIFTED = (
    "Prices have dividends subtracted, which distorts returns. Traded prices and returns were estimated from "
    "amount over volume, too roughly (about 1%) to tell a close at a price limit"
)
slope, typical, mean_price = pl.col("slope"), pl.col("typical"), pl.col("mean_price")


def is_adjusted(bars: pl.DataFrame) -> pl.Expr:
    """True on every row of a stock whose mean price strays for good: a few odd days don't count."""
    odd = strays(bars.columns)
    days = odd.sort_by("date").drop_nulls()
    widespread = bool(bars.select(odd.mean() > 0.2).item())
    lasting = days.head(3).all() | days.tail(3).all() | ((days.mean() > 0.2) & (days.sum() > 2))
    # A small dividend moves the mean price out of the range only on quiet days.
    hinted = days.any() & (((close - close.round(3)).abs() > 1e-6).mean() > 0.2)
    hinted |= (days.mean() > 0.01) & (days.sum() > 2)
    if "pre_close" in bars:
        # Only traded prices drop on an ex-rights day.
        hinted &= ~(pl.col("pre_close").sort_by("date") < 0.997 * close.sort_by("date").shift()).any()
    elif "adj_factor" in bars:
        hinted = pl.lit(False)
    return ((lasting & (days.len() >= (1 if widespread else 3))) | hinted).fill_null(False).over(STOCK)


def rescaled(bars: pl.DataFrame, scale: pl.Expr) -> pl.DataFrame:
    """`bars` with every price multiplied by `scale`."""
    return bars.with_columns(pl.col(name) * scale for name in PRICES if name in bars)


def on_ticks(price: pl.Expr, within: float) -> pl.Expr:
    """`price`, rounded to a whole tick if it is within that fraction of one."""
    return pl.when((price - price.round(2)).abs() <= within * price).then(price.round(2)).otherwise(price)


def recovered(bars: pl.DataFrame, subtracted: bool, log: Log) -> pl.DataFrame:
    """Adjusted `bars` as traded prices and each day's `return`. Days without trades are dropped."""
    ranged = {"low", "high"} <= set(bars.columns)
    rows = log.keep(bars, vwap.is_not_null(), "adjusted prices of days without trades").sort(*STOCK, "date")
    rows = rows.with_columns(
        pl.struct(STOCK).rle_id().alias(_GROUP),
        typical=pl.mean_horizontal(name for name in PRICES[:4] if name in bars),
        mean_price=vwap,
        bottom=(pl.coalesce("low", close) if ranged else close) - 0.005,
        top=(pl.coalesce("high", close) if ranged else close) + 0.005,
    ).with_columns(
        least=pl.col("bottom") / (vwap * (1 + slack)), greatest=pl.col("top") / (vwap * (1 - slack))
    )
    # A true factor only rises. One that keeps falling as the price does has dividends subtracted in it.
    floor = pl.col("least").rolling_min(2).rolling_max(20, min_samples=1)
    falls = ((pl.col("greatest") < 0.995 * floor).mean() > 0.05).fill_null(False) & ranged
    shifted = rows.select((falls | (pl.col("bottom").min() <= 0) | subtracted).over(_GROUP)).to_series()
    log.tally(_SCALED, rows.filter(~shifted))
    log.tally(_SHIFTED, rows.filter(shifted))
    kinds = ((rows.filter(~shifted), _unscaled), (rows.filter(shifted), _unshifted))
    columns = [name for name in bars.columns if name not in ("return", "pre_close")]
    return pl.concat([undo(part, log).select(*columns, "return") for part, undo in kinds if part.height])


def _refuse_unrelated(rows: pl.DataFrame, log: Log) -> None:
    """Raise for a stock whose mean price doesn't follow its prices: then no adjustment explains the gap."""
    move = typical.diff() / slope / mean_price
    gap = (move - mean_price.diff() / mean_price).abs().median()
    day_range = ((pl.col("top") - pl.col("bottom")) / slope / mean_price).median()
    beyond_chance = pl.when(pl.len() > 30).then(0.005).when(pl.len() > 4).then(0.03 + day_range)
    unrelated = (gap > beyond_chance) & (gap > 0.95 * move.abs().median())
    absurd = ~mean_price.median().is_between(0.01, 1e6) | (slope.last() < 0.02) | (slope.min() <= 0)
    wrong = rows.filter((unrelated.fill_null(False) | absurd).over(_GROUP))
    if wrong.height:
        row = wrong.row(0, named=True)
        raise log.error(
            wrong,
            f"amount over volume is {row['mean_price']:.4g} for {row['code']} on {row['date']}, against a "
            f"close of {row['close']:.6g}, and neither other units nor an adjustment explain it. State the "
            "units in the header, as in volume(lots), or under `vendors` in a recipe.",
        )


def _unscaled(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    from factorglass.readers.ticks import traded_closes

    rows = rows.with_columns(slope=typical / mean_price)
    _refuse_unrelated(rows, log)
    rounding = pl.lit(0.0)
    for digits in (5, 4, 3, 2):
        has_no_more = ((close - close.round(digits)).abs() < 1e-9).all().over(_GROUP)
        rounding = pl.when(has_no_more).then(1.05 * 10.0**-digits).otherwise(rounding)
    prices = [
        pl.coalesce(name, close).alias(name) for name in ("close", "open", "high", "low") if name in rows
    ]
    traded = traded_closes(
        rows[_GROUP].is_first_distinct().to_numpy(writable=True),
        np.array(rows.select(prices).to_numpy(), order="C"),
        np.array(rows.select("least", "slope", "greatest").to_numpy(), order="C"),
        rows.select(rounding).to_series().to_numpy(writable=True),
    )
    stated = [close / pl.col("pre_close") - 1] if "pre_close" in rows else []
    stated += [pl.col("return")] if "return" in rows else []
    rows = rows.with_columns(pl.coalesce(*stated, close / close.shift().over(_GROUP) - 1).alias("return"))
    rows = rescaled(rows, pl.Series(traded) / close)
    return rows.with_columns(on_ticks(pl.col(name), 0.005) for name in PRICES if name in rows)


def _moves_ratio(lag: int) -> pl.Expr:
    """Adjusted against traded moves, where the move is large enough to measure."""
    return pl.when(mean_price.diff(lag).abs() > 0.015 * mean_price).then(
        typical.diff(lag) / mean_price.diff(lag)
    )


def _with_slopes(rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` with a `slope` that is constant within each `spell` between splits."""
    # The slope changes only when shares are split, and then the traded price drops alone.
    drop = typical.diff() / slope - mean_price.diff()
    ratio = typical / mean_price
    splits = (drop > 0.045 * mean_price) | (
        (ratio / ratio.shift() > 1.045) & (mean_price.pct_change() < -0.12)
    )
    rows = rows.with_columns(spell=splits.fill_null(True).over(_GROUP).cum_sum())
    measured = pl.when(_moves_ratio(10).count() >= 15).then(_moves_ratio(10).median())
    rows = rows.with_columns(slope=measured.over("spell"))
    # A spell too short to measure borrows its neighbour's shift, which a split leaves as it was.
    rows = rows.with_columns(shift=(slope * mean_price - typical).median().over("spell"))
    rows = rows.with_columns(pl.col("shift").backward_fill().forward_fill().over(_GROUP))
    borrowed = ((typical + pl.col("shift")) / mean_price).median()
    # With nothing to measure at all, a price near the traded one is taken to have had no split since.
    guess = pl.when((ratio.median() - 1).abs() < 0.15).then(1.0).otherwise(ratio.median())
    found = pl.coalesce(slope, pl.when(borrowed > 0).then(borrowed), guess)
    unsplit = ((found - 1).abs() < 0.04) | ((ratio.median() - 1).abs() < 0.04)
    return rows.with_columns(slope=pl.when(unsplit).then(1.0).otherwise(found).over("spell"))


def _unshifted(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    local = _moves_ratio(1).rolling_median(61, min_samples=15, center=True).forward_fill().backward_fill()
    rows = rows.with_columns(slope=local.fill_null(typical / mean_price).over(_GROUP))
    _refuse_unrelated(rows, log)
    rows = _with_slopes(rows)
    scaled = slope * mean_price
    shift = (scaled - typical).rolling_median(11, min_samples=1, center=True).over("spell")
    rows = rows.with_columns(shift=shift.clip(scaled - pl.col("top"), scaled - pl.col("bottom")))
    shift = pl.when((slope != 1) | (pl.col("shift").abs() > 0.003 * mean_price)).then("shift").otherwise(0.0)
    before = pl.coalesce(*(["pre_close"] if "pre_close" in rows else []), close.shift().over(_GROUP))
    return rows.with_columns(
        ((close + shift) / (before + shift) - 1).alias("return"),
        *(((pl.col(name) + shift) / slope).round(2) for name in PRICES if name in rows),
    )
