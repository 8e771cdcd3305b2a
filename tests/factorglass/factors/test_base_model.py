from datetime import date

import numpy as np
import polars as pl
import pytest

from factorglass.factors.catalogue import FACTORS
from factorglass.factors.compute import compute_factors
from factorglass.market.market import Market

NAMES = ("base.ROE", "base.ROE_change", "wp.ROE", "ht.ROE_G_q")
STATEMENTS = pl.DataFrame(
    [
        (date(2018, 12, 31), 20.0, 80.0),
        (date(2019, 3, 31), 5.0, 100.0),
        (date(2019, 6, 30), 11.0, 106.0),
        (date(2019, 12, 31), 33.0, 110.0),
        (date(2020, 3, 31), 10.0, 120.0),
        (date(2020, 6, 30), 22.0, 132.0),
    ],
    ["period_end", "net_profit", "equity"],
    orient="row",
).with_columns(code=pl.lit("A"))


def values(statements):
    bars = pl.DataFrame({"date": [date(2020, 9, 1)], "code": "A", "close": 1.0})
    market = Market({"bars": bars, "statements": statements})
    return [
        one.item()
        for one in compute_factors([FACTORS[name] for name in NAMES], market, np.array([0])).values()
    ]


def test_one_quarter_over_the_equity_before_it():
    assert values(STATEMENTS)[:2] == pytest.approx([12 / 120, 12 / 120 - 6 / 100])


def test_annual_statements_fall_back():
    assert values(STATEMENTS.filter(pl.col("period_end").dt.month() == 12)) == pytest.approx([0.3, 0.2] * 2)
