"""What each table other than `bars` needs before rows from several files can be combined."""

import polars as pl

from factorglass.readers.layout import Layout
from factorglass.readers.log import FILE, LINE, Log
from factorglass.readers.sectors import with_levels
from factorglass.readers.vendor import TABLES

WEIGHT_SUM_SLACK = 0.02
SNAPSHOT = ("index_code", "date")
# CSI's indices have a second code in Shenzhen, under which Tushare files their weights.
_SHANGHAI_CODES = {f"399{digits}.SZ": f"000{digits}.SH" for digits in ("300", "852", "903", "905", "906")}


def sums_to(total: float) -> pl.Expr:
    """True on the rows of an index and a date whose weights add up to `total`."""
    return ((pl.col("weight").sum() / total - 1).abs() <= WEIGHT_SUM_SLACK).over(SNAPSHOT)


def _weights(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    rows = rows.with_columns(pl.col("index_code").replace(_SHANGHAI_CODES))
    replies = [file for file in rows[FILE].unique() if log.sources[file].path.suffix.lower() == ".json"]
    if "weight" not in rows or not replies:
        return rows
    # An API's reply is cut off at a number of rows, wherever that falls.
    cut_off = pl.col(FILE).is_in(replies) & (pl.col("weight").sum().over(SNAPSHOT) < 100) & ~sums_to(100)
    return log.keep(rows, ~cut_off, "index weights of a day that the API's reply holds only part of")


def as_fractions(weights: pl.DataFrame) -> pl.DataFrame:
    weight = pl.col("weight")
    return weights.with_columns(pl.when(sums_to(100)).then(weight / 100).otherwise(weight))


def _reports(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    if "quarter" in rows:
        year = pl.col("quarter").str.extract(r"^(\d{4})(?:[Qq]4)?$").cast(pl.Int64)
        forecasts = [name for name in rows.columns if name.startswith("forecast_")]
        rows = rows.with_columns(pl.when(year.is_not_null()).then(pl.col(forecasts)), fiscal_year=year)
    if targets := [name for name in ("min_price", "max_price") if name in rows]:
        rows = rows.with_columns(target_price=pl.mean_horizontal(targets))
    # A broker can file two reports under one title on one day. The choice must not hang on row order.
    key = [name for name in TABLES["reports"].key if name in rows]
    rest = [name for name in TABLES["reports"].columns if name in rows and name not in key]
    repeated = rows.select(pl.struct(key).hash().is_duplicated()).to_series()
    twins = rows.filter(repeated).sort(*key, *rest, nulls_last=True)
    twins = log.keep(
        twins, pl.struct(key).is_first_distinct(), "reports that repeat a stock, day, broker and title"
    )
    return pl.concat([rows.filter(~repeated), twins])


def _dividends(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    """A regular and a special dividend with one ex-date are one payment."""
    rows = log.keep(rows, pl.col("ex_date").is_not_null(), "dividends without an ex-date")
    cash = pl.col("cash_per_share").drop_nulls().unique().sort().sum()
    return rows.group_by(FILE, "code", "ex_date", maintain_order=True).agg(cash, pl.col(LINE).first())


def tidied(rows: pl.DataFrame, layout: Layout, log: Log) -> pl.DataFrame:
    match layout.table:
        case "industry":
            return with_levels(rows, log)
        case "index_weights":
            return _weights(rows, log)
        case "reports":
            return _reports(rows, log)
        case "dividends" if not layout.is_own:
            return _dividends(rows, log)
        case "calendar" if "traded" in rows:
            return rows.filter("traded")
        case "exposures" if "forward_return" not in rows and rows.width == len(("date", "code", FILE, LINE)):
            raise log.error(
                rows, "no input table has these columns, and none holds numbers to take as factors."
            )
    return rows
