from datetime import date

import numpy as np
import polars as pl
import pytest

from factorglass.alpha.increment import date_tables
from factorglass.alpha.settings import Alpha

LENGTH = 250**-0.5


def one_date(alpha=None, **changes):
    stocks = {
        "date": date(2020, 1, 2),
        "base": [1.0, 1, -1, -1],
        "new": [1.0, -1, 1, -1],
        "level1": "A",
        "log_size": 1.0,
        "label": [0.03, -0.03, 0.03, -0.03],
        "holding_return": [0.04, 0, 0.02, -0.02],
    }
    tables = date_tables([pl.DataFrame(stocks | changes)], ["base", "new"], alpha or Alpha(("x",)), 243)
    return tables["alpha_dates"].rows_by_key("model", named=True, unique=True)


def test_four_stocks_by_hand():
    base, new = one_date().values()
    assert (base["realised"], base["increment"]) == (pytest.approx(0.02 * LENGTH), None)
    assert (new["ic"], new["base_correlation"]) == pytest.approx((1, 0))
    assert (new["realised"], new["expected"]) == pytest.approx((0.04 * LENGTH, 0.02 * LENGTH))
    assert new["with_base"] == pytest.approx(0.06 / 2**0.5 * LENGTH)
    assert new["increment"] == pytest.approx(new["with_base"] - base["realised"])


def test_the_sum_follows_the_weights():
    summed = np.array([4, 2, -2, -4])
    expected = summed @ [0.04, 0, 0.02, -0.02] / np.linalg.norm(summed) * LENGTH
    assert one_date(Alpha(("x",), base_weight=3))["new"]["with_base"] == pytest.approx(expected)


def test_a_sector_bet_holds_nothing():
    assert one_date(level1=["A", "B", "A", "B"])["new"]["realised"] == 0


def test_a_date_whose_returns_are_unknown_has_only_correlations():
    new = one_date(label=[np.nan] * 4, holding_return=[np.nan] * 4)["new"]
    assert (new["ic"], new["realised"], new["increment"], new["base_correlation"]) == (None, None, None, 0)
