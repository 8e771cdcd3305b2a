"""The digest of what was known on any date. Light to import, since `status` must answer at once."""

import hashlib
from bisect import bisect_right
from collections.abc import Collection, Iterable
from datetime import date

import orjson

from factorglass.errors import StoreError
from factorglass.store.manifest import Manifest, StoredFile
from factorglass.store.store import Store

Digest = tuple[str, date, str]
"""An input table, a date, and the digest of the table's facts that became known on that date."""


def put_digests(store: Store, digests: Iterable[Digest]) -> StoredFile:
    return store.put(orjson.dumps(sorted(digests)), "json")


def read_digests(store: Store, snapshot: Manifest) -> list[Digest]:
    if snapshot.digests is None or not store.is_intact(snapshot.digests):
        raise StoreError("The inputs' digests are damaged. Ingest any of the input files again.")
    rows = orjson.loads(store.path(snapshot.digests).read_bytes())
    return [(table, date.fromisoformat(day), digest) for table, day, digest in rows]


class KnownInputs:
    """Digests that cover every row known by a date, and so change only when the past is corrected."""

    def __init__(self, digests: Iterable[Digest]) -> None:
        self._chains: dict[str, tuple[list[date], list[str]]] = {}
        for table, day, digest in sorted(digests):
            days, links = self._chains.setdefault(table, ([], [""]))
            days.append(day)
            links.append(hashlib.sha256((links[-1] + digest).encode()).hexdigest())

    @classmethod
    def of(cls, store: Store, snapshot: Manifest) -> "KnownInputs":
        return cls(read_digests(store, snapshot))

    def by_table(self) -> dict[str, str]:
        return {table: links[-1] for table, (_, links) in self._chains.items()}

    def days(self, table: str) -> list[date]:
        """The dates on which the table has something new; none if it is absent."""
        return sorted(set(self._chains[table][0])) if table in self._chains else []

    def digest(self, day: date, tables: Collection[str] | None = None) -> str:
        """Of those tables, or of all, as they stood at `day`'s close."""
        chosen = [chain for table, chain in self._chains.items() if tables is None or table in tables]
        known = "".join(links[bisect_right(days, day)] for days, links in chosen)
        return hashlib.sha256(known.encode()).hexdigest()[:32]
