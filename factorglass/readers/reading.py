"""What reading or merging hands back."""

from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Reading:
    """Input tables in the product's columns, sorted by their keys, and what was read, assumed and changed."""

    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
