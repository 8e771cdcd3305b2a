"""Reading what a store has published."""

from __future__ import annotations

import os
from collections.abc import Sequence
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

from factorglass.errors import StoreError, nearest
from factorglass.store.manifest import Manifest, StoredFile
from factorglass.store.store import Store
from factorglass.store.tables import scan

if TYPE_CHECKING:
    from factorglass.models.saving import ModelSet


class Published:
    """One version of a study, or of the inputs. Later runs don't change what it reads."""

    def __init__(self, store: Store, manifest: Manifest) -> None:
        self.store, self.manifest = store, manifest

    def has(self, table: str) -> bool:
        return table in self.manifest.tables

    def table(self, table: str, dates: Sequence[date] | None = None) -> pl.LazyFrame:
        """The whole table, or only those `dates`, in which case no other date's file is opened."""
        if not self.has(table):
            raise StoreError(
                f"{self.manifest.name!r} has no table {table!r}. {nearest(table, self.manifest.tables)}"
            )
        files = self.manifest.tables[table]
        schema = self._union_schema(files) if self.manifest.recipe.get("mining") else None
        if dates is None:
            return scan(self.store, files, schema)
        wanted = {*dates, None}
        chosen = [file for file in files if file.date in wanted]
        rows = scan(self.store, chosen or files[:1], schema)
        return rows if chosen and chosen[0].date else rows.filter(pl.col("date").is_in(list(dates)))

    def _union_schema(self, files: Sequence[StoredFile]) -> pl.Schema:
        """Mined factors change once a year, and a table's columns with them."""
        yearly = {file.date and file.date.year: file for file in files}
        schemas = [scan(self.store, [file]).collect_schema() for file in yearly.values()]
        return pl.Schema({name: dtype for schema in schemas for name, dtype in schema.items()})

    def forecast_models(self, day: date) -> list[ModelSet]:
        """The fits whose mean made that date's scores, oldest first."""
        return [
            load_models(self.store, self.manifest.models[entry])
            for entry in self.manifest.dates[day].forecast
        ]

    def fitted_models(self, day: date) -> ModelSet | None:
        """In a daily study, the fit to that date's own label, once it is known."""
        entry = self.manifest.dates[day].fit
        return load_models(self.store, self.manifest.models[entry]) if entry else None


def load_models(store: Store, file: StoredFile) -> ModelSet:
    from factorglass.models.saving import ModelSet  # brings in numba, which reading tables doesn't need

    if not store.is_intact(file):
        raise StoreError(f"The model file {file.path} is damaged. Run its study again to mend it.")
    return ModelSet.from_bytes(store.path(file).read_bytes())


class StoreReader:
    """What `factorglass.open` returns."""

    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.store = Store(root)
        self.store.require()

    def names(self) -> list[str]:
        """The published studies, and `inputs`."""
        return self.store.names()

    def versions(self, name: str) -> list[int]:
        return self.store.versions(name)

    def published(self, name: str, version: int | None = None) -> Published:
        """The latest version, or the one named, pinned so that all its tables agree."""
        return Published(self.store, self.store.manifest(name, version))

    def table(self, name: str, table: str, version: int | None = None) -> pl.LazyFrame:
        """A table of the latest version, or of the one named."""
        return self.published(name, version).table(table)
