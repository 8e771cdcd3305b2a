from datetime import date

import numpy as np
import polars as pl
import pytest

from factorglass.errors import InputError
from factorglass.market.industry import with_sectors
from factorglass.market.market import Market

DAYS = [date(2020, 1, day) for day in (6, 7, 8, 9)]
# A splits two for one on the third day; B is suspended on the second and third.
BARS = pl.DataFrame(
    [
        *zip("AAAA", DAYS, [10.0, 11.0, 6.05, 6.05], [10.0, 10.0, 5.5, 6.05], strict=True),
        *zip("BB", DAYS[::3], [20.0, 21.0], [20.0, 20.0], strict=True),
    ],
    ["code", "date", "close", "pre_close"],
    orient="row",
)


def test_returns_pass_through_a_split_and_a_suspension():
    market = Market({"bars": BARS})
    np.testing.assert_allclose(market.returns.T, [[np.nan, 0.1, 0.1, 0], [np.nan, np.nan, np.nan, 0.05]])
    np.testing.assert_allclose(market.price.T, [[10, 11, 12.1, 12.1], [20, 20, 20, 21]])


def test_a_price_is_carried_in_from_before_the_start_and_nothing_comes_from_after_the_end():
    stocks = pl.DataFrame(
        {"code": ["A", "C"], "list_date": [DAYS[0], DAYS[3]], "delist_date": [DAYS[3], None]}
    )
    market = Market({"bars": BARS, "stocks": stocks}, DAYS[2], DAYS[2])
    assert market.price.shape == (1, 2) and market.price[0, 1] == 20
    assert market.inputs["bars"].collect()["date"].max() == DAYS[2]
    assert market.inputs["stocks"].collect().rows() == [("A", DAYS[0], None)]


def test_a_sector_holds_from_its_start_until_the_next_or_its_end():
    industry = pl.DataFrame(
        {"code": "A", "start": DAYS[1:3], "end": [None, DAYS[3]], "level1": ["old", "new"]}
    )
    sectors = with_sectors(BARS.select("date", "code"), {"industry": industry})
    assert sectors["level1"].to_list() == [None, "old", "new", None, None, None]


@pytest.mark.parametrize(
    ("bars", "problem"),
    [
        (BARS.to_pandas(), "must be a Polars table"),
        (BARS.cast({"date": pl.Datetime}), "`date` column of type Date"),
        (BARS.drop("code"), "`code` column of type String"),
    ],
)
def test_bars_of_another_form_are_refused(bars, problem):
    with pytest.raises(InputError, match=problem):
        Market({"bars": bars})
