from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.errors import InputError, SettingsError
from factorglass.factors.analyst_diagnostics import DIAGNOSTICS, analyst_diagnostics

DAYS = [date(2021, 1, day) for day in (4, 5, 6)]
FACTORS = ["an.rating_change", "an.coverage_90"]
EXPOSURES = pl.DataFrame(
    {
        "date": [day for day in DAYS for _ in range(4)],
        "code": [*"ABCD", *"BCDE", *"ABCD"],
        "an.coverage_90": [0.0, 1, 2, 6, 3, 2, 1, 9, 0, 1, 3, 2],
        "an.rating_change": [0.0, float("nan"), None, 1, *[None] * 4, 0, 0, 0, 0],
    }
)


def test_a_zero_count_is_uncovered_and_another_zero_is_a_value():
    first = analyst_diagnostics(EXPOSURES, FACTORS).filter(date=DAYS[0]).drop("date", "factor").rows()
    assert first[0] == pytest.approx((4, 2, 0.5, 0.5, 0.5**0.5, 0, 0.25, 0.5, 0.75, 1, None))
    assert first[1] == pytest.approx((4, 3, 0.75, 3, 7**0.5, 1, 1.5, 2, 4, 6, None))


@pytest.mark.parametrize(("lag", "expected"), [(1, [None, -1, -0.5]), (2, [None, None, 0.5])])
def test_stability_matches_stocks_by_code(lag, expected):
    table = analyst_diagnostics(EXPOSURES, FACTORS, lag=lag)
    assert table.filter(factor="an.coverage_90")["stability"].to_list() == pytest.approx(expected)
    assert table.filter(factor="an.rating_change")["stability"].null_count() == 3


def test_row_order_and_blocks_do_not_matter(monkeypatch):
    whole = analyst_diagnostics(EXPOSURES, FACTORS)
    monkeypatch.setattr("factorglass.evaluation.panel.BLOCK_ROWS", 4)
    assert_frame_equal(analyst_diagnostics(EXPOSURES.reverse().lazy(), FACTORS), whole)
    assert analyst_diagnostics(EXPOSURES.clear(), FACTORS).schema == DIAGNOSTICS


def test_bad_input():
    with pytest.raises(InputError, match="no column 'other'"):
        analyst_diagnostics(EXPOSURES, ["other"])
    with pytest.raises(InputError, match="repeat a code on 2021-01-04"):
        analyst_diagnostics(pl.concat([EXPOSURES, EXPOSURES[:1]]), FACTORS)
    with pytest.raises(SettingsError, match="lag"):
        analyst_diagnostics(EXPOSURES, FACTORS, lag=0)
