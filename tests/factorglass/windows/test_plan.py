from datetime import date
from itertools import pairwise

import polars as pl
import pytest

from factorglass.errors import SettingsError
from factorglass.samples.settings import Label
from factorglass.samples.timeline import build_timeline
from factorglass.windows.plan import Schedule
from factorglass.windows.settings import Windows

MONTHS = pl.date_range(date(2005, 1, 1), date(2012, 12, 1), "1mo", eager=True).dt.month_end().to_list()


def monthly(**settings):
    return Schedule(MONTHS, dict(pairwise(MONTHS)), Windows("rolling", **settings))


def test_each_january_learns_from_the_72_months_before_it():
    schedule = monthly()
    assert [window.day for window in schedule.windows] == [date(2011, 1, 31), date(2012, 1, 31)]
    assert schedule.windows[1].train_dates == tuple(MONTHS[12:84])
    assert schedule.scorers(date(2011, 12, 31)) == schedule.windows[:1]
    assert schedule.dates_between(None, None) == MONTHS[72:]


def test_all_history_and_an_average_of_the_newest_windows():
    schedule = monthly(train_months=None, min_months=36, retrain_months=(1, 4, 7, 10), average=2)
    older, newer = schedule.scorers(date(2010, 9, 30))
    assert (older.day, newer.day) == (date(2010, 4, 30), date(2010, 7, 31))
    assert newer.train_dates == tuple(MONTHS[:66])


def test_with_labels_to_t_plus_6_day_100_learns_up_to_day_94():
    days = pl.select(date=pl.date_range(date(2021, 1, 1), date(2021, 6, 1)))
    timeline = build_timeline(
        {"bars": days.lazy()}, 1, Label("vwap", 5), supplied_dates=False, supplied_label=False
    )
    settings = Windows("rolling", train_months=None, min_months=1, retrain_every=1, folds=0)
    (window,) = Schedule(timeline.dates, timeline.label_ends, settings).scorers(timeline.dates[100])
    assert window.train_dates[-1] == timeline.dates[94]


def test_too_little_history_says_how_much_is_needed_and_when_to_start():
    with pytest.raises(SettingsError, match=r"needs 72 months.*60 months earlier.*Start on 2011-01-31"):
        monthly().dates_between(date(2010, 1, 1), None)
    with pytest.raises(SettingsError, match="needs 120 months"):
        monthly(train_months=120).dates_between(None, None)


@pytest.mark.parametrize("span", [(date(2012, 1, 1), date(2011, 1, 1)), (date(2013, 1, 1), None)])
def test_an_empty_range(span):
    with pytest.raises(SettingsError, match="empty"):
        monthly().dates_between(*span)


@pytest.mark.parametrize("settings", [{"min_months": 73}, {"fold_style": "blocks"}, {"folds": 12}])
def test_settings_that_contradict_each_other(settings):
    with pytest.raises(SettingsError):
        Windows("rolling", **settings)
