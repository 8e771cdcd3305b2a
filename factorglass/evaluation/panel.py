"""A long table, read a block of dates at a time so that memory does not grow with its length."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.errors import InputError, SettingsError, nearest

Frame = Any
"""A Polars DataFrame or LazyFrame, or a pandas DataFrame, which is not imported just to name it."""

BLOCK_ROWS = 400_000
_BLOCK_CELLS = 10_000_000


def distinct_names(signals: Sequence[str]) -> list[str]:
    """The columns to evaluate, each once. One name may stand alone."""
    if not len(signals):
        raise SettingsError("Name at least one column to evaluate.")
    return [signals] if isinstance(signals, str) else list(dict.fromkeys(signals))


def as_lazy(
    frame: Frame, numbers: Sequence[str], others: Sequence[str] = (), optional: Sequence[str] = ()
) -> pl.LazyFrame:
    """`frame` with `date` as a Date, if it has the columns named. `optional` ones may be absent."""
    if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
        if not hasattr(frame, "columns") or not hasattr(frame, "index"):
            raise InputError(f"This needs a Polars or pandas table, not {type(frame).__name__}.")
        frame = pl.from_pandas(frame, include_index="date" in frame.index.names and "date" not in frame)
    schema = frame.collect_schema()
    for name in ("date", *numbers, *others):
        if not isinstance(name, str):
            raise InputError(f"Give a column by its name, not as {type(name).__name__}.")
        if name not in schema:
            raise InputError(f"The table has no column {name!r}. {nearest(name, schema)}")
    for name in (*numbers, *(name for name in optional if name in schema)):
        if not (schema[name].is_numeric() or schema[name] in (pl.Boolean, pl.Null)):
            raise InputError(f"Column {name!r} must hold numbers, and holds {schema[name]}.")
    if schema["date"] not in (pl.Date, pl.Datetime):
        raise InputError(f"Column 'date' must hold dates, and holds {schema['date']}.")
    return frame.lazy() if schema["date"] == pl.Date else frame.lazy().with_columns(pl.col("date").dt.date())


def blocks(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """Runs of whole dates, oldest first, of about `BLOCK_ROWS` rows each, or fewer if they are wide.

    A block's rows are in any order.
    """
    counts = rows.group_by("date").len().sort("date").collect(engine="streaming")
    if counts["date"].null_count():
        raise InputError("Some rows have no date.")
    size = min(BLOCK_ROWS, _BLOCK_CELLS // len(rows.collect_schema()))
    runs = counts.group_by(pl.col("len").cum_sum() // size, maintain_order=True).agg("date")
    for days in runs["date"].to_list():
        yield rows.filter(pl.col("date").is_between(days[0], days[-1])).collect()


def date_slices(block: pl.DataFrame) -> Iterator[tuple[date, slice]]:
    """Each date of a table sorted by date, with its rows."""
    start = 0
    for length, day in block["date"].rle().struct.unnest().iter_rows():
        yield day, slice(start, start + length)
        start += length


def as_matrix(block: pl.DataFrame, columns: Sequence[str]) -> Floats:
    """Shape (columns, rows), with NaN for nulls and infinities."""
    values = np.empty((len(columns), block.height))
    for row, name in zip(values, columns, strict=True):
        row[:] = block[name].cast(pl.Float64).to_numpy()
        row[np.isinf(row)] = np.nan
    return values
