"""Columns of cells as numbers, dates, flags and text. What can't be read is refused with its row."""

import math
from collections.abc import Callable, Collection, Mapping

import numpy as np
import polars as pl

from factorglass.readers.dates import readings, settled_order
from factorglass.readers.log import Log

BLANKS = ("", "-", "--", "—", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "<na>", "\\n")
_TRUE = ("1", "true", "t", "yes", "y", "是")
_FALSE = ("0", "false", "f", "no", "n", "否")
_SAMPLE = 16
_SUFFIXES = {"万": 1e4, "亿": 1e8, "万亿": 1e12}
_COMMA_IS_DECIMAL = r"^[-+]?(0|\d{4,})?,\d|,(\d{1,2}|\d{4,})(\D|$)|\.\d{3}[.,]"
_POINT_IS_DECIMAL = r"^[-+]?(0|\d{4,})?\.\d|\.(\d{1,2}|\d{4,})(\D|$)|,\d{3}[.,]"


def per_distinct(
    values: pl.Series, convert: Callable[[str], object], dtype: pl.DataType | type[pl.DataType]
) -> pl.Series:
    """`convert` applied to the text of each cell, at the cost of one call per distinct value."""
    texts, positions = _distinct(values)
    return pl.Series(values.name, [convert(text) for text in texts], dtype).gather(positions)


def _distinct(values: pl.Series) -> tuple[list[str], pl.Series]:
    """The texts of the distinct values, and each cell's position among them: null for a null."""
    if values.dtype != pl.String:
        distinct = values.unique().drop_nulls()
        numbers = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
        positions = values.replace_strict(distinct, numbers, default=None, return_dtype=pl.UInt32)
        return distinct.cast(pl.String).to_list(), positions
    # In a file per stock or per day, one column of the key is a few long runs.
    head = values.head(_SAMPLE)
    if len(head) == _SAMPLE and head.n_unique() <= 2 and not values.has_nulls():
        lengths, runs = values.rle().struct.unnest()
        if len(runs) < len(values) / 4:
            texts, positions = _distinct(runs)
            return texts, pl.Series(np.repeat(positions.to_numpy(), lengths.to_numpy()))
    categories = pl.Categories.random()
    coded = values.cast(pl.Categorical(categories))  # the categories last only as long as this does
    return categories.to_series().to_list(), coded.to_physical()


def word(text: object) -> str:
    """A cell in the form in which it is compared: trimmed, in lower case, and 1.0 as 1."""
    return str(text).strip().lower().removesuffix(".0")


def is_blank(values: pl.Series) -> pl.Series:
    return per_distinct(values, lambda text: word(text) in BLANKS, pl.Boolean).fill_null(True)


def as_text(values: pl.Series) -> pl.Series:
    if values.dtype != pl.String:
        return per_distinct(
            values, lambda text: None if text == "NaN" else text.removesuffix(".0"), pl.String
        )
    trimmed = values.str.strip_chars()
    return trimmed.set(trimmed.is_in(("", "--", "nan", "None", "NULL")).fill_null(False), None)


def as_dates(cells: pl.DataFrame, name: str, log: Log) -> pl.Series:
    """A column as dates, null where a cell spells none."""
    values = cells[name]
    if values.dtype == pl.Date:
        return values
    texts, positions = _distinct(values)
    pairs = [readings(text) for text in texts]
    order = settled_order(pairs)
    if order is None:
        unclear = cells.filter(per_distinct(values, lambda text: len(set(readings(text))) > 1, pl.Boolean))
        raise log.error(
            unclear,
            f"{name} {unclear[name][0]!r} is ambiguous: the column doesn't show whether days or months "
            "come first. Write dates as 2024-01-31.",
        )
    return pl.Series(name, [pair[order] for pair in pairs], pl.Date).gather(positions)


def as_flags(cells: pl.DataFrame, name: str, true_when: Collection[str] | None, log: Log) -> pl.Series:
    values = cells[name]
    if true_when is not None:
        return per_distinct(values, lambda text: word(text) in true_when, pl.Boolean)
    if values.dtype == pl.Boolean:
        return values
    meanings = dict.fromkeys(_TRUE, True) | dict.fromkeys(_FALSE, False)
    flags = per_distinct(values, lambda text: meanings.get(word(text)), pl.Boolean)
    refuse_unread(cells, flags, "1, 0, true or false", log)
    return flags


def refuse_unread(cells: pl.DataFrame, read: pl.Series, wanted: str, log: Log) -> None:
    """Raise for the first cell that holds something and yet was read as null."""
    if read.null_count() > cells[read.name].null_count():
        failed = cells.filter(read.is_null())
        failed = failed.filter(~is_blank(failed[read.name]))
        if failed.height:
            raise log.error(failed, f"{read.name} is {str(failed[read.name][0])[:60]!r}, not {wanted}.")


def is_finite(values: pl.Series) -> bool:
    """Whether no value is NaN or infinite. A sum shows that in one cheap pass."""
    return math.isfinite(values.sum()) or values.is_finite().all()


def as_numbers(cells: pl.DataFrame, units: Mapping[str, float], log: Log) -> list[pl.Series]:
    """The columns named in `units` as Float64 times their unit, null where a cell spells no number."""
    plain = {name: cells[name].cast(pl.Float64, strict=False) for name in units}
    if any(plain[name].null_count() > cells[name].null_count() for name in units):
        texts = cells.select(_tidied(pl.col(name)) for name in units if cells[name].dtype == pl.String)
        comma = _comma_is_decimal(texts, cells, log)
        plain |= {text.name: _spelled(text, comma, units[text.name]) for text in texts}
    scaled = (values if units[name] == 1 else values * units[name] for name, values in plain.items())
    return [values if is_finite(values) else values.fill_nan(None) for values in scaled]


def _tidied(text: pl.Expr) -> pl.Expr:
    """Numbers without spaces, and with a plain minus for a typographer's or for an accountant's brackets."""
    text = text.str.normalize("NFKC").str.replace_all(r"[\s'’]", "").str.replace("−", "-")
    return text.str.replace(r"^\((.+)\)$", "-$1")


def _comma_is_decimal(texts: pl.DataFrame, cells: pl.DataFrame, log: Log) -> bool:
    """Settled by all of a file's numbers together, since 1,234 alone could be either."""

    def first(pattern: str) -> tuple[pl.DataFrame, str] | None:
        for text in texts:
            found = text.str.contains(pattern) & text.str.contains(r"^[-+]?[\d.,]+([eE][-+]?\d+|[%万亿]*)$")
            if found.any():
                return cells.filter(found), text.name
        return None

    comma = first(_COMMA_IS_DECIMAL)
    unclear = comma or first(",")
    if unclear and bool(comma) == bool(first(_POINT_IS_DECIMAL)):
        rows, name = unclear
        raise log.error(
            rows,
            f"{name} {rows[name][0]!r} is ambiguous: the file doesn't show whether a comma marks decimals "
            "or thousands. Write numbers as 1234.5.",
        )
    return bool(comma)


def _spelled(text: pl.Series, comma: bool, unit: float) -> pl.Series:
    """Numbers with separators of thousands, a decimal comma, a percent sign, 万 or 亿."""
    mark, group = (",", ".") if comma else (".", ",")
    digits = text.str.strip_chars_end("%万亿")
    grouped = digits.str.contains(rf"^[-+]?\d{{1,3}}([{group}]\d{{3}})+([{mark}]\d*)?$")
    digits = digits.str.replace_all(group, "", literal=True).zip_with(grouped.fill_null(False), digits)
    # A percent sign is the cell's own unit, so it replaces the column's.
    multiples = {"": 1.0, "%": 0.01 / unit, **_SUFFIXES}
    multiple = text.str.extract("([%万亿]*)$").replace_strict(
        multiples, default=None, return_dtype=pl.Float64
    )
    return digits.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False) * multiple
