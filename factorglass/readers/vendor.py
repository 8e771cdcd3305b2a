"""A vendor is a map from its file's columns and units to ours. Built-in maps and users' share one form."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from factorglass.errors import SettingsError, nearest
from factorglass.market.tables import INPUT_TABLES, InputTable
from factorglass.readers.cells import word

_LEVELS = dict.fromkeys(("level1", "level2", "level3"), pl.String)
_BARS = INPUT_TABLES["bars"]
TABLES = INPUT_TABLES | {
    # Only bars that were worked out from adjusted prices have this column.
    "bars": replace(_BARS, columns={**_BARS.columns, "estimated": pl.Boolean}),
    # Two tables are read only to complete others: is_st in `bars`, and the levels of `industry`.
    "names": InputTable(
        {"code": pl.String, "name": pl.String, "start": pl.Date},
        required=("code", "name", "start"),
        key=("code", "start"),
        known_on="start",
    ),
    "sector_names": InputTable(
        {"industry_code": pl.String, **_LEVELS},
        required=("industry_code", "level1"),
        key=("industry_code",),
        known_on=None,
    ),
}
_VERSIONS = {"fallback_date": pl.Date, "original": pl.Boolean, "revised": pl.Boolean}
# Columns that a map may name although no table has them: ours are derived from them.
INGREDIENTS: dict[str, Mapping[str, type[pl.DataType]]] = {
    "bars": {
        **dict.fromkeys(("adj_close", "change", "return", "turnover", "float_mv", "total_mv"), pl.Float64),
        **dict.fromkeys(("traded", "suspended"), pl.Boolean),
        "name_then": pl.String,
    },
    "statements": _VERSIONS,
    "holders": _VERSIONS,
    "industry": {"levels": pl.String, "industry_code": pl.String, "last_day": pl.Date},
    "reports": {"quarter": pl.String, "min_price": pl.Float64, "max_price": pl.Float64},
    "calendar": {"traded": pl.Boolean},
}
PRICE_KINDS = ("unknown", "times_factor", "dividends_subtracted")


def column_types(table: str) -> dict[str, type[pl.DataType]]:
    return {**TABLES[table].columns, **INGREDIENTS.get(table, {})}


@dataclass(frozen=True, eq=False)
class Vendor:
    """One vendor's layout of one table."""

    name: str
    table: str
    columns: Mapping[str, tuple[str, ...]]
    """Our column, and the headers that may hold it, best first."""
    needs: tuple[str, ...]
    """Headers that a file must have to be this vendor's."""
    units: Mapping[str, float]
    """Our column, and what to multiply it by."""
    keep: Mapping[str, tuple[str, ...]]
    """A header, and the values of the rows to keep."""
    true_when: Mapping[str, tuple[str, ...]]
    """One of our flags, and the values that mean true."""
    prices: str
    note: str


def _known(where: str, what: str, name: object, known: Collection[str]) -> str:
    if not isinstance(name, str) or name not in known:
        shown = name[:80] if isinstance(name, str) else type(name).__name__
        raise SettingsError(f"{where}: unknown {what} {shown!r}. {nearest(shown, known)}")
    return name


def _texts(where: str, value: object) -> tuple[str, ...]:
    values = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str | int | float) for item in values):
        raise SettingsError(f"{where} must be a name or a list of names.")
    return tuple(map(str, values))


def _section(where: str, entry: Mapping[str, Any], key: str, known: Collection[str] | None) -> dict[str, Any]:
    section = entry.get(key) or {}
    if not isinstance(section, Mapping):
        raise SettingsError(f"{where}: `{key}` must be a map, such as {{name: value}}.")
    return {
        str(name) if known is None else _known(where, f"column in `{key}`", name, known): value
        for name, value in section.items()
    }


def parse_vendor(entry: Mapping[str, Any], position: int) -> Vendor:
    """The vendor that a map describes, or a SettingsError that says what is wrong with the map."""
    if not isinstance(entry, Mapping):
        raise SettingsError(f"Vendor {position} must be a map with `table` and `columns`.")
    name = ", ".join(_texts(f"Vendor {position}: `name`", entry.get("name", f"vendor {position}")))
    where = f"Vendor `{name}`"
    for key in entry:
        _known(where, "setting", key, [setting.name for setting in fields(Vendor)])
    if "table" not in entry or not (entry.get("columns") or "needs" in entry):
        raise SettingsError(f"{where} needs `table`, and `columns` as {{our column: the file's header}}.")
    table = _known(where, "table", entry["table"], TABLES)
    types = column_types(table)

    def lists(key: str, known: Collection[str] | None) -> dict[str, tuple[str, ...]]:
        section = _section(where, entry, key, known)
        return {column: _texts(f"{where}: `{key}.{column}`", value) for column, value in section.items()}

    def words(key: str, known: Collection[str] | None) -> dict[str, tuple[str, ...]]:
        return {column: tuple(map(word, values)) for column, values in lists(key, known).items()}

    columns = lists("columns", types)
    units = _section(where, entry, "units", [column for column in types if types[column] == pl.Float64])
    only_spellings = [headers[0] for headers in columns.values() if len(headers) == 1]
    return Vendor(
        name=name,
        table=table,
        # A column with a unit and no header goes by our own name.
        columns={column: (column,) for column in units} | columns,
        needs=_texts(f"{where}: `needs`", entry.get("needs", only_spellings)),
        units={column: _unit(f"{where}: the unit of {column}", unit) for column, unit in units.items()},
        keep=words("keep", None),
        true_when=words("true_when", [column for column in types if types[column] == pl.Boolean]),
        prices=_known(where, "kind of prices", entry.get("prices", "unknown"), PRICE_KINDS),
        note=" ".join(_texts(f"{where}: `note`", entry.get("note", ""))),
    )


def _unit(where: str, unit: Any) -> float:
    try:
        number = float(unit)  # YAML reads 1e4 as text
    except (TypeError, ValueError):
        number = math.nan
    if not 0 < number < math.inf:
        raise SettingsError(f"{where} must be a number above zero, such as 100 for lots.")
    return number


def parse_vendors(entries: Sequence[Mapping[str, Any]]) -> tuple[Vendor, ...]:
    return tuple(parse_vendor(entry, position) for position, entry in enumerate(entries, 1))


@cache
def built_in(name: str) -> tuple[Vendor, ...]:
    """The maps in one of the files of `maps/`."""
    text = (Path(__file__).parent / "maps" / f"{name}.yaml").read_text(encoding="utf-8")
    return parse_vendors(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
