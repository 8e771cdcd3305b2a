"""A sheet's cells as typed columns in our units."""

from functools import partial

import polars as pl

from factorglass.errors import InputError
from factorglass.readers.cells import (
    as_dates,
    as_flags,
    as_numbers,
    as_text,
    is_blank,
    is_finite,
    per_distinct,
    refuse_unread,
)
from factorglass.readers.codes import normalise_code
from factorglass.readers.filenames import named_value
from factorglass.readers.header import DATA_PATTERN
from factorglass.readers.layout import Layout
from factorglass.readers.log import FILE, LINE, Log
from factorglass.readers.sheet import Sheet
from factorglass.readers.vendor import TABLES, column_types

_TOTALS = r"(?i)^\s*((grand |sub)?totals?|sum|average|合计|总计|小计|平均)\s*[:：]?\s*$"
_A_DATE = "a date such as 2024-01-31"
# Until bars are put together, their codes are small numbers: a quarter of the memory, and no hashing.
CODES = pl.Categorical(pl.Categories("factorglass.codes"))


def _with_named(cells: pl.DataFrame, layout: Layout, log: Log) -> pl.DataFrame:
    for column in layout.from_name:
        named = {file: named_value(log.sources[file], column) for file in cells[FILE].unique().sort()}
        cells = cells.with_columns(cells[FILE].replace_strict(named, return_dtype=pl.String).alias(column))
        log.note(f"Took the {column} from the name of the file", *named.values())
    return cells


def _without_captions(cells: pl.DataFrame, layout: Layout, log: Log) -> pl.DataFrame:
    """`cells` less empty rows, repeated headers, totals and footers, with the date that keys a row read."""
    required = [name for name in TABLES[layout.table].required if name in layout.positions]
    dates = [as_dates(cells, name, log) for name in required if layout.types[name] == pl.Date][:1]
    if dates:
        suspect = dates[0].is_null()
    else:
        suspect = ~cells[required[0]].cast(pl.String).str.contains(r"^\s*[!-~]+\s*$").fill_null(False)
        suspect |= cells[required[0]].cast(pl.String).str.contains(_TOTALS).fill_null(False)
    if not suspect.any():
        return cells.with_columns(dates)
    odd, texts = cells.filter(suspect), [pl.col(name).cast(pl.String) for name in layout.positions]
    is_total = pl.any_horizontal(text.str.contains(_TOTALS).fill_null(False) for text in texts)
    has_data = pl.any_horizontal(text.str.contains(DATA_PATTERN).fill_null(False) for text in texts)
    is_data = odd.select(has_data & ~is_total).to_series()
    filled = odd.select(pl.any_horizontal(text.str.strip_chars() != "" for text in texts)).to_series()
    log.tally("Left out captions, totals and footers", odd.filter(~is_data & filled))
    for read in dates:
        refuse_unread(odd.filter(is_data), read.filter(suspect).filter(is_data), _A_DATE, log)
    return cells.with_columns(dates).filter((~suspect).scatter(suspect.arg_true(), is_data))


def _holds_words(cells: pl.Series) -> bool:
    """Whether a column is text throughout, such as names, and not numbers that failed to be read."""
    return not is_blank(cells).all() and not cells.str.contains(r"^\W*\d[\d.,]*\s*\D*$").any()


def _numbers(cells: pl.DataFrame, layout: Layout, log: Log) -> list[pl.Series]:
    numbers, ours = [], column_types(layout.table)
    for values in as_numbers(cells, layout.units, log):
        if values.name not in ours and not values.count() and _holds_words(cells[values.name]):
            log.note("Ignored columns of text in exposures", values.name)
            continue
        refuse_unread(cells, values, "a number", log)
        if not is_finite(values):
            raise log.error(cells.filter(values.is_infinite()), f"{values.name} is infinite.")
        numbers.append(values)
    return numbers


def _column(cells: pl.DataFrame, name: str, layout: Layout, log: Log) -> pl.Series:
    dtype = column_types(layout.table)[name]
    if name in ("code", "index_code"):
        codes = cells[name].fill_nan(None) if cells[name].dtype.is_float() else cells[name]
        normalise = partial(normalise_code, index=name == "index_code")
        return per_distinct(codes, normalise, CODES if layout.table == "bars" else pl.String)
    if dtype == pl.Boolean:
        return as_flags(cells, name, layout.vendor.true_when.get(name), log)
    if dtype == pl.String:
        return as_text(cells[name])
    if dtype == pl.Date:
        read, wanted = as_dates(cells, name, log), _A_DATE
    else:
        read, wanted = as_text(cells[name]).cast(dtype, strict=False), "a whole number"
    refuse_unread(cells, read, wanted, log)
    return read


def _plain_types(cells: pl.DataFrame, layout: Layout, log: Log) -> pl.DataFrame:
    """`cells` with categories as text, and dates as text where a number belongs, to be refused there."""
    for name, dtype in cells.schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration, pl.Object):
            raise InputError(
                f"{log.sources[cells[FILE][0]]}: the column `{name}` holds values of type {dtype}."
            )
        if dtype.base_type() in (pl.Categorical, pl.Enum, pl.Null) or (
            name in layout.units and dtype.is_temporal()
        ):
            cells = cells.with_columns(pl.col(name).cast(pl.String))
    return cells


def convert(sheet: Sheet, log: Log) -> pl.DataFrame:
    """The sheet's rows of data, in the columns of its table and their ingredients, with FILE and LINE."""
    layout = sheet.layout
    cells = _without_captions(_plain_types(sheet.cells, layout, log), layout, log)
    for name, (at, values) in layout.filters.items():
        kept = as_flags(cells, name, values, log)
        cells = log.keep(cells, pl.lit(kept), f"rows whose {layout.header[at]} isn't {' or '.join(values)}")
    cells = _with_named(cells, layout, log)
    others = [name for name in (*layout.positions, *layout.from_name) if name not in layout.units]
    columns = [_column(cells, name, layout, log) for name in others]
    # Columns chunked unlike each other would be copied later, all at once.
    return pl.DataFrame([*columns, *_numbers(cells, layout, log), cells[FILE], cells[LINE]]).rechunk()
