"""Coverage, distribution and stability of sparse factors, such as those from broker reports."""

from collections import deque
from collections.abc import Sequence

import numpy as np
import polars as pl

from factorglass.alpha.tables import DIAGNOSTICS, QUANTILES
from factorglass.arrays import Floats
from factorglass.errors import InputError, SettingsError
from factorglass.evaluation.panel import Frame, as_lazy, as_matrix, blocks, date_slices, distinct_names
from factorglass.factors.analyst import COUNT_FACTORS
from factorglass.kernels.cross_section import row_rank_correlation


def _covered(factor: str) -> pl.Expr:
    value = pl.col(factor).cast(pl.Float64)
    return pl.when(value.is_finite() & (value != 0) if factor in COUNT_FACTORS else value.is_finite()).then(
        value
    )


def _distribution(block: pl.DataFrame, factor: str) -> pl.LazyFrame:
    value = pl.col(factor)
    return (
        block.lazy()
        .group_by("date")
        .agg(
            factor=pl.lit(factor),
            stocks=pl.len(),
            covered=value.count(),
            coverage=value.count() / pl.len(),
            mean=value.mean(),
            std=value.std(),
            **{name: value.quantile(share, "linear") for name, share in QUANTILES.items()},
        )
    )


def _stability(now: pl.DataFrame, before: pl.DataFrame, factors: list[str]) -> Floats:
    # Both are sorted by code, so what they share lines up.
    pair = (a.filter(pl.col("code").is_in(b["code"].implode())) for a, b in ((now, before), (before, now)))
    return row_rank_correlation(*(as_matrix(rows, factors) for rows in pair))


def analyst_diagnostics(exposures: Frame, factors: Sequence[str], *, lag: int = 1) -> pl.DataFrame:
    """One row for each date and factor of `exposures` (date, code, one column per factor); see `DIAGNOSTICS`.

    A stock is covered if it has a finite value which, for a built-in count, isn't 0. The distribution is that
    of the covered stocks. `stability` is the rank correlation with the values `lag` of the table's dates
    earlier, over the stocks covered on both. What can't be worked out is null.
    """
    if lag < 1:
        raise SettingsError(f"`lag` must be at least 1, not {lag}.")
    names = distinct_names(factors)
    rows = as_lazy(exposures, names, ["code"]).select("date", "code", *map(_covered, names))
    recent: deque[pl.DataFrame] = deque(maxlen=lag)
    parts = [pl.DataFrame(schema=DIAGNOSTICS)]
    for unsorted in blocks(rows):
        block, stability = unsorted.sort("date", "code"), []
        for day, span in date_slices(block):
            section = block[span]
            if section["code"].n_unique() < len(section):
                raise InputError(f"The exposures repeat a code on {day}.")
            known = len(recent) == lag
            stability.append(_stability(section, recent[0], names) if known else np.full(len(names), np.nan))
            recent.append(section)
        summary = (
            pl.concat(_distribution(block, name) for name in names)
            .collect()
            .sort("date", maintain_order=True)
        )
        parts.append(
            summary.with_columns(stability=np.concatenate(stability)).fill_nan(None).cast(DIAGNOSTICS)
        )
    return pl.concat(parts)
