from datetime import date

import polars as pl
import pytest

from factorglass.samples.settings import Label
from factorglass.samples.timeline import build_timeline

NEXT = Label("close", "next")
MONTH_ENDS = pl.date_range(date(2021, 1, 1), date(2021, 6, 1), "1mo", eager=True).dt.month_end().to_list()


def weekdays(start, end):
    return pl.select(date=pl.date_range(start, end)).filter(pl.col("date").dt.weekday() < 6).lazy()


def from_bars(start, end, sampling, label=NEXT):
    inputs = {"bars": weekdays(start, end)}
    return build_timeline(inputs, sampling, label, supplied_dates=False, supplied_label=False)


def test_an_unfinished_month_is_no_date_and_the_newest_date_has_no_label():
    timeline = from_bars(date(2021, 1, 1), date(2021, 4, 29), "month")
    january, february, march = date(2021, 1, 29), date(2021, 2, 26), date(2021, 3, 31)
    assert timeline.dates == [january, february, march]
    assert timeline.label_ends == {january: february, february: march}
    assert from_bars(date(2021, 1, 1), date(2021, 4, 30), "month").dates[-1] == date(2021, 4, 30)


def test_every_fifth_day_is_counted_from_january_however_long_the_history():
    short, long = (from_bars(start, date(2021, 1, 22), 5) for start in (date(2021, 1, 1), date(2020, 3, 4)))
    assert short.dates == long.dates[-4:] == [date(2021, 1, day) for day in (1, 8, 15, 22)]


def test_overlap_is_the_dates_that_a_label_spans():
    assert from_bars(date(2021, 1, 1), date(2021, 6, 1), 5, Label(horizon=20)).overlap == 4


def test_supplied_dates_are_kept_and_their_labels_end_on_trading_days():
    inputs = {
        "exposures": pl.LazyFrame({"date": MONTH_ENDS}),
        "bars": weekdays(date(2021, 1, 1), date(2021, 3, 31)),
    }
    timeline = build_timeline(inputs, "month", NEXT, supplied_dates=True, supplied_label=False)
    assert timeline.dates == MONTH_ENDS
    assert timeline.label_ends == {MONTH_ENDS[0]: date(2021, 2, 26), MONTH_ENDS[1]: date(2021, 3, 31)}


def test_a_supplied_label_of_sixty_days_spans_three_month_ends():
    inputs = {"exposures": pl.LazyFrame({"date": MONTH_ENDS})}
    timeline = build_timeline(inputs, "month", Label(horizon=60), supplied_dates=True, supplied_label=True)
    assert timeline.label_ends == dict(zip(MONTH_ENDS[:3], MONTH_ENDS[3:], strict=True))
    assert timeline.overlap == 3


@pytest.mark.parametrize(("last_bar", "with_calendar"), [(18, False), (30, True)])
def test_a_month_whose_bars_stop_early_has_no_label(last_bar, with_calendar):
    inputs = {
        "exposures": pl.LazyFrame({"date": MONTH_ENDS}),
        "bars": weekdays(date(2021, 1, 1), date(2021, 3, last_bar)),
    }
    if with_calendar:
        inputs["calendar"] = weekdays(date(2021, 1, 1), date(2021, 12, 31))
    timeline = build_timeline(inputs, "month", NEXT, supplied_dates=True, supplied_label=False)
    assert list(timeline.label_ends) == MONTH_ENDS[:1]


@pytest.mark.parametrize(("label", "months"), [(Label("close", 5), [1, 2, 5]), (NEXT, [1, 5])])
def test_a_supplied_date_in_a_hole_of_the_bars_has_no_label(label, months):
    stretches = weekdays(date(2021, 1, 1), date(2021, 3, 5)), weekdays(date(2021, 5, 17), date(2021, 6, 30))
    inputs = {"exposures": pl.LazyFrame({"date": MONTH_ENDS}), "bars": pl.concat(stretches)}
    timeline = build_timeline(inputs, "month", label, supplied_dates=True, supplied_label=False)
    assert [day.month for day in timeline.label_ends] == months
