"""Each date's correlation between factors and a label, one column per factor."""

from collections.abc import Callable, Sequence

import polars as pl

from factorglass.arrays import Floats
from factorglass.evaluation.panel import Frame, as_lazy, as_matrix, blocks, date_slices, distinct_names
from factorglass.evaluation.ranks import ranks_beside
from factorglass.kernels.cross_section import average_ranks, row_correlation


def rank_ic(frame: Frame, factors: Sequence[str], label: str) -> pl.DataFrame:
    """Spearman's correlation of each factor with `label`: `date`, sorted, and one column per factor.

    Each pair uses the rows where both are finite, and ties share their mean rank. Null where either is
    constant on those rows, or there are too few.
    """
    return _by_date(frame, factors, label, _spearman)


def ic(frame: Frame, factors: Sequence[str], label: str) -> pl.DataFrame:
    """Pearson's correlation of each factor with `label`, laid out as by `rank_ic`."""
    return _by_date(frame, factors, label, row_correlation)


def _spearman(signals: Floats, label: Floats) -> Floats:
    return row_correlation(
        ranks_beside(average_ranks(signals), label), ranks_beside(average_ranks(label), signals)
    )


def _by_date(
    frame: Frame, factors: Sequence[str], label: str, correlate: Callable[[Floats, Floats], Floats]
) -> pl.DataFrame:
    names = distinct_names(factors)
    rows = as_lazy(frame, [*names, label]).select(*dict.fromkeys(["date", *names, label]))
    found = []
    for unsorted in blocks(rows):
        block = unsorted.sort("date")
        values = as_matrix(block, [*names, label])
        found += [(day, *correlate(values[:-1, span], values[-1:, span])) for day, span in date_slices(block)]
    schema = {"date": pl.Date, **dict.fromkeys(names, pl.Float64)}
    return pl.DataFrame(found, schema, orient="row").fill_nan(None)
