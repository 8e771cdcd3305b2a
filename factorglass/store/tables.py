"""Tables as a store's Parquet files."""

import io
from collections.abc import Iterable
from datetime import date

import polars as pl

from factorglass.store.manifest import StoredFile
from factorglass.store.store import Store


def put_table(
    store: Store, rows: pl.DataFrame, day: date | None = None, *, simulated: bool = False
) -> StoredFile:
    """The same rows always give the same bytes, and so the same file."""
    buffer = io.BytesIO()
    rows.rechunk().write_parquet(
        buffer,
        compression="snappy",
        row_group_size=250_000,
        metadata={"factorglass": "simulated market"} if simulated else None,
    )
    return store.put(buffer.getvalue(), "parquet", rows=len(rows), day=day)


def scan(store: Store, files: Iterable[StoredFile], schema: pl.Schema | None = None) -> pl.LazyFrame:
    """The files as one table. With a `schema`, a file may lack some of its columns."""
    paths = [store.path(file) for file in files]
    return pl.scan_parquet(paths, glob=False, schema=schema, missing_columns="insert" if schema else "raise")


def read(store: Store, file: StoredFile) -> pl.DataFrame:
    return scan(store, [file]).collect(engine="in-memory")
