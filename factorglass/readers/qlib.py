"""Qlib's binary folders: a float32 file for each stock and field, led by its offset into the calendar."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from factorglass.errors import InputError
from factorglass.readers.layout import Recogniser
from factorglass.readers.log import Log, Source
from factorglass.readers.sheet import Sheet, sheet_of
from factorglass.readers.vendor import parse_vendor

FIELDS = ("open", "high", "low", "close", "volume", "amount", "factor")
QLIB = {
    "name": "Qlib",
    "table": "bars",
    "needs": ["close"],
    "columns": {"adj_factor": "factor"},
    "prices": "times_factor",
}
# Above this every float32 is a whole number.
_WHOLE_FLOATS = 2**22


def is_qlib(folder: Path) -> bool:
    return (folder / "calendars" / "day.txt").is_file() and (folder / "features").is_dir()


def _field(path: Path, days: int) -> np.ndarray:
    stored, values = np.fromfile(path, "<f4"), np.full(days, np.nan)
    if len(stored) and not 0 <= stored[0] <= days - len(stored) + 1:
        raise InputError(f"{path}: its values run past the {days:,} days of calendars/day.txt.")
    if len(stored):
        values[int(stored[0]) : int(stored[0]) + len(stored) - 1] = stored[1:]
    return values


def qlib_sheets(source: Source, log: Log) -> Iterator[Sheet]:
    """A sheet for each stock or index. A row's number is its line in the calendar."""
    recogniser = Recogniser([parse_vendor(QLIB, 1)])
    calendar = source.path / "calendars" / "day.txt"
    days = pl.Series(calendar.read_text(encoding="utf-8-sig").split()).str.to_date("%Y-%m-%d")
    for folder in sorted((source.path / "features").iterdir()):
        paths = {name: folder / f"{name}.day.bin" for name in FIELDS}
        fields = {name: _field(path, len(days)) for name, path in paths.items() if path.is_file()}
        if "close" not in fields:
            continue
        if {"volume", "factor"} <= fields.keys():
            # Qlib divides volume by the factor, but some folders keep it as traded: then it is whole.
            small = fields["volume"][fields["volume"] < _WHOLE_FLOATS]
            if np.array_equal(small, small.round()):
                fields["volume"] = fields["volume"] / fields["factor"]
        place = replace(source, path=folder)
        layout, _, _ = recogniser.locate([["code", "date", *fields]], place)
        columns = [
            pl.repeat(folder.name.upper(), len(days), eager=True),
            days,
            *map(pl.Series, fields.values()),
        ]
        cells = sheet_of(layout, columns, log.register(place), 1).cells
        yield Sheet(layout, cells.filter(pl.col("close").is_not_nan()))
