from datetime import date

import polars as pl
import pytest

from factorglass.errors import InputError
from factorglass.portfolio import attribute

DAY = date(2021, 3, 1)
WEIGHTS = pl.DataFrame(
    {"date": DAY, "code": ["A", "B", "C"], "weight": [0.75, 0.25, 0], "benchmark": [0.5, 0.25, 0.25]}
)
SHAP = pl.LazyFrame(
    {
        "date": DAY,
        "code": ["A", "B", "D"],
        "model": "linear",
        "base": 1.0,
        "wp.size": [2.0, -2, 9],
        "weight": [0.0, 4, 9],
    }
)


def test_each_factor_gets_its_weighted_shap_values():
    assert attribute(WEIGHTS, SHAP).rows() == [
        (DAY, "linear", "base", 1.0, 0.75, 0.25),
        (DAY, "linear", "weight", 1.0, 1.0, 0.0),
        (DAY, "linear", "wp.size", 1.0, 0.5, 0.5),
    ]


def test_no_weights_give_an_empty_table_of_the_same_types():
    assert attribute(WEIGHTS.clear(), SHAP).schema == attribute(WEIGHTS.drop("benchmark"), SHAP).schema


def test_a_table_that_is_not_shap_is_refused():
    with pytest.raises(InputError, match="`base`"):
        attribute(WEIGHTS, SHAP.drop("base"))
