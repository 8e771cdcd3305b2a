"""Each market rule, worked out by hand. Day 0 is scored; trading starts on day 1."""

import numpy as np
import polars as pl
import pytest

from factorglass.portfolio import Strategy, backtest

A, B = "600000.SH", "600001.SH"


def day(number, first="2021-03-01"):
    return np.busday_offset(first, number).item()


def run(stocks, best, first="2021-03-01", inputs=None, **settings):
    """`stocks` maps a code to its closes (None: suspended) or its columns; `best` maps a day to its picks."""
    frames = []
    for code, columns in stocks.items():
        columns = columns if isinstance(columns, dict) else {"close": columns}
        days = [day(number, first) for number in range(len(columns["close"]))]
        frames.append(pl.DataFrame({"date": days, "code": code, **columns}).drop_nulls("close"))
    bars = pl.concat(frames, how="diagonal_relaxed")
    picks = {number: [codes] if isinstance(codes, str) else codes for number, codes in best.items()}
    rows = [(day(number, first), code, 1.0) for number, codes in picks.items() for code in codes]
    scores = pl.DataFrame(rows, schema=["date", "code", "score"], orient="row")
    defaults = {
        "kind": "top",
        "capital": 100_000,
        "commission": 0.0,
        "rebalance_days": 1 if len(best) > 1 else 9,
    }
    return backtest(scores, {"bars": bars, **(inputs or {})}, Strategy(**defaults | settings)).tables


def orders(tables, code):
    return tables["orders"].filter(code=code).select("side", "shares", "filled", "obstacle").rows()


def test_an_order_is_sized_at_the_last_close_and_filled_at_vwap_in_lots():
    stock = {"close": [30.0, 29.0], "volume": [1e6] * 2, "amount": [30e6, 28.5e6]}
    tables = run({A: stock}, {0: A}, commission=0.0003)
    # 100,000 / 30 = 3,333 shares, so 33 lots; they cost 94,050 and 28.215 of commission.
    assert tables["fills"].rows() == [(day(1), A, "buy", 3300, 28.5, 94_050, pytest.approx(28.215), 0)]
    assert tables["returns"]["cash"][0] == pytest.approx(5921.785)
    assert tables["returns"]["value"][0] == pytest.approx(5921.785 + 3300 * 29)


@pytest.mark.parametrize(
    ("code", "first", "filled"),
    [(A, "2021-03-01", False), ("300001.SZ", "2021-03-01", True), ("300001.SZ", "2019-03-01", False)],
)
def test_a_locked_rise_of_ten_percent_stops_a_purchase_by_board_and_date(code, first, filled):
    tables = run({code: [10.0, 11.0]}, {0: code}, first)
    assert orders(tables, code) == [
        ("buy", 10_000, 9000, "cash") if filled else ("buy", 10_000, 0, "limit up")
    ]


def test_a_stock_locked_up_can_be_sold():
    tables = run({A: [10.0, 10.0, 11.0], B: [10.0] * 3}, {0: A, 1: B})
    assert orders(tables, A)[-1] == ("sell", 10_000, 10_000, None)


def test_a_stock_locked_down_can_be_bought_but_is_sold_only_once_it_opens():
    tables = run({A: [10.0, 9.0, 8.1, 8.0], B: [10.0] * 4}, {0: A, 1: B, 2: B})
    assert orders(tables, A) == [
        ("buy", 10_000, 10_000, None),
        ("sell", 10_000, 0, "limit down"),
        ("sell", 10_000, 10_000, None),
    ]


def test_an_order_waits_out_a_suspension_and_a_holding_keeps_its_last_price():
    tables = run({A: [10.0, None, 10.0, None, 10.5], B: [10.0] * 5}, {0: A})
    assert orders(tables, A) == [("buy", 10_000, 0, "suspended"), ("buy", 10_000, 10_000, None)]
    assert tables["returns"]["value"].to_list() == [100_000, 100_000, 100_000, 105_000]
    assert tables["returns"]["suspended"].to_list() == [0, 0, 100_000, 0]


def test_shares_bought_on_one_day_are_sold_on_the_next_at_the_earliest():
    tables = run({A: [10.0] * 3, B: [10.0] * 3}, {0: A, 1: B})
    assert tables["fills"].filter(code=A).select("date", "side").rows() == [(day(1), "buy"), (day(2), "sell")]


def test_fills_take_a_tenth_of_the_volume_and_go_on_the_next_day():
    tables = run({A: {"close": [10.0] * 4, "volume": [1e6, 45_678, 30_000, 1e6]}}, {0: A})
    assert orders(tables, A) == [
        ("buy", 10_000, 4500, "volume"),
        ("buy", 5500, 3000, "volume"),
        ("buy", 2500, 2500, None),
    ]


@pytest.mark.parametrize(
    ("code", "first", "duties"),
    [
        (A, "2021-03-01", [0, 100]),
        (A, "2024-03-01", [0, 50]),
        (A, "2008-03-03", [300, 300]),
        ("AAPL", "2021-03-01", [0, 0]),
    ],
)
def test_stamp_duty_is_that_of_the_date(code, first, duties):
    tables = run({code: [10.04, 10.0, 10.0], B: [10.0] * 3}, {0: code, 1: B}, first, capital=100_400)
    assert tables["fills"].filter(code=code)["stamp_duty"].to_list() == pytest.approx(duties)


def test_a_split_doubles_the_shares_and_keeps_the_value():
    tables = run({A: {"close": [20.0, 20.0, 10.0], "pre_close": [20.0, 20.0, 10.0]}}, {0: A})
    assert tables["holdings"]["shares"].to_list() == [5000, 10_000]
    assert tables["returns"]["return"].to_list() == [0, 0]


def test_an_order_on_an_ex_rights_day_is_in_new_shares():
    tables = run({A: {"close": [20.0, 10.0], "pre_close": [20.0, 10.0]}}, {0: A})
    assert orders(tables, A) == [("buy", 10_000, 10_000, None)]


def test_a_dividend_leaves_an_odd_lot_that_is_sold_whole():
    stock = {"close": [10.0, 10.0, 9.7, 9.7], "pre_close": [10.0, 10.0, 9.7, 9.7]}
    tables = run({A: stock, B: [10.0] * 4}, {0: A, 2: B})
    # 100,000 / 9.7 = 10,309 shares and 2.70 in cash.
    assert tables["returns"]["cash_in_lieu"][1] == pytest.approx(2.7)
    assert orders(tables, A)[-1] == ("sell", 10_309, 10_309, None)


@pytest.mark.parametrize(("recovery", "left"), [(0.0, 50_000), (0.4, 70_000)])
def test_a_delisting_is_a_loss_on_its_day_and_no_sooner(recovery, left):
    stocks = pl.DataFrame({"code": [A, B], "delist_date": [day(3), None]})
    prices = {A: [10.0, 10.0, None, None], B: [10.0] * 4}
    tables = run(prices, {0: [A, B]}, inputs={"stocks": stocks}, delisting_recovery=recovery)
    assert tables["returns"]["value"].to_list() == [100_000, 100_000, left]
    assert tables["returns"]["written_off"].to_list() == [0, 0, 100_000 - left]
    assert tables["returns"]["benchmark_value"][-1] == pytest.approx(left / 100_000)


def test_scarce_cash_costs_one_lot_and_not_one_of_every_stock():
    codes = [f"60000{number}.SH" for number in range(10)]
    tables = run({code: [100.0, 101.0] for code in codes}, {0: codes})
    assert tables["fills"]["shares"].to_list() == [100] * 9
    assert tables["returns"]["cash"][0] == pytest.approx(9100)
