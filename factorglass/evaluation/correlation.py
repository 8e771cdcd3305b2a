"""Each date's correlation between factors and a label, one column per factor."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.evaluation.panel import Frame, as_lazy, as_matrix, date_blocks, date_slices
from factorglass.kernels.cross_section import row_correlation, row_rank_correlation


def rank_ic(frame: Frame, factors: Sequence[str], label: str) -> pl.DataFrame:
    """Spearman's correlation of each factor with `label`: `date`, sorted, and one column per factor.

    Each pair uses the rows where both are finite, and ties share their mean rank. Null where either is
    constant on those rows, or there are too few.
    """
    return _by_date(frame, factors, label, row_rank_correlation)


def ic(frame: Frame, factors: Sequence[str], label: str) -> pl.DataFrame:
    """Pearson's correlation of each factor with `label`, laid out as by `rank_ic`."""
    return _by_date(frame, factors, label, row_correlation)


def _by_date(
    frame: Frame, factors: Sequence[str], label: str, correlate: Callable[[Floats, Floats], Floats]
) -> pl.DataFrame:
    names = [factors] if isinstance(factors, str) else list(dict.fromkeys(factors))
    rows = as_lazy(frame, [*names, label]).select(*dict.fromkeys(["date", *names, label]))
    found = []
    for days in date_blocks(rows):
        block = rows.filter(pl.col("date").is_between(days[0], days[-1])).sort("date").collect()
        values = as_matrix(block, [*names, label])
        for day, span in date_slices(block):
            signals = values[:-1, span]
            found.append((day, *correlate(signals, np.tile(values[-1, span], (len(names), 1)))))
    schema = {"date": pl.Date, **dict.fromkeys(names, pl.Float64)}
    return pl.DataFrame(found, schema, orient="row").fill_nan(None)
