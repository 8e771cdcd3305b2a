"""The `industry` table: levels from paths and codes, and changes that come without a date."""

from datetime import date

import polars as pl

from factorglass.market.industry import LEVELS
from factorglass.readers.log import Log


def with_levels(rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    if "level1" not in rows and "levels" in rows:
        path = pl.col("levels").str.replace_all(r"\s*(-+|—+)\s*", "-").str.split("-")
        depth = min(rows.select(path.list.len().max()).item() or 1, len(LEVELS))
        rows = rows.with_columns(path.list.get(at, null_on_oob=True).alias(LEVELS[at]) for at in range(depth))
    elif "level1" not in rows:
        # Each level adds two digits. Wind puts two more in front, for the scheme.
        code = pl.col("industry_code")
        scheme = pl.when(code.str.len_chars() > 6).then(2).otherwise(0)
        rows = rows.with_columns(
            code.str.head(scheme + 2 * at).alias(name) for at, name in enumerate(LEVELS, 1)
        )
    if "last_day" in rows:
        rows = rows.with_columns(end=pl.col("last_day").dt.offset_by("1d"))
    if "start" not in rows:
        log.note("Sectors have no dates, so each stock's is taken to hold on all earlier days too.")
    return rows


def with_sector_names(industry: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """`industry` with Shenwan's codes replaced by their names, where `names` has them."""
    for at, level in enumerate(LEVELS, 1):
        if level in industry and level in names:
            pairs = names.select(pl.col("industry_code").str.head(2 * at), level).drop_nulls()
            industry = industry.with_columns(pl.col(level).replace(dict(pairs.iter_rows())))
    return industry


def dated_changes(old: pl.DataFrame, new: pl.DataFrame, today: date) -> pl.DataFrame:
    """`new`, where an undated change to a stored stock's sector counts from `today`."""
    undated = pl.lit(None, pl.Date).alias("start")
    shared = ["code", *(level for level in LEVELS if level in old and level in new)]
    latest = (old.sort("start") if "start" in old else old.with_columns(undated)).unique("code", keep="last")
    rows = new if "start" in new else new.with_columns(undated)
    again = pl.col("start").is_null() & pl.col("code").is_in(old["code"].implode())
    moved = rows.filter(again).join(latest, on=shared, how="anti", nulls_equal=True)
    # A stock that also has dated rows is listed with its history, of which the undated row is the start.
    moved = moved.join(rows.filter(pl.col("start").is_not_null()), on="code", how="anti")
    same = rows.filter(again).drop("start").join(latest.select(*shared, "start"), on=shared, nulls_equal=True)
    rows = pl.concat([rows.filter(~again), same, moved.with_columns(start=today)], how="diagonal")
    return rows if "start" in new or rows["start"].count() else rows.drop("start")
