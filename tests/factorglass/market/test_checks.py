from datetime import date

import polars as pl
import pytest

from factorglass.market.checks import check_bars
from factorglass.market.market import Market
from factorglass.simulation import simulate_market

DAYS = [date(2021, 3, day) for day in (1, 2, 3, 4)]


def bars(close, code="600000.SH", days=DAYS, **columns):
    return pl.DataFrame({"code": code, "date": days[: len(close)], "close": close, **columns})


def found(rows, start=None, **tables):
    return check_bars(Market({"bars": rows, **tables}, start)).select("date", "check").rows()


def dividend(cash, day=DAYS[1]):
    return pl.DataFrame({"code": "600000.SH", "ex_date": [day], "cash_per_share": cash})


@pytest.mark.parametrize(
    "absent", [[], ["adj_factor", "limit_up", "limit_down"], ["pre_close", "high", "low"]]
)
def test_a_sound_market_has_no_findings(absent):
    tables = simulate_market(stocks=60).tables
    findings = check_bars(Market(tables | {"bars": tables["bars"].drop(absent)}))
    assert findings.is_empty()
    assert findings.columns == ["date", "code", "check", "detail"]


def test_pre_close_must_agree_with_the_adjustment_factor():
    assert found(bars([10.0, 5.0], pre_close=[10.0, 5.0], adj_factor=[1.0, 2.0])) == []
    findings = check_bars(Market({"bars": bars([10.0, 5.0], pre_close=[10.0, 5.0], adj_factor=1.0)}))
    assert findings.rows() == [
        (
            DAYS[1],
            "600000.SH",
            "pre_close",
            "pre_close is 5.0 after a close of 10.0, where adj_factor implies 10.0",
        )
    ]


def test_a_lower_pre_close_is_an_ex_rights_day_until_the_inputs_rule_it_out():
    rows = bars([10.0, 9.5], pre_close=[10.0, 9.5], total_shares=1e8)
    assert found(rows) == []
    assert found(rows, dividends=dividend(0.5)) == []
    assert found(rows, dividends=dividend(0.1)) == [(DAYS[1], "pre_close")]
    assert found(rows, dividends=dividend(0.9)) == [(DAYS[1], "pre_close")]


@pytest.mark.parametrize("start", [None, DAYS[3]])
def test_a_dividend_during_a_suspension_explains_the_next_pre_close(start):
    halted = bars([10.0, 9.5], days=DAYS[::3], pre_close=[10.0, 9.5], total_shares=1e8)
    other = bars([8.0] * 4, code="600001.SH", pre_close=8.0, total_shares=1e8)
    older = dividend(0.3, DAYS[0])
    assert found(pl.concat([halted, other]), start, dividends=pl.concat([older, dividend(0.5)])) == []


def test_a_higher_pre_close_needs_a_reverse_split():
    assert found(bars([10.0, 20.0], pre_close=[10.0, 20.0], float_shares=[2e8, 1e8])) == []
    assert found(bars([10.0, 20.0], pre_close=[10.0, 20.0], float_shares=1e8)) == [(DAYS[1], "pre_close")]


def test_the_first_day_is_checked_against_the_bar_before_it():
    assert found(bars([10.0, 10.0, 12.0]), start=DAYS[2]) == [(DAYS[2], "limit")]


def test_limits_follow_the_board():
    assert found(bars([10.0, 11.0, 9.9])) == []
    assert found(bars([10.0, 11.5, 10.0])) == [(DAYS[1], "limit"), (DAYS[2], "limit")]
    assert found(bars([10.0, 11.5, 10.0], code="300001.SZ")) == []
    assert found(bars([10.0, 10.0], high=[10.0, 11.5])) == [(DAYS[1], "limit")]
    assert found(bars([10.0, 30.0], code="AAPL")) == []


def test_impossible_prices():
    assert found(bars([0.15, -0.05, 0.1], code="AAPL")) == [(DAYS[1], "price")]
    assert found(bars([10.0, 10.0], low=9.9, high=10.1, open=[10.0, 10.2])) == [(DAYS[1], "price")]
    in_lots = bars([10.0, 10.0], low=9.9, high=10.1, amount=1e6, volume=[1e5, 1e3])
    assert found(in_lots) == [(DAYS[1], "price")]


def test_a_missing_day_shows_against_the_calendar_or_an_index():
    rows, every_day = bars([10.0] * 3, days=[DAYS[0], *DAYS[2:]]), pl.DataFrame({"date": DAYS})
    assert found(rows) == []
    assert found(rows, calendar=every_day) == [(DAYS[1], "calendar")]
    index = every_day.with_columns(index_code=pl.lit("000300.SH"), close=1.0)
    assert found(rows, index=index) == [(DAYS[1], "calendar")]
    assert found(bars([10.0] * 4), calendar=rows.select("date")) == [(DAYS[1], "calendar")]


def test_long_breaks_weekends_and_thin_days():
    assert found(bars([10.0] * 2, days=[date(2020, 1, 23), date(2020, 2, 3)])) == []
    assert found(bars([10.0] * 2, days=[DAYS[0], date(2021, 4, 1)])) == [(date(2021, 4, 1), "calendar")]
    assert found(bars([10.0] * 2, days=[DAYS[0], date(2021, 3, 6)])) == [(date(2021, 3, 6), "calendar")]
    thin = pl.concat([bars([10.0] * 2), bars([10.0], code="600001.SH"), bars([10.0], code="600002.SH")])
    assert found(thin) == [(DAYS[1], "calendar")]


def test_no_dates_no_findings():
    assert found(bars([10.0]), start=DAYS[3]) == []


def test_the_real_market_raises_few_alarms(real_data):
    inputs = {"bars": pl.scan_parquet(real_data / "ashare/bars/201[23].parquet")}
    findings = check_bars(Market(inputs, date(2013, 1, 1), date(2013, 12, 31)))
    assert 0 < len(findings) < 50
