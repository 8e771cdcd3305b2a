from datetime import date

import polars as pl
import pytest

from factorglass.errors import ContractError
from schemas.artifacts import CONTRACTS

SHAP = pl.DataFrame(
    {"date": date(2020, 1, 2), "code": ["A", "B"], "model": "linear", "base": 0.5, "size": [0.1, 0.2]}
).cast({pl.Float64: pl.Float32})


def with_size(value):
    return SHAP.with_columns(size=pl.Series([0.1, value], dtype=pl.Float32))


@pytest.mark.parametrize(
    "rows, words",
    [
        (with_size(float("nan")), ["finite", "B"]),
        (with_size(float("inf")), ["finite", "B"]),
        (with_size(None), ["every factor has a value", "B"]),
        (SHAP.with_columns(code=pl.lit("A")), ["appears once", "A"]),
        (SHAP.with_columns(model=pl.lit(None, pl.String)), ["`model` has a value"]),
        (SHAP.drop("base"), ["lacks the column `base`"]),
        (SHAP.cast({"size": pl.Float64}), ["Float32"]),
    ],
)
def test_a_breach_names_the_table_the_rule_and_the_rows(rows, words):
    CONTRACTS["shap"].enforce(SHAP)
    with pytest.raises(ContractError) as caught:
        CONTRACTS["shap"].enforce(rows)
    assert all(word in str(caught.value) for word in ["`shap`", *words]), caught.value


def test_a_label_must_end_after_its_date():
    day = date(2020, 1, 2)
    with pytest.raises(ContractError, match="`label_end` is after `date`"):
        CONTRACTS["labels"].enforce(pl.DataFrame({"date": day, "code": "A", "label": 1.0, "label_end": day}))
