from datetime import date

import numpy as np
import polars as pl
import pytest

from factorglass.market.limits import limit_prices, limit_ratio, locked
from factorglass.market.market import Market


def bars(code, first, **columns):
    days = np.busday_offset(first, np.arange(len(columns["close"])), roll="forward")
    return pl.DataFrame({"date": days, **columns}).with_columns(code=pl.lit(code))


@pytest.mark.parametrize(
    ("code", "day", "is_st", "ratio"),
    [
        ("600000.SH", "2016-03-01", False, 0.1),
        ("000001.SZ", "2016-03-01", True, 0.05),
        ("600000.SH", "2026-07-03", True, 0.05),
        ("600000.SH", "2026-07-06", True, 0.1),
        ("300001.SZ", "2020-08-21", False, 0.1),
        ("300001.SZ", "2020-08-21", True, 0.05),
        ("300001.SZ", "2020-08-24", True, 0.2),
        ("688001.SH", "2021-03-01", False, 0.2),
        ("920001.BJ", "2025-03-03", False, 0.3),
        ("830799.BJ", "2022-03-01", False, 0.3),
        ("600000.SH", "1995-03-01", False, np.nan),
        ("AAPL", "2021-03-01", False, np.nan),
        ("005930.KS", "2021-03-01", False, np.nan),
    ],
)
def test_ratio_by_board_date_and_status(code, day, is_st, ratio):
    market = Market({"bars": bars(code, day, close=[10.0], is_st=[is_st])})
    np.testing.assert_equal(limit_ratio(market), [[ratio]])


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(
    ("code", "listed", "free_days"),
    [("601001.SH", "2016-03-01", 1), ("601001.SH", "2023-04-10", 5), ("300900.SZ", "2020-08-24", 5)],
)
def test_a_new_listing_is_free_for_its_first_days_wherever_the_range_starts(code, listed, free_days, dated):
    old = bars("AAPL", np.busday_offset(listed, -1), close=[1.0] * 8)
    inputs = {"bars": pl.concat([old, bars(code, listed, close=[10.0] * 7)])}
    if dated:
        inputs["stocks"] = pl.DataFrame({"code": [code], "list_date": [date.fromisoformat(listed)]})
    for skipped in (0, 2):
        market = Market(inputs, np.busday_offset(listed, skipped).item())
        assert np.isnan(limit_ratio(market)[:, 0]).tolist() == [day < free_days for day in range(skipped, 7)]


def test_limits_round_half_up_from_the_previous_close():
    down, up = limit_prices(Market({"bars": bars("600000.SH", "2016-03-01", close=[10.05, 10.0])}))
    np.testing.assert_equal([down[:, 0], up[:, 0]], [[np.nan, 9.05], [np.nan, 11.06]])


@pytest.mark.parametrize("column", [{"pre_close": [20.0, 10.0]}, {"adj_factor": [1.0, 2.0]}])
def test_limits_follow_a_split(column):
    down, up = limit_prices(Market({"bars": bars("600000.SH", "2016-03-01", close=[20.0, 10.2], **column)}))
    assert (down[1, 0], up[1, 0]) == (9.0, 11.0)


def test_supplied_limits_come_first():
    rows = bars("600000.SH", "2016-03-01", close=[10.0] * 3, limit_up=[None, 10.5, None])
    assert limit_prices(Market({"bars": rows}))[1][1:, 0].tolist() == [10.5, 11.0]


def test_locked_means_the_whole_day():
    close = [10.0, 11.0, 12.1, 10.89, 10.89]
    rows = bars("600000.SH", "2016-03-01", close=close, high=close, low=[10.0, 11.0, 12.0, 10.89, 10.89])
    down, up = locked(Market({"bars": rows}))
    assert (np.flatnonzero(down).tolist(), np.flatnonzero(up).tolist()) == ([3], [1])


@pytest.mark.parametrize(
    ("last", "columns", "is_locked"),
    [
        (10.99, {}, False),
        (10.99, {"volume": 100.0, "amount": 1099.0}, False),
        (10.99, {"volume": 100.0, "amount": 1104.0}, True),
        (10.97, {"estimated": True}, True),
        (10.9734, {}, True),
        (10.1, {"estimated": True}, False),
    ],
)
def test_rough_prices_are_locked_by_their_move(last, columns, is_locked):
    close = [10.0, last]
    rows = bars("600000.SH", "2016-03-01", close=close, high=close, low=close, **columns)
    assert locked(Market({"bars": rows}))[1][1, 0] == is_locked


def test_real_prices_stay_within_the_limits(real_data):
    folder = real_data / "ashare"
    inputs = {"bars": folder / "bars" / "2016.parquet", "stocks": folder / "stocks.parquet"}
    market = Market({name: pl.scan_parquet(path) for name, path in inputs.items()})
    down, up = limit_prices(market)
    outside = (market.bar("high") > up + 0.005) | (market.bar("low") < down - 0.005)
    assert outside.sum() < 1e-5 * market.traded.sum()
