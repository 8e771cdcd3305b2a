from datetime import date

import polars as pl
import pytest

from factorglass.portfolio import Strategy, backtest, summary


def test_returns_and_their_summary_by_hand():
    days = [date(2021, 3, day) for day in (1, 2, 3, 4)]
    bars = pl.DataFrame({"date": days, "code": "A", "close": [10.0, 10.0, 8.0, 12.0]})
    scores = bars.head(1).select("date", "code", score=1.0)
    strategy = Strategy("top", capital=1001, commission=0.001, rebalance_days=3)
    returns = backtest(scores, {"bars": bars}, strategy).tables["returns"]
    assert returns["value"].to_list() == pytest.approx([1000, 800, 1200])
    assert returns["drawdown"].to_list() == pytest.approx([1 / 1001, 201 / 1001, 0])
    assert returns["excess_value"].to_list() == pytest.approx([1000 / 1001] * 3)
    figures = summary(returns, periods_per_year=3)
    expected = {
        "annual_return": 199 / 1001,
        "annual_excess": 199 / 1001 - 0.2,
        "max_drawdown": 201 / 1001,
        "annual_turnover": 500 / 1001,
        "annual_costs": 1 / 1001,
    }
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
