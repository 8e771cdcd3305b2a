"""Snapshots of the input tables, and the digests of their contents."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import polars as pl

from factorglass.errors import InputError
from factorglass.market.tables import INPUT_TABLES, dated
from factorglass.store.digests import Digest, KnownInputs, put_digests, read_digests
from factorglass.store.manifest import INPUTS, Manifest, StoredFile
from factorglass.store.store import Store
from factorglass.store.tables import put_table, scan

DIGESTS = "digests"
_ALWAYS = date(1900, 1, 1)


def input_tables(store: Store, snapshot: Manifest) -> dict[str, pl.LazyFrame]:
    return {name: scan(store, files) for name, files in snapshot.tables.items()}


def require_intact(store: Store, snapshot: Manifest) -> None:
    if damaged := next((table for table, file in snapshot.files() if not store.is_intact(file)), None):
        raise InputError(
            f"The stored input `{damaged}` is damaged. Ingest the files that it came from again."
        )


def put_input(store: Store, name: str, rows: pl.DataFrame, *, simulated: bool) -> list[StoredFile]:
    """The large tables get a file for each year, so that a new day adds one file to the store."""
    if INPUT_TABLES[name].key[0] != "date" or rows.is_empty():
        return [put_table(store, rows, simulated=simulated)]
    years = _runs(rows["date"].dt.year())
    return [put_table(store, rows[span], simulated=simulated) for _, span in years]


def next_snapshot(
    store: Store,
    latest: Manifest | None,
    changed: Mapping[str, pl.DataFrame],
    *,
    simulated: bool,
    since: Mapping[str, date] | None = None,
) -> Manifest:
    """Store the `changed` tables, each in key order, and list them with the others.

    One that has a New Year's Day in `since` replaces only the years from then on.
    """
    tables, digests = (dict(latest.tables), read_digests(store, latest)) if latest else ({}, [])
    for name, rows in changed.items():
        start = (since or {}).get(name, date.min)
        with ThreadPoolExecutor(1) as beside:
            hashed = beside.submit(_table_digests, name, rows)
            kept = []
            if start > date.min:
                kept = [file for file in tables[name] if _first_date(store, file) < start]
                rows = rows[rows["date"].search_sorted(start) :]
            tables[name] = kept + put_input(store, name, rows, simulated=simulated)
        digests = [one for one in digests if one[0] != name or one[1] < start]
        digests += [one for one in hashed.result() if one[1] >= start]
    return Manifest(
        name=INPUTS,
        tables=tables,
        simulated=simulated,
        input_digests=KnownInputs(digests).by_table(),
        digests=put_digests(store, digests),
    )


def _first_date(store: Store, file: StoredFile) -> date:
    day: date = scan(store, [file]).select(pl.col("date").first()).collect().item()
    return day


def _runs(values: pl.Series) -> Iterator[tuple[date, slice]]:
    start = 0
    for length, value in values.rle().struct.unnest().iter_rows():
        yield value, slice(start, start + length)
        start += length


def _events(name: str, rows: pl.DataFrame) -> Iterator[tuple[pl.Series, pl.DataFrame]]:
    """The table taken apart into sets of facts, each with the dates on which they became known."""
    table, rows = INPUT_TABLES[name], dated(name, rows).collect()
    later = [column for column in table.known_later if column in rows.columns]
    for column in later:
        happened = rows.select("code", column).drop_nulls()
        yield happened[column], happened
    if "forward_return" in rows.columns:
        days = rows["date"].unique().sort()
        returns = rows.select("date", "code", "forward_return").filter(pl.col("date") < days[-1])
        yield days.gather(days.search_sorted(returns["date"], side="right")), returns
    # No result reads a stock's name, and vendors rewrite it with every change of ST status.
    unseen = {*later, "forward_return", *["name"] * (name == "stocks")}
    yield rows[table.known_on or "date"].fill_null(_ALWAYS), rows.drop(unseen, strict=False)


def _table_digests(name: str, rows: pl.DataFrame) -> list[Digest]:
    """From the values' bytes, since Polars' own hashes change between releases."""
    found = []
    for days, facts in _events(name, rows):
        if not days.is_sorted():
            order = np.argsort(days.to_numpy(), kind="stable")
            days, facts = days.gather(order), facts[order]
        spans = dict(_runs(days))
        hashes = {day: hashlib.sha256(f"{name} {day} {facts.columns}".encode()) for day in spans}
        for column in facts.get_columns():
            for day, part in zip(spans, _bytes_by_span(column, spans.values()), strict=True):
                hashes[day].update(part)
        found += [(name, day, digest.hexdigest()) for day, digest in hashes.items()]
    return found


def _bytes_by_span(column: pl.Series, spans: Collection[slice]) -> Iterator[memoryview]:
    if column.dtype == pl.String:
        texts = column.fill_null("\0")
        joined = memoryview(texts.str.join("\x1f").item().encode() + b"\x1f")
        starts = np.append(0, np.cumsum(texts.str.len_bytes().to_numpy() + 1, dtype=np.int64))
        return (joined[starts[span.start] : starts[span.stop]] for span in spans)
    values = column.to_physical().cast(pl.Float64).to_numpy()
    return (values[span].data for span in spans)
