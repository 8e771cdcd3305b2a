"""A vendor's bars as traded prices, with `pre_close` or `adj_factor` to carry them over ex-rights days."""

import re

import polars as pl

from factorglass.market.tables import PRICES, SHARES
from factorglass.readers.adjusted import (
    divides_onto_ticks,
    factor,
    in_batches,
    is_adjusted,
    is_multiplied,
    on_ticks,
    recovered,
    rescaled,
)
from factorglass.readers.layout import Layout
from factorglass.readers.log import FILE, LINE, Log
from factorglass.readers.units import (
    SERIES,
    STOCK,
    close,
    strays,
    volume,
    vwap,
    with_checked_return,
    with_fitting_units,
)

_SAYS_ADJUSTED = re.compile(r"(?i)[qh]fq|[前后]复权|(?<!un)(?<!non)adjusted")
# Vendors round each price of a day on its own, so one may stray a little outside the day's range.
RANGE_SLACK = 0.011
_RARE = 0.01
_FLOAT32_NOISE = 3e-7


def has_st(name: pl.Expr) -> pl.Expr:
    """Whether a stock's name marks special treatment, as ST, *ST, SST and PT do."""
    return name.str.normalize("NFKC").str.contains(r"(?i)^(XD|XR|DR|[SGN])?\s*\*?\s*(ST|PT)")


def _anywhere(bars: pl.DataFrame, holds: pl.Expr) -> bool:
    """Whether `holds` on some row. Streaming spares clean data the cost of whole intermediate columns."""
    return bool(bars.lazy().select(holds.any()).collect(engine="streaming").item())


def series_of(bars: pl.DataFrame) -> pl.Expr:
    """A number for each file. The files that hold a single day are one series together."""
    days = bars.group_by(FILE).agg(single=pl.col("date").min() == pl.col("date").max())
    daily = days.filter("single")[FILE]
    return pl.when(pl.col(FILE).is_in(daily.implode())).then(daily.min()).otherwise(FILE)


def _traded_days(bars: pl.DataFrame, log: Log) -> pl.DataFrame:
    halted = [~pl.col("traded")] if "traded" in bars else []
    halted += [pl.col("suspended")] if "suspended" in bars else []
    if {"volume", "close"} <= set(bars.columns) and (bars["volume"] == 0).any():
        prices = pl.min_horizontal(name for name in PRICES[:4] if name in bars)
        halted.append((volume == 0) & (prices.fill_null(0) == 0))
    return log.keep(bars, ~pl.any_horizontal(halted), "suspended days") if halted else bars


def _refuse_impossible(bars: pl.DataFrame, log: Log) -> None:
    for name in ("close", "adj_close", "adj_factor"):
        if name in bars and (bars[name] <= 0).any():
            wrong = bars.filter(pl.col(name) <= 0).sort("date", "code")
            row = wrong.row(0, named=True)
            raise log.error(
                wrong,
                f"`bars` has the impossible {name} {row[name]:g} for {row['code']} on {row['date']}: a price "
                "must be above zero. Prices adjusted by subtracting dividends, not by scaling, can fall this "
                "low; export them unadjusted or back-adjusted.",
            )


def _with_ingredients_used(bars: pl.DataFrame, layout: Layout, log: Log) -> pl.DataFrame:
    if not layout.is_own:
        # Vendors write zero for a value that they lack, and for the limits of a day that has none.
        optional = ("pre_close", "limit_up", "limit_down", *SHARES)
        bars = bars.with_columns(
            pl.col(name).replace(0, None) for name in optional if name in bars and (bars[name] == 0).any()
        )
    if "name_then" in bars and "is_st" not in bars:
        bars = bars.with_columns(is_st=has_st(pl.col("name_then")))
    if "close" not in bars:
        return bars.drop("return", strict=False)
    if "adj_close" in bars and "adj_factor" not in bars:
        bars = bars.with_columns(adj_factor=pl.col("adj_close") / close)
    if "change" in bars and "pre_close" not in bars:
        bars = bars.with_columns(pre_close=(close - pl.col("change")).round(8))
    if "return" not in bars or "pre_close" in bars:
        return bars.drop("return", strict=False)
    return with_checked_return(
        bars.with_columns(series_of(bars).alias(SERIES)), bool(layout.vendor.needs), log
    )


def _without_noise(bars: pl.DataFrame) -> pl.DataFrame:
    """Prices that have been through float32, as Yahoo's and Qlib's have, back on their ticks."""
    prices = [name for name in PRICES if name in bars]
    found = bars.lazy().select((pl.col(name).round(2) != pl.col(name)).any() for name in prices)
    noisy = [values.name for values in found.collect(engine="streaming") if values.item()]
    return bars.with_columns(on_ticks(pl.col(name), _FLOAT32_NOISE) for name in noisy)


def _without_bad_ticks(bars: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Blank a vendor's rare day whose range misses its open or close. The contract refuses more of them."""
    if not {"open", "high", "low"} <= set(bars.columns):
        return bars
    top, bottom, opening = pl.col("high") + RANGE_SLACK, pl.col("low") - RANGE_SLACK, pl.col("open")
    bad = (opening > top) | (close > top) | (opening < bottom) | (close < bottom)
    if not _anywhere(bars, bad) or bars.select(bad.mean()).item() >= _RARE:
        return bars
    log.tally("Blanked the open, high and low of days on which they contradict the range", bars.filter(bad))
    return bars.with_columns(pl.when(~bad.fill_null(False)).then(pl.col("open", "high", "low")))


def _without_factor(bars: pl.DataFrame) -> pl.DataFrame:
    """Prices that come multiplied by `adj_factor`, and volumes divided by it, as they were traded."""
    bars = rescaled(bars, 1 / factor)
    if "volume" not in bars:
        return bars
    return bars.with_columns((volume * factor).round(2))


def with_own_pre_close(bars: pl.DataFrame, *stock: str | pl.Expr) -> pl.DataFrame:
    """Adjusted `bars` with the previous close on their own basis, so that returns survive any other."""
    before = close.shift().over(stock, order_by="date")
    return bars.with_columns(pre_close=pl.coalesce(*(["pre_close"] if "pre_close" in bars else []), before))


def _is_labelled(bars: pl.DataFrame, log: Log) -> pl.Expr:
    """True on the rows of files whose name or title says that they are adjusted, and that have no factor."""
    names = (f"{source.path.name} {source.title}" for source in log.sources)
    called = [file for file, name in enumerate(names) if _SAYS_ADJUSTED.search(name)]
    return pl.col(FILE).is_in(called) if called and "adj_factor" not in bars else pl.lit(False)


def _by_their_labels(bars: pl.DataFrame, log: Log) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split bars that have no amount to check against: the rest, and those whose file says it is adjusted."""
    labelled = _is_labelled(bars, log)
    if not (adjusted := bars.filter(labelled)).height:
        return bars, bars.clear()
    log.tally(
        "Prices are adjusted and there is no amount to recover traded ones from. Returns are right; market "
        "values and lots are unavailable, so share counts were left out",
        adjusted,
    )
    adjusted = with_own_pre_close(adjusted, series_of(adjusted), "code")
    adjusted = adjusted.with_columns((close / pl.col("pre_close") - 1).alias("return"), estimated=True)
    unusable = (*SHARES, "turnover", "total_mv", "float_mv", "pre_close")
    return bars.filter(~labelled), adjusted.drop(unusable, strict=False)


def traded_bars(bars: pl.DataFrame, layout: Layout, log: Log) -> tuple[pl.DataFrame, pl.DataFrame]:
    """One layout's bars as traded: those that the files state, and those recovered from adjusted ones."""
    bars = _traded_days(bars, log)
    _refuse_impossible(bars, log)
    bars = _with_ingredients_used(bars, layout, log)
    if "close" not in bars:
        return bars, bars.clear()
    if layout.vendor.prices == "times_factor" and "adj_factor" in bars:
        bars = _without_factor(bars)
    if not layout.is_own:
        bars = _without_bad_ticks(_without_noise(bars), log)
    if not {"volume", "amount"} <= set(bars.columns):
        return _by_their_labels(bars, log)
    return _by_their_amounts(bars, layout, log)


def _by_their_amounts(bars: pl.DataFrame, layout: Layout, log: Log) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Split bars by whether amount over volume fits their prices: those that stand, and those recovered."""
    odd, labelled = strays(bars.columns), _is_labelled(bars, log)
    doubtful = odd | (divides_onto_ticks() if "adj_factor" in bars else labelled)
    if not _anywhere(bars, doubtful):
        return bars, bars.clear()
    bars = bars.with_columns(series_of(bars).alias(SERIES))
    if bars.select(odd.mean() > 0.5).item() or _anywhere(bars, odd & (vwap > 50 * close)):
        bars = with_fitting_units(bars, layout.units, log)
    suspects = pl.col("code").is_in(bars.filter(doubtful)["code"].unique().implode()) & close.is_not_null()
    others, rows = bars.filter(~suspects), bars.filter(suspects).sort(*STOCK, "date")
    if "adj_factor" in rows:
        multiplied = is_multiplied(rows.columns)
        log.tally("Divided prices by adj_factor, which they came multiplied by", rows.filter(multiplied))
        rows = rescaled(rows, pl.when(multiplied).then(1 / factor).otherwise(1.0))
    days = rows.group_by("date").agg(odd=odd.sum()).join(bars["date"].value_counts(), on="date")
    widespread = pl.col("date").is_in(days.filter(pl.col("odd") > 0.2 * pl.col("count"))["date"].implode())
    subtracted = layout.vendor.prices == "dividends_subtracted"
    parts = [
        recovered(part, is_adjusted(part, labelled, widespread), subtracted, log) for part in in_batches(rows)
    ]
    given = pl.concat([rows.clear(), *(part for part, _ in parts)]).sort(FILE, LINE)
    log.tally("Amount over volume lies outside the day's range; kept as given", given.filter(odd))
    found = [part for _, part in parts if part.height]
    return pl.concat([others, given]), pl.concat(found or [rows.clear()])


def with_derived(bars: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Combined bars, in order of date, with missing `pre_close` and share counts worked out."""

    def fill(name: str, values: pl.Expr) -> pl.DataFrame:
        return bars.with_columns(pl.coalesce(*([name] if name in bars else []), values).alias(name))

    if "close" not in bars:
        return bars
    if "return" in bars:
        implied, before = close / (1 + pl.col("return")), close.shift().over("code")
        # A change in percent has two decimals, which leaves the implied price this far out.
        ordinary = (implied / before - 1).abs() < 6e-5
        bars = fill("pre_close", pl.when(ordinary).then(before).otherwise(on_ticks(implied, 1e-4)))
    for name, value in (("total_shares", "total_mv"), ("float_shares", "float_mv")):
        if value in bars:
            bars = fill(name, pl.when(pl.col(value) > 0).then(pl.col(value) / close).round())
    if {"turnover", "volume"} <= set(bars.columns):
        if "float_shares" not in bars:
            log.note("Estimated float_shares as volume over turnover.")
        bars = fill(
            "float_shares",
            pl.when((pl.col("turnover") > 0) & (volume > 0)).then(volume / pl.col("turnover")).round(),
        )
    return bars


def with_st(bars: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """`bars`, in order of date, with `is_st` set by the name in force on each day where `names` has one."""
    spells = names.select("code", "start", named_st=has_st(pl.col("name"))).sort("start")
    found = bars.select("code", "date").join_asof(
        spells, left_on="date", right_on="start", by="code", check_sortedness=False
    )
    return bars.with_columns(is_st=pl.coalesce(found["named_st"], *(["is_st"] if "is_st" in bars else [])))
