"""Rows of the `features` and `labels` tables as the arrays that models read."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from factorglass.fitting.dataset import Dataset
from factorglass.market.industry import LEVELS
from factorglass.models.sample import Sample


def as_sample(rows: pl.DataFrame, features: Sequence[str]) -> Sample:
    """The named features and the sectors of `rows`, in their order."""
    paths = rows.select(
        pl.concat_str(pl.lit(f"{depth}:"), pl.concat_str(LEVELS[:depth], separator="/")).alias(
            LEVELS[depth - 1]
        )
        for depth in (1, 2, 3)
    )
    stacked = pl.concat(paths.get_columns())
    names = stacked.drop_nulls().unique().sort()
    positions = stacked.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    X = np.empty((len(rows), len(features)), np.float32, order="F")
    for column, feature in enumerate(features):
        X[:, column] = rows[feature].to_numpy()
    return Sample(tuple(features), X, tuple(names), np.ascontiguousarray(positions.reshape(3, -1).T))


def as_dataset(rows: pl.DataFrame, features: Sequence[str]) -> Dataset:
    """`rows` of features, in order of date and code, with `label` and `label_end` joined on."""
    return Dataset(
        as_sample(rows, features),
        *(rows[column].to_numpy() for column in ("label", "date", "label_end", "log_size")),
    )
