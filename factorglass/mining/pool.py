"""A year's admitted formulas as named factors, and as the `mined` table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

if TYPE_CHECKING:
    from factorglass.mining.admission import Mined

POOL_COLUMNS = {
    "date": pl.Date,
    "factor": pl.String,
    "formula": pl.String,
    "sign": pl.Int64,
    "kind": pl.String,
    "round": pl.Int64,
    **dict.fromkeys(("fitness", "held_back_fitness", "rank_ic", "held_back_rank_ic"), pl.Float64),
}


def pool_table(pool: Sequence[Mined], day: date, prefix: str) -> pl.DataFrame:
    """One row for each formula mined on `day`, named like `gp.2016_01` in order of admission."""
    rows = [
        {"date": day, "factor": f"{prefix}{day.year}_{number:02}", **asdict(member)}
        for number, member in enumerate(pool, 1)
    ]
    return pl.DataFrame(rows, POOL_COLUMNS)


def factor_formulas(table: pl.DataFrame) -> dict[str, str]:
    """Each factor of a `mined` table as the percentile of its signed formula.

    The search judged ranks alone, and the raw values have tails that would swamp any regression.
    """
    return {
        factor: f"rank({formula})" if sign > 0 else f"rank(-({formula}))"
        for factor, formula, sign in table.select("factor", "formula", "sign").iter_rows()
    }
