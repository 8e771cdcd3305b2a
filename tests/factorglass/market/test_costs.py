import numpy as np
import polars as pl
import pytest

from factorglass.market.costs import Lots, stamp_duty


@pytest.mark.parametrize(
    ("day", "rates"),
    [
        ("2007-05-29", (0.001, 0.001)),
        ("2007-05-30", (0.003, 0.003)),
        ("2008-09-18", (0.001, 0.001)),
        ("2008-09-19", (0, 0.001)),
        ("2023-08-25", (0, 0.001)),
        ("2023-08-28", (0, 0.0005)),
    ],
)
def test_stamp_duty_by_date(day, rates):
    buyer, seller = stamp_duty(np.array([day], "datetime64[D]"))
    assert (buyer[0], seller[0]) == rates


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("600000.SH", [0, 100, 200, 300]),
        ("300001.SZ", [0, 100, 200, 300]),
        ("688001.SH", [0, 0, 257, 300]),
        ("920001.BJ", [0, 199, 257, 300]),
        ("AAPL", [99, 199, 257, 300]),
    ],
)
def test_lots_by_board(code, expected):
    shares = np.array([99, 199, 257.5, 299.99999999999994])
    assert Lots.of(pl.Series([code])).round_down(shares, np.zeros(4, dtype=int)).tolist() == expected
