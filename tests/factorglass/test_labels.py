from datetime import date

import numpy as np
import polars as pl
import pytest

from factorglass.labels import label_table, supplied_labels
from factorglass.samples.settings import Label
from factorglass.samples.timeline import build_timeline

# The exchanges closed from 11 to 17 February 2021, for Spring Festival.
DAYS = [date(2021, 2, day) for day in (5, 8, 9, 10, 18, 19, 22, 23)]
WHOLE = {"horizon": 5, "daily_percent": False}


def bars(code, closes, spread=0.005):
    """One stock's bars; it has none on a day whose close is None."""
    close = pl.col("close")
    rows = pl.DataFrame({"date": DAYS[: len(closes)], "code": code, "close": closes}).drop_nulls()
    return rows.with_columns(
        open=close * (1 - spread),
        high=close,
        low=close * (1 - spread),
        pre_close=close.shift(1).fill_null(close),
        volume=100.0,
        amount=100 * close,
        adj_factor=1.0,
    )


def first_labels(settings, *stocks):
    inputs = {"bars": pl.concat([bars("600000.SH", [10.0] * 8), *stocks]).lazy()}
    timeline = build_timeline(inputs, 1, settings, supplied_dates=False, supplied_label=False)
    rows = label_table(inputs, timeline.label_ends, settings, supplied=False).filter(date=DAYS[0])
    return dict(rows.select("code", "label").iter_rows()), rows["label_end"][0]


RISING = bars("600001.SH", [10 * 1.01**day for day in range(8)])


@pytest.mark.parametrize(
    ("prices", "expected", "end"),
    [("close", 1.01**5 - 1, 5), ("open_to_close", 1.01**4 / 0.995 - 1, 5), ("vwap", 1.01**5 - 1, 6)],
)
def test_five_days_across_a_holiday_are_five_exchange_days(prices, expected, end):
    labels, label_end = first_labels(Label(prices, **WHOLE), RISING)
    assert labels["600001.SH"] == pytest.approx(expected)
    assert label_end == DAYS[end]


def test_a_daily_label_is_the_mean_day_in_percent():
    assert first_labels(Label("close", 5), RISING)[0]["600001.SH"] == pytest.approx(1.0)


@pytest.mark.parametrize("prices", ["close", "vwap"])
def test_a_stock_without_an_exit_price_is_valued_at_its_last_trade(prices):
    halted = bars("600001.SH", [10.0, 10.0, 9.5, 9.0])
    assert first_labels(Label(prices, **WHOLE), halted)[0]["600001.SH"] == pytest.approx(-0.1)


def test_a_stock_that_cannot_be_bought_gives_no_label():
    suspended = bars("600001.SH", [10.0, None, *[10.5] * 6])
    locked, unlocked = (bars(code, [10.0, *[11.0] * 7], spread=0) for code in ("600002.SH", "300001.SZ"))
    stocks = suspended, locked, unlocked
    assert set(first_labels(Label("close", **WHOLE), *stocks)[0]) == {"600000.SH", "600002.SH", "300001.SZ"}
    tradable = Label("close", tradable_only=True, **WHOLE)
    assert set(first_labels(tradable, *stocks)[0]) == {"600000.SH", "300001.SZ"}


def test_supplied_returns_compound_and_a_gap_gives_no_label():
    panel = pl.LazyFrame(
        {
            "date": np.repeat(np.array(DAYS[:3], "datetime64[D]"), 2),
            "code": ["A", "B"] * 3,
            "forward_return": [0.1, 0.2, 0.1, None, 9.0, 9.0],
        }
    )
    assert supplied_labels(panel, {DAYS[0]: DAYS[2]}).rows() == [(DAYS[0], "A", pytest.approx(0.21))]
