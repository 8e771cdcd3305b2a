"""A date's `exposures` and `features` tables, from its cross-section."""

from collections.abc import Sequence
from datetime import timedelta

import numpy as np
import polars as pl

from factorglass.arrays import Floats, Ints
from factorglass.factors.definition import Factor
from factorglass.preprocessing.clean import clean
from factorglass.preprocessing.settings import Preprocessing
from factorglass.samples.exposures import CrossSection

OWN_PAST = timedelta(days=31)
"""How far back a gap looks for the stock's own values."""


def sector_numbers(rows: pl.DataFrame) -> Ints:
    """Each row's level-1 sector, numbered from 0; -1 for none."""
    return (rows["level1"].rank("dense").cast(pl.Int64) - 1).fill_null(-1).to_numpy()


def _with_columns(rows: pl.DataFrame, names: Sequence[str], values: np.ndarray) -> pl.DataFrame:
    return rows.hstack([pl.Series(n, v, nan_to_null=True) for n, v in zip(names, values.T, strict=True)])


def exposures_table(section: CrossSection, names: Sequence[str]) -> pl.DataFrame:
    return _with_columns(section.rows[["date", "code"]], names, section.values)


def filled_from_past(section: CrossSection, past: Sequence[CrossSection]) -> CrossSection:
    """Gaps filled with the stock's own mean over the `past` cross-sections."""
    totals, counts = np.zeros((2, *section.values.shape))
    codes = pl.Enum(section.rows["code"])
    for earlier in past:
        places = earlier.rows["code"].cast(codes, strict=False).to_physical()
        values = earlier.values[places.is_not_null().to_numpy()]
        totals[places.drop_nulls().to_numpy()] += np.nan_to_num(values)
        counts[places.drop_nulls().to_numpy()] += ~np.isnan(values)
    means = totals / np.where(counts, counts, np.nan)
    return CrossSection(section.rows, np.where(np.isnan(section.values), means, section.values))


def features_table(
    section: CrossSection, factors: Sequence[Factor], supplied: Sequence[str], settings: Preprocessing
) -> pl.DataFrame:
    """The cross-section's rows with each factor as the models read it, in float32."""
    names = [*(factor.name for factor in factors), *supplied]
    values: Floats = section.values
    if settings.signed:
        values = values * np.array([factor.direction or 1 for factor in factors] + [1] * len(supplied))
    width, rows = len(factors) if settings.supplied_clean else len(names), section.rows
    if width:
        sectors = sector_numbers(rows)
        cleaned, kept = clean(
            values[:, :width], names[:width], sectors, rows["log_size"].to_numpy(), settings
        )
        values = np.hstack([cleaned, values[kept, width:]]) if width < len(names) else cleaned
        rows = rows if kept.all() else rows.filter(kept)
    return _with_columns(rows, names, values.astype(np.float32, order="F"))
