"""Files as people and spreadsheets save them give the clean result, or a message with the row and cause."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.errors import InputError
from factorglass.readers import files, read_inputs, text

CLEAN = """code,date,close,volume
000001.SZ,2024-01-02,10.125,1200
600000.SH,2024-01-02,1700.5,300
000001.SZ,2024-01-15,10.5,2500000
"""
EXPECTED = pl.DataFrame(
    {
        "code": ["000001.SZ", "600000.SH", "000001.SZ"],
        "date": [date(2024, 1, 2), date(2024, 1, 2), date(2024, 1, 15)],
        "close": [10.125, 1700.5, 10.5],
        "volume": [1200.0, 300.0, 2500000.0],
    }
)
HEADER, *ROWS = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";")


def dated(second, fifteenth):
    return CLEAN.replace("2024-01-02", second).replace("2024-01-15", fifteenth)


RESAVED = {
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS.replace("10.", "10,").replace("1700.5", "1.700,5"),
    "thousands": CLEAN.replace("1700.5", '"1,700.5"').replace("1200", '"1,200"'),
    "ten thousands": CLEAN.replace("2500000", "250万"),
    "capitals": CLEAN.upper(),
    "spaces": CLEAN.replace(",", ", "),
    "title": "Prices, 2024\n\n" + CLEAN,
    "empty rows": HEADER + "\n".join(ROWS) + ",,,\n\n",
    "footers": CLEAN + "Total,,1721.125,2501500\nSource: the exchange\n",
    "two files joined": HEADER + ROWS[0] + HEADER + ROWS[1] + ROWS[2],
    "units row": HEADER + ",,yuan,lots\n" + "".join(row.replace("00\n", "\n") for row in ROWS),
    "reversed": HEADER + "".join(ROWS[::-1]),
    "lost zeros": CLEAN.replace("000001.SZ", "1").replace(".SH", ""),
    "day first": dated("02/01/2024", "15/01/2024"),
    "month first": dated("1/2/2024", "1/15/2024"),
    "compact": dated("20240102", "20240115.0"),
    "chinese": dated("2024年1月2日", "2024/1/15 15:00"),
    "named month": dated("2 Jan 2024", '"January 15, 2024"'),
    "serial": dated("45293", "45306"),
    "utc": dated("2024-01-01T16:00:00Z", "2024-01-14 16:00:00+00:00"),
}


@pytest.mark.parametrize("form", RESAVED)
def test_resaved_forms(read, form):
    assert_frame_equal(read(RESAVED[form]), EXPECTED)


def test_a_loss_in_brackets(read):
    assert read('code,period_end,net_profit\n1,2023-12-31,"(1,234.5)"\n')["net_profit"].item() == -1234.5


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_encodings(read, encoding):
    assert_frame_equal(read("代码,日期,收盘价,成交量\n" + "".join(ROWS), encoding=encoding), EXPECTED)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (dated("02/01/2024", "03/01/2024"), "row 2: date '02/01/2024' is ambiguous"),
        (dated("13/01/2024", "01/15/2024"), "row 2: date '13/01/2024' is ambiguous"),
        (dated("2024-01-02", "2024-02-30"), "row 4: date is '2024-02-30', not a date"),
        (dated("2024-01-02", ""), "row 4: `bars` needs a date"),
        ("code;date;close\n1;2024-01-02;1,234\n", "row 2: close '1,234' is ambiguous"),
        (SEMICOLONS.replace("10.5", "10,5"), "row 4: close '10,5' is ambiguous"),
        (CLEAN.replace("1700.5", "1,700.5"), "row 3: 5 cells under a header of 4"),
        (CLEAN[:-10], "row 4: 3 cells under a header of 4"),
        ("title\n\n" + CLEAN.replace("1700.5", "#REF!"), "row 5: close is '#REF!', not a number"),
        (CLEAN.replace("1700.5", "inf"), "row 3: close is infinite"),
        (CLEAN.replace("1700.5", "0"), "row 3: .*impossible close 0 for 600000.SH on 2024-01-02"),
        (CLEAN + ROWS[0], "row 5: `bars` has a repeated key.*row 2.*000001.SZ 2024-01-02"),
        ("code,date,open,high,low\n1,2024-01-02,1,1,1\n", "row 1: .*`close` is missing"),
        ("code,open,high,low,close\n1,1,1,1,1\n", "row 1: .*`date` is missing"),
        ("Field,open,high,low,close\nDate,,,,\n2024-01-02,1,1,1,1\n", "row 1: .*date` is missing"),
        ("code,date,close,close\n1,2024-01-02,1,2\n", "`close` twice"),
        ("fruit,colour\napple,red\n", "no header matches"),
        (",".join(f"c{n}" for n in range(5001)), "past the limit of 5,000"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_unclear_is_refused(read, content, message):
    with pytest.raises(InputError, match=f"data.csv.*{message}"):
        read(content)


def test_a_file_past_the_limit_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_TEXT_BYTES", 50)
    with pytest.raises(InputError, match="bytes is past the limit of 50"):
        read(CLEAN)


def test_an_error_in_a_batch_names_its_own_file_and_row(save, tmp_path):
    for number in range(5):
        save(f"60000{number}.csv", f"date,close\n2024-01-02,1\n2024-01-03,{'x' if number == 3 else 2}\n")
    with pytest.raises(InputError, match=r"600003\.csv, row 3: close is 'x'"):
        read_inputs([tmp_path])


def test_a_large_file_is_cut_between_rows(read, monkeypatch):
    reports = pl.DataFrame(
        {
            "code": "600000.SH",
            "date": EXPECTED["date"],
            "broker": ["a", "b", "c"],
            "title": 'One,\n"two"\nthree',
        }
    )
    monkeypatch.setattr(text, "BATCH_BYTES", 10)
    assert_frame_equal(read(reports), reports)
    assert_frame_equal(read(CLEAN), EXPECTED)
