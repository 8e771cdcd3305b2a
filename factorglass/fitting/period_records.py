"""A period's `importance` table, as the records that pruning by period judges."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.selection.pruning import PeriodRecord


def period_records(importance: pl.DataFrame, features: Sequence[str]) -> dict[str, PeriodRecord]:
    """By model. A method that a model lacks, such as a linear model's splits, ranks all factors alike."""
    ordered = importance.filter(pl.col("factor").is_in(features)).sort(
        "date", pl.col("factor").cast(pl.Enum(features))
    )
    parts = ordered.partition_by("model", "method", as_dict=True)

    def matrix(model: str, method: str) -> Floats:
        part = parts.get((model, method))
        return (
            np.zeros((1, len(features)))
            if part is None
            else part["value"].to_numpy().reshape(-1, len(features))
        )

    return {
        model: PeriodRecord(matrix(model, "permutation"), matrix(model, "shap"), matrix(model, "splits"))
        for model in ordered["model"].unique()
    }
