"""Published tables that have a column for each factor, as the views read them."""

import numpy as np
import polars as pl

from factorglass.arrays import Floats


def factor_columns(shap: pl.DataFrame) -> list[str]:
    """The factors in a date's rows of `shap`. Another year's mined factors are all null there."""
    keys = ("date", "code", "model", "base")
    return [one.name for one in shap.iter_columns() if one.name not in keys and not one.null_count()]


def factor_matrix(rows: pl.DataFrame, factors: list[str]) -> Floats:
    """(rows, factors); NaN at gaps and for a factor that `rows` lacks."""
    matrix, columns = np.full((len(rows), len(factors)), np.nan, order="F"), rows.to_dict()
    for at, name in enumerate(factors):
        if name in columns:
            matrix[:, at] = columns[name].to_numpy()
    return matrix


def side_by_side(head: pl.DataFrame, factors: pl.DataFrame) -> pl.DataFrame:
    """A factor that is named like one of `head`'s columns gets a suffix."""
    return head.hstack(factors.rename({n: f"{n} (factor)" for n in head.columns if n in factors.columns}))
