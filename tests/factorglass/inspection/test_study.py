from datetime import date, timedelta

import pytest

from factorglass.errors import SettingsError, StoreError
from factorglass.inspection import open_study


@pytest.mark.parametrize("spelling", ["600001.SH", "sh600001", "600001", "600001.XSHG", "SH.600001"])
def test_any_spelling_finds_a_stock(daily_study, spelling):
    assert daily_study.find_stock(spelling, ["000001.SZ", "600001.SH"], daily_study.dates[0]) == "600001.SH"


def test_a_name_finds_a_stock(panel_study):
    explained = panel_study.explain(panel_study.dates[0])
    assert panel_study.label(explained.codes[explained.row("平安银行")]).endswith(" 平安银行")


def test_an_unknown_stock_lists_the_nearest(daily_study):
    explained = daily_study.explain(daily_study.dates[-1])
    with pytest.raises(SettingsError, match=r"no stock '609001'.*Nearest: .*600\d{3}\.SH"):
        explained.row("609001")


def test_a_stock_absent_on_the_date_lists_its_nearest_dates(daily_study):
    day = daily_study.dates[5]
    *others, absent = daily_study.explain(day).codes
    with pytest.raises(SettingsError, match=rf"{absent}.* isn't among the stocks of {day}.*Nearest: 20"):
        daily_study.find_stock(absent, others, day)


def test_a_weekend_lists_the_days_beside_it(daily_study):
    friday = next(day for day in daily_study.dates if day.weekday() == 4)
    following = daily_study.dates[daily_study.dates.index(friday) + 1]
    with pytest.raises(SettingsError, match=f"Nearest: .*{friday}, {following}"):
        daily_study.explain(friday + timedelta(1))


def test_what_a_study_lacks_is_refused(daily_study, panel_study, daily_store):
    with pytest.raises(SettingsError, match="is no date"):
        daily_study.explain("yesterday")
    with pytest.raises(SettingsError, match=f"no fit for {daily_study.dates[-1]}"):
        daily_study.explain(daily_study.dates[-1], hindsight=True)
    with pytest.raises(SettingsError, match="no hindsight fit"):
        panel_study.explain(panel_study.dates[0], hindsight=True)
    with pytest.raises(SettingsError, match="Nearest: linear"):
        daily_study.explain(daily_study.dates[-1], "liner")
    with pytest.raises(SettingsError, match=f"Nearest: {daily_study.dates[0]}"):
        daily_study.explain(date(1999, 1, 1))
    with pytest.raises(StoreError, match="no fitted model"):
        open_study(daily_store, "inputs")


def test_units(daily_study, panel_study):
    assert daily_study.unit("xgboost-pruned") == daily_study.return_unit == "% a day"
    assert (panel_study.unit("blend"), panel_study.output_unit("blend")) == ("log-odds", "probability")
    assert panel_study.return_unit == "fraction"
