"""One date's raw factors through every preprocessing step."""

from collections.abc import Sequence

import numpy as np

from factorglass.arrays import Flags, Floats, Ints
from factorglass.preprocessing import steps
from factorglass.preprocessing.neutralise import residuals
from factorglass.preprocessing.settings import Preprocessing

SIZE_FACTORS = ("wp.size", "ht.ln_capital")


def clean(
    values: Floats, names: Sequence[str], sectors: Ints, log_size: Floats, settings: Preprocessing
) -> tuple[Floats, Flags]:
    """The cleaned factors (kept stocks, factors), and which of the stocks were kept.

    `sectors` numbers each stock's level-1 sector, -1 for none. A factor that no stock has stays empty and
    drops nobody. Filling from a stock's own past needs other dates, so the caller has done it already.
    """
    low, high = steps.outlier_bounds(values, settings.outliers)
    kept = np.ones(len(values), dtype=bool)
    if settings.drop_outliers:
        kept &= ~((values < low) | (values > high)).any(axis=1)
    if settings.gaps == "drop":
        gaps = np.isnan(values)
        kept &= ~gaps[:, ~gaps.all(axis=0)].any(axis=1)
    if not kept.all():
        values, sectors, log_size = np.asfortranarray(values[kept]), sectors[kept], log_size[kept]
    if not len(values):
        return values, kept
    values = steps.filled(np.clip(values, low, high), settings.gaps, sectors)
    if settings.rank_first:
        values = steps.scaled(values, "rank")
    if settings.neutralise:
        values = neutralised(values, names, sectors, log_size, settings.neutralise)
    return steps.scaled(values, settings.scale), kept


def neutralised(
    values: Floats, names: Sequence[str], sectors: Ints, log_size: Floats, on: Sequence[str]
) -> Floats:
    """Residuals on `industry`, `size` and named factors. No factor is neutralised against itself."""
    controls = {name: values[:, names.index(name)] for name in on if name not in ("industry", "size")}
    if "size" in on:
        controls["size"] = log_size
    by_controls: dict[tuple[str, ...], list[int]] = {}
    for column, name in enumerate(names):
        own = (name, "size") if name in SIZE_FACTORS else (name,) if name != "size" else ()
        by_controls.setdefault(tuple(c for c in controls if c not in own), []).append(column)
    result = np.empty(values.shape, order="F")
    for chosen, columns in by_controls.items():
        matrix = np.array([controls[name] for name in chosen]).reshape(len(chosen), len(values)).T
        # A stock that lacks a control counts as average in it, and so keeps its factors.
        matrix = np.nan_to_num(matrix - steps.means(matrix))
        result[:, columns] = residuals(values[:, columns], sectors if "industry" in on else None, matrix)
    return result
