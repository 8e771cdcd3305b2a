from datetime import date

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from factorglass.errors import InputError
from factorglass.market.tables import INPUT_TABLES
from factorglass.readers import merge_inputs, read_inputs
from factorglass.simulation import simulate_market
from schemas.inputs import validate_input


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_every_table_comes_back_sorted_whatever_its_name(save, tmp_path, suffix):
    tables = simulate_market(stocks=30, days=120).tables
    for number, rows in enumerate(tables.values()):
        save(f"file{number}.{suffix}", rows.sample(fraction=1, shuffle=True, seed=0))
    found = read_inputs([tmp_path]).tables
    assert found.keys() == tables.keys()
    for name, rows in tables.items():
        assert_frame_equal(found[name], rows.sort(INPUT_TABLES[name].key), check_column_order=False)


def test_a_file_per_stock_or_per_day(save, tmp_path, raw):
    bars = pl.concat([raw.head(20).with_columns(code=pl.lit(f"6000{n:02}.SH")) for n in range(20)])
    for (code,), rows in bars.group_by("code"):
        save(f"stocks/sh{code[:6]}.csv", rows.drop("code"))
    for (day,), rows in bars.group_by("date"):
        save(f"days/{day:%Y%m%d}.csv", rows.drop("date"))
    save("stocks/README.txt", "Downloaded on Monday.")
    for folder in ("stocks", "days"):
        reading = read_inputs([tmp_path / folder])
        assert_frame_equal(reading.tables["bars"], bars.sort("date", "code"))
        assert len(reading.notes) <= 3


def test_workbook_with_a_title_a_footer_and_a_sheet_of_notes(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "export.xlsx") as book:
        book.add_worksheet("notes").write(0, 0, "Exported on Monday")
        sheet, style = book.add_worksheet("prices"), book.add_format({"num_format": "yyyy-mm-dd"})
        sheet.write(1, 0, "日行情")
        sheet.write_row(2, 0, ["代码", "日期", "收盘价(元)", "成交额(百万)"])
        sheet.write_row(3, 0, [1, None, 10.123456789012, 2.5])
        sheet.write_datetime(3, 1, date(2024, 1, 2), style)
        sheet.write(5, 0, "数据来源：Wind")
    bars = read_inputs([tmp_path]).tables["bars"]
    assert bars.rows() == [("000001.SZ", date(2024, 1, 2), 10.123456789012, 2.5e6)]


@pytest.mark.parametrize("volume_is_divided", [True, False])
def test_qlib_folder(tmp_path, history, volume_is_divided):
    (tmp_path / "calendars").mkdir()
    (tmp_path / "calendars" / "day.txt").write_text("\n".join(["2022-12-30", *history["date"].cast(str)]))
    factor = history["adj_factor"] / 30
    fields = {"close": history["close"] * factor, "factor": factor}
    fields["volume"] = history["volume"] / (factor if volume_is_divided else 1)
    for code in ("sh600000", "sh000300"):
        (tmp_path / "features" / code).mkdir(parents=True)
        for name, values in fields.items():
            np.append(1, values).astype("<f4").tofile(tmp_path / "features" / code / f"{name}.day.bin")
    tables = read_inputs([tmp_path]).tables
    columns = ["code", "date", "close", "volume"]
    assert_frame_equal(tables["bars"].select(columns), history.select(columns))
    assert tables["index"]["index_code"].unique().to_list() == ["000300.SH"]


def test_empty_columns_of_any_type(read, raw):
    bars = read(raw.head(2).with_columns(is_st=pl.lit(None, pl.Float64), total_shares=None), "bars.parquet")
    assert bars.select("is_st", "total_shares").rows() == [(None, None)] * 2


def test_factors_keep_their_names(read):
    names = ["EP", "ep", "G/PE", "动量 (20日)", "<script>", "close"]
    panel = pl.DataFrame({"Date": date(2024, 1, 31), "code": [1], **dict.fromkeys(names, 1), "简称": "平安"})
    for name in ("exposures.csv", "exposures/2024.parquet"):
        rows = read(panel, name)
        assert rows.schema == {"date": pl.Date, "code": pl.String, **dict.fromkeys(names, pl.Float64)}


def test_a_panel_with_a_sector_column_is_still_a_panel(read):
    assert read("date,code,industry,f\n2024-01-31,1,Banks,2\n").columns == ["date", "code", "f"]


@pytest.mark.parametrize("name", ["score", "level2", "log_size", "*", "^a.*$"])
def test_unusable_factor_names(read, name):
    with pytest.raises(InputError, match="can't name a factor"):
        read(f"date,code,f,{name}\n2024-01-31,1,2,3\n")


def test_a_column_per_stock_is_not_taken_for_factors(read):
    with pytest.raises(InputError, match="a column per stock"):
        read("date,000001.SZ,600000.SH\n2024-01-31,1,2\n", "EP.csv")


def test_like_files_in_a_folder_must_agree(save, tmp_path, raw):
    first, second = save("a.csv", raw.head(9)), save("b.csv", raw.slice(5, 9))
    assert_frame_equal(read_inputs([tmp_path]).tables["bars"], raw.head(14))
    save("b.csv", raw.slice(5, 9).with_columns(close="high"))
    with pytest.raises(InputError, match=r"b\.csv, row 2: .*repeated key.*a\.csv, row 7"):
        read_inputs([tmp_path])
    assert read_inputs([first, second]).tables["bars"]["close"][5] == raw["high"][5]


@pytest.mark.parametrize("name", ["absent.csv", "broken.parquet", "broken.xlsx", "model.pkl", "empty"])
def test_unreadable_paths_are_named(tmp_path, name):
    (tmp_path / "empty").mkdir()
    for broken in ("broken.parquet", "broken.xlsx", "model.pkl"):
        (tmp_path / broken).write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(InputError, match=name):
        read_inputs([tmp_path / name])


def test_every_real_sample_loads(real_data):
    vendor = real_data / "vendor"
    for path in [vendor, vendor / "qlib", *(p for p in vendor.glob("*/*") if p.is_file())]:
        reading = read_inputs([path])
        assert reading.tables or reading.pending or "reply holds only part" in reading.notes[0]
        for name, rows in merge_inputs({}, reading, date(2026, 1, 5)).tables.items():
            validate_input(name, rows)


def test_real_copies_of_one_stock_agree(real_data):
    def returns(path):
        return read_inputs([path]).tables["bars"].select("date", r=pl.col("close") / pl.col("pre_close"))

    paths = [*real_data.glob("vendor/tushare/600036*"), *real_data.glob("vendor/baostock/600036*")]
    first, *others = map(returns, paths)
    assert len(others) == 4
    for other in others:
        shared = first.join(other, on="date")
        assert shared.height > 1000
        np.testing.assert_allclose(shared["r"], shared["r_right"], atol=1e-5)
