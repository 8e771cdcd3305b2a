from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.market.tables import known_by
from factorglass.readers import read_inputs

TODAY = date(2025, 6, 2)
INCOME = "ts_code,f_ann_date,end_date,update_flag,revenue\n"


def test_new_days_and_corrections_are_counted(ingest, store, raw):
    ingest(raw.head(10))
    fixed = raw.with_columns(raw["close"].clone().scatter(9, raw["low"][9]))
    merged = ingest(fixed.slice(8, 5).drop("pre_close"))
    assert merged.notes == [
        "bars: added 3 rows, corrected 1 row, the first correction at 2023-01-13 600000.SH."
    ]
    assert store["bars"]["close"].equals(fixed["close"][:13])
    assert store["bars"]["pre_close"].to_list() == [*raw["pre_close"][:10], None, None, None]


def test_partial_files_complete_stored_bars(ingest, store, raw):
    ingest(raw.head(2))
    basic = "ts_code,trade_date,close,float_share\n600000.SH,20230103,99,5\n600000.SH,20230104,99,5\n"
    assert "left out 1 row" in ingest(basic).notes[0]
    ingest("ts_code,trade_date,adj_factor\n600000.SH,20230102,7\n600000.SH,20230103,7\n")
    ingest("ts_code,name,start_date,end_date\n600000.SH,甲,20200101,20230102\n600000.SH,*ST甲,20230103,\n")
    expected = raw.head(2).with_columns(
        adj_factor=7.0, float_shares=pl.Series([None, 5e4]), is_st=pl.Series([False, True])
    )
    assert_frame_equal(store["bars"], expected)


def test_partial_files_complete_each_other(save, tmp_path, raw):
    save("daily.csv", raw.head(2))
    save("basic.csv", "ts_code,trade_date,float_share\n600000.SH,20230103,5\n")
    save("names.csv", "ts_code,name,start_date\n600000.SH,ST甲,20230103\n")
    bars = read_inputs([tmp_path]).tables["bars"]
    assert bars.select("float_shares", "is_st").rows() == [(None, None), (5e4, True)]


@pytest.mark.parametrize(
    "first_new", [0, 50, 99, 100], ids=["all again", "overlap", "one shared day", "no overlap"]
)
@pytest.mark.parametrize("dropped", [[], ["pre_close"]])
def test_a_new_basis_makes_no_false_return(ingest, store, history, raw, returns, first_new, dropped):
    factor = pl.col("adj_factor")
    bars = raw.with_columns(history["adj_factor"]).drop(dropped)
    ingest(bars.head(100).with_columns(factor / factor.last()))
    before = store["bars"]
    merged = ingest(bars.slice(first_new).with_columns(factor / factor.last()))
    assert merged.notes[-1] == "bars: added 200 rows."
    assert store["bars"].head(100).equals(before)
    np.testing.assert_allclose(returns(store["bars"]), returns(raw), atol=1e-9)


def test_files_on_different_bases_make_no_false_return(save, tmp_path, history, raw, returns):
    bars = raw.with_columns(history["adj_factor"]).drop("pre_close")
    save("a.csv", bars.slice(140).with_columns(pl.col("adj_factor") * 3))
    save("b.csv", bars.head(160))
    np.testing.assert_allclose(returns(read_inputs([tmp_path]).tables["bars"]), returns(raw), atol=1e-9)


@pytest.mark.parametrize("dropped", [[], ["pre_close"]])
def test_day_by_day_over_a_split_equals_all_at_once(ingest, store, history, raw, dropped):
    bars = raw.with_columns(history["adj_factor"]).drop(dropped).slice(148, 4)
    for day in bars.iter_slices(1):
        ingest(day, "day.parquet")
    assert store["bars"].equals(bars)


@pytest.mark.parametrize("dropped", [[], ["pre_close"], ["pre_close", "amount"]])
def test_forward_adjusted_downloads_before_and_after_a_split(ingest, store, raw, scaled, returns, dropped):
    ingest(scaled(99, 6).head(100).drop(dropped))
    before = store["bars"]["close"]
    ingest(scaled(-1, 6).slice(90).drop(dropped))
    assert store["bars"]["close"].head(100).equals(before)
    np.testing.assert_allclose(returns(store["bars"]), returns(raw), atol=1.1e-4)


def revenue_on(store, day):
    rows = known_by(store, day)["statements"].sort("announce_date").collect()
    return rows["revenue"].last()


def test_a_statement_announced_before_its_period_ended_stays_hidden(ingest, store):
    ingest(INCOME + "600000.SH,20240422,20240630,0,5\n600000.SH,20240803,20240630,1,5\n")
    assert store["statements"].height == 1
    assert [revenue_on(store, date(2024, 8, day)) for day in (2, 3)] == [None, 5]


def test_a_restatement_does_not_hide_the_report_before_it(ingest, store):
    ingest(INCOME + "600000.SH,20240422,20240630,0,5\n600000.SH,20250303,20240630,1,6\n")
    assert [revenue_on(store, day) for day in (date(2024, 8, 30), date(2024, 8, 31), TODAY)] == [None, 5, 6]


@pytest.mark.parametrize("announced", ["20240803", ""])
def test_an_undated_correction_counts_from_today(ingest, store, announced):
    original, corrected = (INCOME + f"600000.SH,{announced},20240630,1,{value}\n" for value in (5, 6))
    ingest(original)
    assert "known from 2025-06-02" in ingest(corrected).notes[0]
    assert [revenue_on(store, day) for day in (date(2025, 6, 1), TODAY)] == [5, 6]
    assert not ingest(original).tables


def test_the_original_wins_a_tie_until_today(ingest, store):
    ingest(INCOME + "600000.SH,20240803,20240630,1,4\n600000.SH,20240803,20240630,0,5\n")
    assert [revenue_on(store, day) for day in (date(2025, 6, 1), TODAY)] == [5, 4]


def test_statements_complete_each_other_and_restatements_stay_whole(ingest, store):
    ingest(INCOME + "600000.SH,20240803,20240630,1,5\n600000.SH,20250303,20240630,1,6\n")
    ingest("ts_code,f_ann_date,end_date,total_assets\n600000.SH,20240803,20240630,90\n")
    assert store["statements"].select("revenue", "total_assets").rows() == [(5, 90), (6, 90)]


def test_a_file_of_announcement_dates_dates_stored_statements(ingest, store):
    ingest("Stkcd,Accper,B001101000\n1,2024-06-30,5\n")
    ingest("Stkcd,Accper,Annodt\n1,2024-06-30,2024-08-03\n")
    assert store["statements"].rows() == [("000001.SZ", date(2024, 6, 30), date(2024, 8, 3), 5)]


def test_an_undated_change_of_sector_counts_from_today(ingest, store):
    ingest("code,level1\n1,Banks\n2,Property\n")
    ingest("code,level1\n1,Banks\n2,Retail\n4,Software\n")
    assert store["industry"].drop("code").rows() == [
        (None, "Banks"),
        (None, "Property"),
        (TODAY, "Retail"),
        (None, "Software"),
    ]


def test_sector_codes_take_their_names(ingest, store):
    ingest("股票代码,计入日期,行业代码\n1,2024-01-02,480301\n")
    ingest("行业代码,一级行业名称,二级行业名称,三级行业名称\n480000,银行,,\n480300,银行,股份行,\n")
    assert store["industry"].row(0)[2:] == ("银行", "股份行", "480301")


def test_a_whole_list_of_members_replaces_that_days(ingest, store):
    header = "index_code,date,code,weight\n"
    ingest(header + "300,2024-01-31,1,40\n300,2024-01-31,2,60\n300,2024-02-29,1,100\n")
    ingest(header + "300,2024-01-31,1,0.5\n300,2024-01-31,4,0.5\n")
    assert store["index_weights"].select("code", "weight").rows() == [
        ("000001.SZ", 0.5),
        ("000004.SZ", 0.5),
        ("000001.SZ", 1.0),
    ]


def test_new_factors_join_stored_ones(ingest, store):
    ingest("date,code,a\n2024-01-31,1,1\n")
    ingest("date,code,b\n2024-01-31,1,2\n2024-01-31,2,3\n")
    assert store["exposures"].select("a", "b").rows() == [(1, 2), (None, 3)]
