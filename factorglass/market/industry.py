"""Each stock's sectors as they stood on a date."""

import polars as pl

from factorglass.market.tables import Inputs, dated

LEVELS = ("level1", "level2", "level3")


def with_sectors(rows: pl.DataFrame, inputs: Inputs) -> pl.DataFrame:
    """`rows` (date, code, ...) in their order, plus level1 to level3, null where a stock has no sector.

    A row of `industry` holds from its start until the stock's next row, or until the day before its `end`.
    """
    absent = [pl.lit(None, pl.String).alias(level) for level in LEVELS]
    if "industry" not in inputs:
        return rows.with_columns(absent)
    industry = dated("industry", inputs["industry"]).collect()
    blank = pl.DataFrame(schema={"end": pl.Date, **dict.fromkeys(LEVELS, pl.String)})
    spells = (
        pl.concat([industry, blank], how="diagonal")
        .select("code", pl.col("start").fill_null(pl.date(1900, 1, 1)), "end", *LEVELS)
        .sort("start")
    )
    current = pl.col("end").is_null() | (pl.col("date") < pl.col("end"))
    sectors = (
        rows.select("date", "code")
        .with_row_index()
        .sort("date")
        .join_asof(spells, left_on="date", right_on="start", by="code", check_sortedness=False)
        .sort("index")
        .select(pl.when(current).then(pl.col(level)) for level in LEVELS)
    )
    return rows.hstack(sectors)
