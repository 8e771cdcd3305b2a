"""Put the rows of many files together as one table."""

from dataclasses import dataclass

import polars as pl

from factorglass.readers.layout import Layout
from factorglass.readers.log import FILE, LINE, Log
from factorglass.readers.messages import some_rows
from factorglass.readers.overlay import Overlay
from factorglass.readers.units import SERIES
from factorglass.readers.vendor import INGREDIENTS, TABLES


@dataclass(frozen=True)
class Part:
    """The rows that one layout gives to one table."""

    layout: Layout
    rows: pl.DataFrame
    recovered: bool = False


def with_required(name: str, rows: pl.DataFrame, log: Log) -> pl.DataFrame:
    """`rows` less those without a required value. A row without its key is refused."""
    table = TABLES[name]
    for column in table.required:
        if column not in rows or not rows[column].has_nulls() or (name, column) == ("bars", "close"):
            continue
        if column in table.key and column != "broker":
            raise log.error(rows.filter(pl.col(column).is_null()), f"`{name}` needs a {column} in every row.")
        rows = log.keep(rows, pl.col(column).is_not_null(), f"rows of {name} without a {column}")
    return rows


def refuse_repeats(name: str, part: Part, repeated: pl.DataFrame, log: Log) -> None:
    """Raise for a key that one file repeats, or that two like files in one folder disagree about.

    Vendors' pages overlap, so their files may repeat a row unchanged.
    """
    key = [column for column in TABLES[name].key if column in repeated]
    values = [column for column in repeated.columns if column not in (*key, FILE, LINE)]
    distinct = repeated if part.layout.is_own else repeated.unique([FILE, *key, *values], maintain_order=True)
    wrong = distinct.filter(pl.len().over(FILE, *key) > 1)
    if not wrong.height and not part.recovered and name in ("bars", "index", "exposures"):
        folder = pl.Series([source.argument for source in log.sources]).gather(repeated[FILE])
        compared = values if name == "exposures" else [column for column in values if column == "close"]
        differ = [
            (pl.col(column).max() - pl.col(column).min()).over("__folder__", *key)
            > 1e-6 * pl.col(column).abs()
            for column in compared
        ]
        wrong = repeated.with_columns(__folder__=folder).filter(pl.any_horizontal(False, *differ))
    if wrong.height:
        wrong = wrong.sort(*key, FILE, LINE)
        raise log.error(
            wrong.slice(1),
            f"`{name}` has a repeated key ({', '.join(key)}), first seen in {log.place(wrong)}. Repeated in "
            f"{some_rows(wrong.unique(key, maintain_order=True))} Keep one of each, or ingest a correction "
            "afterwards.",
        )


def in_order(name: str, columns: list[str]) -> list[str]:
    """`columns` in the table's own order, then any others as they come."""
    return [
        *(c for c in TABLES[name].columns if c in columns),
        *(c for c in columns if c not in TABLES[name].columns),
    ]


def combined(name: str, parts: list[Part], log: Log) -> pl.DataFrame:
    """One row per key, sorted. Parts complete each other, and later ones win. `parts` is used up."""
    overlay = Overlay([part.rows for part in parts], TABLES[name].key)
    if overlay.overlaps:
        for number, part in enumerate(parts):
            refuse_repeats(name, part, overlay.repeated(number), log)
        if name != "names":
            log.note(
                "Rows with the same key were combined. Where they differ, traded prices win over recovered "
                "ones, and otherwise the later file",
                name,
            )
    unused = {FILE, LINE, SERIES, *(INGREDIENTS.get(name, ()) if name != "bars" else ())}
    columns = [column for part in parts for column in part.rows.columns if column not in unused]
    parts.clear()
    return overlay.combine(in_order(name, list(dict.fromkeys(columns))))
