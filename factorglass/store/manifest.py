"""The JSON document that is one published version of a study, or one snapshot of the inputs."""

import datetime
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, Field

FORMAT = 1
INPUTS = "inputs"
"""The name that the input snapshots are published under."""
NAME_PATTERN = r"^\w[\w.+-]{0,99}$"


class StoredFile(BaseModel, frozen=True):
    path: Annotated[str, Field(pattern=r"^objects/[0-9a-f]{2}/[0-9a-f]{64}\.[a-z]+$")]
    """Relative to the store."""
    sha256: str
    rows: int | None = None
    date: datetime.date | None = None
    """The one date that the file holds; None for a table that covers the whole study."""

    @property
    def short_id(self) -> str:
        return self.sha256[:16]


Artifact = dict[str, StoredFile]
"""The files that one piece of work made, by table name."""


class DateRecord(BaseModel, frozen=True):
    """What one published date was made from."""

    inputs: str
    """The digest of the inputs known at that date's close."""
    forecast: list[str] = []
    """The entries of `models` whose mean made the date's scores."""
    label_end: datetime.date | None = None
    label_inputs: str | None = None
    """The digest of the inputs known at `label_end`."""
    fit: str | None = None
    """In a daily study, the entry of `models` that was fitted to the date's own label."""


class Manifest(BaseModel, frozen=True):
    format: int = FORMAT
    name: str
    version: int = 0
    published_at: datetime.datetime | None = None
    simulated: bool = False
    recipe: dict[str, Any] = {}
    factors: list[str] = []
    skipped: dict[str, str] = {}
    """Factors and outputs that were left out, each with what it needs."""
    inputs_version: int | None = None
    input_digests: dict[str, str] = {}
    """Of each input table that exposures and labels were made from."""
    digests: StoredFile | None = None
    """Of the inputs alone: a JSON list of each table's digest for each date."""
    libraries: dict[str, str] = {}
    tables: dict[str, list[StoredFile]] = {}
    models: dict[str, StoredFile] = {}
    dates: dict[datetime.date, DateRecord] = {}
    missing: list[datetime.date] = []
    """The dates after the first one that those inputs could have scored, but that no run has asked for."""
    artifacts: dict[str, str] = {}
    """The identity of each piece of work behind this version, so that `clean` can keep it."""

    def files(self) -> Iterator[tuple[str, StoredFile]]:
        """Every file that a reader may need, with its table's name."""
        for table, files in self.tables.items():
            yield from ((table, file) for file in files)
        yield from (("models", file) for file in self.models.values())
        if self.digests:
            yield "digests", self.digests
