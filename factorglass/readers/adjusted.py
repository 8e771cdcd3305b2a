"""Recover traded prices from adjusted ones, each day from that day and those before it.

Volume and amount stay as traded when prices are adjusted, so amount over volume shows the traded level. A
vendor either scales prices (adjusted = slope * traded), which keeps returns, or also subtracts dividends
(adjusted = slope * traded - shift), which distorts them. Later days may get a file refused, but change no
value. Bars here are sorted by STOCK and date.
"""

from itertools import pairwise

import numpy as np
import polars as pl

from factorglass.market.tables import PRICES
from factorglass.readers.log import Log
from factorglass.readers.units import STOCK, close, is_off_tick, slack, strays, vwap

_SCALED = (
    "Prices are adjusted. Returns are as given, and traded prices were recovered from amount over volume"
)
_SHIFTED = (
    "Prices have dividends subtracted, which distorts returns. They were estimated from amount over volume"
)
# Fewer strays than this in a year are mistakes in the amounts.
_STRAYS, _YEAR = 3, 250
# A stock counts as adjusted for this many days after the last sign of it.
_MEMORY = 120
_BATCH_ROWS = 2**18
slope, shift, typical, mean_price = pl.col("slope"), pl.col("shift"), pl.col("typical"), pl.col("mean_price")
factor = pl.col("adj_factor")
_is_first = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in STOCK)


def _recent(holds: pl.Expr, days: int) -> pl.Expr:
    """On how many of the last `days` it holds."""
    total = holds.fill_null(False).cum_sum()
    return total - total.shift(days, fill_value=0)


def is_adjusted(bars: pl.DataFrame, labelled: pl.Expr, widespread: pl.Expr) -> pl.Series:
    """True where the days so far show that a stock's prices are adjusted: a few odd days don't.

    `labelled` marks the rows of files that call themselves adjusted, and `widespread` the days on which the
    mean price strays for many of the stocks.
    """
    ex_rights = pl.lit(False)
    if "pre_close" in bars:
        ex_rights |= pl.col("pre_close") < 0.997 * close.shift() - 0.011
    if "adj_factor" in bars:
        ex_rights |= factor > 1.003 * factor.shift()
    odd, off_tick, gap = pl.col("odd"), pl.col("off_tick"), vwap / close - 1
    days = bars.with_columns(odd=strays(bars.columns), off_tick=is_off_tick(close)).select(
        *STOCK,
        odd,
        off_tick,
        # Only traded prices drop on an ex-rights day and fit their range on both sides of it.
        is_raw=(ex_rights & ~_is_first & ~odd & ~odd.shift() & ~off_tick).fill_null(False),
        above=odd & gap.is_between(0, 0.1),
        below=odd & gap.is_between(-0.1, 0),
        labelled=labelled,
        widespread=widespread,
    )
    # A small dividend moves the mean price out of the range only on quiet days, and always to one side.
    repeated = pl.max_horizontal(
        _recent(odd.forward_fill(), _STRAYS), _recent(pl.col("above"), _YEAR), _recent(pl.col("below"), _YEAR)
    )
    has_strayed = odd.fill_null(False).cum_max()
    signs = pl.col("labelled") | (has_strayed & off_tick) | (odd & (repeated >= _STRAYS))
    from_the_start = has_strayed & odd.fill_null(True).cum_min() & pl.col("widespread")
    is_recent = _recent(signs & ~pl.col("is_raw").cum_max(), _MEMORY) > 0
    return days.select((is_recent | from_the_start).over(STOCK)).to_series()


def is_multiplied(columns: list[str]) -> pl.Expr:
    """True where most of the days so far that can tell show prices multiplied by `adj_factor`."""
    votes = strays(columns).cast(pl.Int32) - strays(columns, vwap * factor).cast(pl.Int32)
    votes = votes.fill_null(0) + divides_onto_ticks().fill_null(False).cast(pl.Int32)
    return (votes.cum_sum() > 0).over(STOCK)


def divides_onto_ticks() -> pl.Expr:
    traded = close / factor
    return is_off_tick(close) & ((traded - traded.round(2)).abs() < 1e-4)


def in_batches(bars: pl.DataFrame) -> list[pl.DataFrame]:
    """`bars` cut between stocks, since recovering prices takes several times their memory."""
    starts = bars.select(_is_first.arg_true()).to_series()
    cuts = starts.filter((starts // _BATCH_ROWS).is_first_distinct())
    return [bars[start:stop] for start, stop in pairwise([*cuts, bars.height])]


def rescaled(bars: pl.DataFrame, scale: pl.Expr) -> pl.DataFrame:
    """`bars` with every price multiplied by `scale`."""
    return bars.with_columns(pl.col(name) * scale for name in PRICES if name in bars)


def on_ticks(price: pl.Expr, within: float) -> pl.Expr:
    """`price`, rounded to a whole tick if it is within that fraction of one."""
    return pl.when((price - price.round(2)).abs() <= within * price).then(price.round(2)).otherwise(price)


def recovered(
    bars: pl.DataFrame, adjusted: pl.Series, subtracted: bool, log: Log
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The bars that stand as given; and the `adjusted` ones as traded, with `return` and `estimated`."""
    if not adjusted.any():
        return bars, bars.clear()
    rows = bars.with_columns(adjusted=adjusted)
    rows = log.keep(rows, vwap.is_not_null() | ~pl.col("adjusted"), "adjusted prices of days without trades")
    # The day after the last adjusted one needs its return too, since the close before it has changed.
    was_adjusted = pl.when(vwap.is_not_null()).then("adjusted").forward_fill().shift().fill_null(False)
    rows = rows.with_columns(changes=((pl.col("adjusted") | was_adjusted) & vwap.is_not_null()).over(STOCK))
    given = rows.filter(~pl.col("changes")).select(bars.columns)
    rows = _with_bounds(rows.filter(vwap.is_not_null() & pl.col("changes").any().over(STOCK)), subtracted)
    rows = _with_shifts(_with_scales(rows))
    _refuse_unrelated(rows, log)

    is_shifted = pl.col("adjusted") & pl.col("shifted")
    before = pl.coalesce(*(["pre_close"] if "pre_close" in rows else []), close.shift().over(STOCK))
    stated = [pl.col("return")] if "return" in rows else []
    move = pl.when(is_shifted & (shift != 0)).then((close + shift) / (before + shift) - 1)
    rows = rows.with_columns(
        pl.coalesce(move, *stated, close / before - 1).alias("return"),
        estimated=pl.when(pl.col("adjusted") & (is_shifted | ~pl.col("exact"))).then(True),
        **{
            name: pl.when("adjusted").then(on_ticks((pl.col(name) + shift) / slope, 0.005)).otherwise(name)
            for name in PRICES
            if name in rows
        },
    ).filter("changes")
    log.tally(_SCALED, rows.filter(pl.col("adjusted") & ~is_shifted))
    log.tally(_SHIFTED, rows.filter(is_shifted))
    columns = [
        name for name in bars.columns if name not in ("return", "estimated", "pre_close", "adj_factor")
    ]
    return given, rows.select(*columns, "return", "estimated")


def _with_bounds(rows: pl.DataFrame, subtracted: bool) -> pl.DataFrame:
    """`rows` with the least and greatest factor that each day allows, and `shifted` once a shift shows."""
    ranged = {"low", "high"} <= set(rows.columns)
    rows = rows.with_columns(
        first=_is_first,
        typical=pl.mean_horizontal(name for name in PRICES[:4] if name in rows),
        mean_price=vwap,
        bottom=(pl.coalesce("low", close) if ranged else close) - 0.005,
        top=(pl.coalesce("high", close) if ranged else close) + 0.005,
    ).with_columns(
        least=pl.col("bottom") / (vwap * (1 + slack)), greatest=pl.col("top") / (vwap * (1 - slack))
    )
    # A true factor only rises. One that keeps falling as the price does has dividends subtracted in it.
    floor = pl.col("least").rolling_min(2).rolling_max(20, min_samples=1)
    falls = (pl.col("greatest") < 0.995 * floor).fill_null(False).cum_sum()
    shown = ((falls >= _STRAYS) & (falls > 0.05 * close.cum_count()) & ranged) | (pl.col("bottom") <= 0)
    return rows.with_columns(shifted=(shown | subtracted).cum_max().over(STOCK))


def _matrix(rows: pl.DataFrame, *columns: str | pl.Expr) -> np.ndarray:
    return np.array(rows.select(columns).to_numpy(), order="C")


def _with_scales(rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` with the `slope` that they have if they are only scaled, and whether it is `exact`."""
    if rows["shifted"].all():
        return rows.with_columns(slope=typical / mean_price, shift=0.0, exact=False)
    from factorglass.readers.recovery import traded_closes

    prices = [pl.coalesce(name, close).alias(name) for name in ("close", *PRICES[:3]) if name in rows]
    rounding = pl.lit(0.0)
    for digits in (5, 4, 3, 2):
        has_no_more = pl.all_horizontal((price - price.round(digits)).abs() < 1e-9 for price in prices)
        rounding = pl.when(has_no_more.cum_min().over(STOCK)).then(1.05 * 10.0**-digits).otherwise(rounding)
    traded, exact = traded_closes(
        rows["first"].to_numpy(writable=True),
        _matrix(rows, *prices),
        _matrix(rows, pl.col("least").clip(lower_bound=1e-9), typical / mean_price, "greatest"),
        rows.select(rounding).to_series().to_numpy(writable=True),
    )
    # A close alone lies on some tick whatever the factor.
    return rows.with_columns(slope=close / pl.Series(traded), shift=0.0, exact=exact & (len(prices) > 2))


def _with_shifts(rows: pl.DataFrame) -> pl.DataFrame:
    """`rows` with the `slope` and `shift` of those that are shifted."""
    if not rows["shifted"].any():
        return rows
    from factorglass.readers.recovery import slopes_and_shifts

    days = _matrix(rows, "typical", "bottom", "top", "mean_price", slack)
    found = slopes_and_shifts(rows["first"].to_numpy(writable=True), days)
    return rows.with_columns(
        pl.when("shifted").then(pl.Series(values)).otherwise(name).alias(name)
        for name, values in zip(("slope", "shift"), found, strict=True)
    )


def _refuse_unrelated(rows: pl.DataFrame, log: Log) -> None:
    """Raise for a stock whose mean price doesn't follow its prices: then no adjustment explains the gap."""
    move = typical.diff() / slope / mean_price
    gap = (move - mean_price.diff() / mean_price).abs().median()
    day_range = ((pl.col("top") - pl.col("bottom")) / slope / mean_price).median()
    beyond_chance = pl.when(pl.len() > 30).then(0.005).when(pl.len() > 4).then(0.03 + day_range)
    unrelated = (gap > beyond_chance) & (gap > 0.95 * move.abs().median())
    absurd = ~mean_price.median().is_between(0.01, 1e6) | (slope.last() < 0.02)
    wrong = rows.filter((unrelated.fill_null(False) | absurd).over(STOCK))
    if wrong.height:
        row = wrong.row(0, named=True)
        raise log.error(
            wrong,
            f"amount over volume is {row['mean_price']:.4g} for {row['code']} on {row['date']}, against a "
            f"close of {row['close']:.6g}, and neither other units nor an adjustment explain it. State the "
            "units in the header, as in volume(lots), or under `vendors` in a recipe.",
        )
