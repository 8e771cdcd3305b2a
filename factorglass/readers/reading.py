"""What reading or merging hands back."""

from dataclasses import dataclass, field

import polars as pl


@dataclass(frozen=True)
class Reading:
    """Input tables in the product's columns, sorted by their keys, and what was read, assumed and changed."""

    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    pending: dict[str, pl.DataFrame] = field(default_factory=dict)
    """Rows that only `merge_inputs` can place: `bars` without a price, undated corrections to `statements`
    and `holders`, and the `names` and `sector_names` that complete other tables."""
    recovered: pl.DataFrame | None = None
    """The date and code of each bar whose traded prices were worked out from adjusted ones."""
