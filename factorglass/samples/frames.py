"""Rows of the `features` and `labels` tables as the arrays that models read."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from factorglass.fitting.dataset import Dataset
from factorglass.market.industry import LEVELS
from factorglass.models.sample import Sample

_SECTOR_NAMES = [
    pl.concat_str(pl.lit(f"{depth}:"), pl.concat_str(LEVELS[:depth], separator="/")).alias(level)
    for depth, level in enumerate(LEVELS, 1)
]


def as_sample(rows: pl.DataFrame, features: Sequence[str]) -> Sample:
    """The named features and the sectors of `rows`, in their order."""
    stacked = pl.concat(rows.select(_SECTOR_NAMES).get_columns())
    names = tuple(sorted(filter(None, stacked.unique().to_list())))
    positions = np.nan_to_num(stacked.cast(pl.Enum(names)).to_physical().to_numpy(), nan=-1).astype(np.int64)
    X = rows[list(features)].to_numpy(order="fortran").astype(np.float32, copy=False)
    return Sample(tuple(features), X, names, np.ascontiguousarray(positions.reshape(3, -1).T))


def as_dataset(rows: pl.DataFrame, features: Sequence[str]) -> Dataset:
    """`rows` of features, in order of date and code, with `label` and `label_end` joined on."""
    return Dataset(
        as_sample(rows, features),
        *(rows[column].to_numpy() for column in ("label", "date", "label_end", "log_size")),
    )
