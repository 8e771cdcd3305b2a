from datetime import date

import polars as pl
import pytest

from factorglass.errors import InputError
from schemas.inputs import validate_input

DAY = date(2024, 1, 2)
BARS = pl.DataFrame({"code": ["A", "B"], "date": DAY, "high": 11.0, "low": 9.0, "close": 10.0, "volume": 0.0})


def with_second(column, value):
    return BARS.with_columns(BARS[column].clone().scatter(1, value))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (BARS.drop("close"), "lacks the column `close`"),
        (with_second("close", None), "close has a value.*B 2024-01-02"),
        (with_second("code", "A"), r"each \(date, code\) appears once.*A 2024-01-02"),
        (pl.concat([BARS, BARS.head(1)]), "appears once.*2 rows: A 2024-01-02"),
        (with_second("close", -1), r"close is above zero.*B 2024-01-02 \(close=-1.0\)"),
        (with_second("close", 12), "close isn't above high.*B 2024-01-02"),
        (with_second("high", 8), "high isn't below low"),
        (with_second("volume", -1), "volume isn't negative"),
        (with_second("volume", float("inf")), "finite.*volume=inf"),
        (with_second("high", float("nan")), "finite.*high=nan"),
    ],
)
def test_broken_bars(rows, message):
    with pytest.raises(InputError, match=f"Table `bars` .*{message}"):
        validate_input("bars", rows)


def test_order_gaps_and_emptiness_are_no_breach():
    for rows in (BARS, BARS.reverse(), with_second("high", None), BARS.clear()):
        assert validate_input("bars", rows) is None


def test_a_users_factor_is_finite():
    rows = pl.DataFrame({"date": DAY, "code": ["A"], "G/PE": float("-inf")})
    with pytest.raises(InputError, match=r"A 2024-01-02 \(G/PE=-inf\)"):
        validate_input("exposures", rows)


def test_weights_sum_to_one():
    rows = pl.DataFrame({"index_code": "000300.SH", "date": DAY, "code": ["A", "B"], "weight": [0.25, 0.75]})
    validate_input("index_weights", rows)
    validate_input("index_weights", rows.drop("weight"))
    with pytest.raises(InputError, match=r"sums to 1.*000300.SH A 2024-01-02"):
        validate_input("index_weights", rows.with_columns(pl.col("weight") * 8))


def test_undated_versions_repeat_too():
    rows = pl.DataFrame({"code": ["A", "A"], "period_end": DAY}).with_columns(
        announce_date=pl.lit(None, pl.Date)
    )
    with pytest.raises(InputError, match="appears once"):
        validate_input("statements", rows)
