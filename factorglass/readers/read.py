"""Read files and folders into input tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from factorglass.errors import InputError
from factorglass.market.tables import INPUT_TABLES
from factorglass.readers.reading import Reading


def read_inputs(paths: Sequence[Path], vendors: Sequence[Mapping[str, Any]] = ()) -> Reading:
    """Every input table found in `paths`."""
    found: dict[str, list[pl.DataFrame]] = {}
    for path in paths:
        for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
            if file.suffix not in (".csv", ".parquet"):
                continue
            rows = pl.read_csv(file, try_parse_dates=True) if file.suffix == ".csv" else pl.read_parquet(file)
            fits = [name for name, table in INPUT_TABLES.items() if set(table.required) <= set(rows.columns)]
            if not fits:
                raise InputError(f"{file}: its columns match no input table.")
            named = [name for name in (file.stem, file.parent.name) if name in fits]
            name = named[0] if named else max(fits, key=lambda fit: len(INPUT_TABLES[fit].required))
            types = INPUT_TABLES[name].columns
            kept = [column for column in rows.columns if column in types or name == "exposures"]
            rows = rows.select(pl.col(column).cast(types.get(column, pl.Float64)) for column in kept)
            found.setdefault(name, []).append(rows.fill_nan(None))
    tables = {}
    for name, parts in found.items():
        rows = pl.concat(parts, how="diagonal")
        key = [column for column in INPUT_TABLES[name].key if column in rows.columns]
        tables[name] = (rows.unique(key, keep="first") if name == "reports" else rows).sort(key)
    return Reading(tables, [f"Read {name}: {rows.height:,} rows." for name, rows in tables.items()])
