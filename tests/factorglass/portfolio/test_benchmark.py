from datetime import date

import polars as pl
import pytest

from factorglass.errors import InputError
from factorglass.portfolio import Strategy, backtest

DAYS = [date(2021, 3, day) for day in (1, 2, 3, 4)]
BARS = pl.concat(
    pl.DataFrame({"date": DAYS, "code": code, "close": close, "float_shares": shares})
    for code, close, shares in (("A", [10.0, 20.0, 20.0, 22.0], 300.0), ("B", [10.0] * 4, 100.0))
)
SCORES = BARS.filter(code="A").select("date", "code", score=1.0)


def snapshot(day, codes=("A", "B"), **columns):
    return pl.DataFrame({"index_code": "X", "date": day, "code": codes, **columns})


def hold(members, index_code="X", bars=BARS, **inputs):
    inputs |= {"bars": bars} if members is None else {"bars": bars, "index_weights": members}
    return backtest(SCORES, inputs, Strategy("index", index_code, max_deviation=0)).tables


def weights_of_a(tables):
    return tables["weights"].filter(code="A")["weight"].to_list()


@pytest.mark.parametrize("total", [1.0, 100.0])
def test_the_earlier_snapshot_drifts_with_prices_until_the_next(total):
    members = [
        snapshot(DAYS[0], weight=[0.5 * total] * 2),
        snapshot(DAYS[3], weight=[0.1 * total, 0.9 * total]),
    ]
    assert weights_of_a(hold(pl.concat(members))) == pytest.approx([1 / 2, 2 / 3, 2 / 3, 0.1])


def test_members_without_weights_are_weighted_by_float_value_and_those_without_bars_counted():
    tables = hold(snapshot(date(2021, 2, 28), codes=("A", "B", "C")))
    assert weights_of_a(tables)[:2] == pytest.approx([3 / 4, 6 / 7])
    assert tables["rebalances"].select("missing_members", "unscored_benchmark").row(0) == (1, 0.25)


def test_dates_before_the_first_snapshot_are_recorded_and_not_traded():
    tables = hold(snapshot(DAYS[2]))
    assert tables["rebalances"]["outcome"].to_list() == ["no benchmark"] * 2 + ["optimal"] * 2
    assert tables["returns"]["date"].to_list() == [DAYS[3]]


def test_the_published_index_is_the_benchmark_on_the_days_that_it_covers():
    index = pl.DataFrame({"index_code": "X", "date": DAYS[:3], "close": [100.0, 150.0, 153.0]})
    returns = hold(snapshot(DAYS[0], weight=[0.5, 0.5]), index=index)["returns"]
    # The index gains 50% on the first day, all of it before the first fills at the close.
    assert returns["benchmark"].to_list() == ["X members", "X", "X members"]
    assert returns["benchmark_return"].to_list() == pytest.approx([0, 0.02, 0.1 * 2 / 3])
    assert returns["replica_return"].to_list() == pytest.approx([0, 0, 0.1 * 2 / 3])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None,), "needs the `index_weights` table"),
        ((snapshot(DAYS[0]), "Y"), "no rows for the benchmark Y. Nearest: X"),
        ((snapshot(date(2022, 1, 4)),), "after the last score"),
        ((snapshot(DAYS[0], weight=[4.0, 4.0]),), "sum to 8"),
        ((snapshot(DAYS[0], codes=("C", "D")),), "No member of X has a bar"),
        ((snapshot(DAYS[0]), "X", BARS.drop("float_shares")), "`bars.float_shares`"),
    ],
)
def test_a_missing_or_impossible_benchmark_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        hold(*arguments)
