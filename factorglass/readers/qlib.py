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
# Above this a float32 has hardly any fraction left.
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


def _volume_is_as_traded(folders: list[Path], days: int) -> bool:
    """Qlib divides volume by the factor, but some folders keep it as traded: then it is whole."""
    for folder in folders:
        paths = folder / "volume.day.bin", folder / "factor.day.bin"
        if all(path.is_file() for path in paths):
            volume, factor = (_field(path, days) for path in paths)
            telling = volume[(volume > 0) & (volume < _WHOLE_FLOATS) & (factor != 1)]
            if len(telling) >= 10:
                return np.array_equal(telling, telling.round())
    return False


def qlib_sheets(source: Source, log: Log) -> Iterator[Sheet]:
    """A sheet for each stock or index. A row's number is its line in the calendar."""
    recogniser = Recogniser([parse_vendor(QLIB, 1)])
    calendar = source.path / "calendars" / "day.txt"
    days = pl.Series(calendar.read_text(encoding="utf-8-sig").split()).str.to_date("%Y-%m-%d")
    folders = sorted((source.path / "features").iterdir())
    volume_as_traded = _volume_is_as_traded(folders, len(days))
    for folder in folders:
        paths = {name: folder / f"{name}.day.bin" for name in FIELDS}
        fields = {name: _field(path, len(days)) for name, path in paths.items() if path.is_file()}
        if "close" not in fields:
            continue
        if volume_as_traded and {"volume", "factor"} <= fields.keys():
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
