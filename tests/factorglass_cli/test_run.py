"""What a user sees of `run`, `ingest` and their mistakes."""

import shutil

import polars as pl
import pytest

import factorglass
from factorglass.errors import SettingsError
from factorglass_cli.options import parse_date


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def first_bar(change):
    return lambda bars: change(bars.head(1)).vstack(bars[1:])


@pytest.mark.parametrize(
    "spoil, options, cause",
    [
        (lambda bars: bars.drop("date"), [], "date"),
        (lambda bars: bars.vstack(bars.head(1).with_columns(pl.col("volume") + 1)), [], "(date, code)"),
        (first_bar(lambda bar: bar.with_columns(close=-1.0)), [], "close"),
        (None, ["--set", "pruning.shufles=2"], "`pruning.shufles`. Nearest: shuffles"),
        (None, ["--start", "2030-01-01"], "is empty"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_the_store_as_it_was(
    command, write_inputs, small_market, daily_store, tmp_path, spoil, options, cause
):
    store = shutil.copytree(daily_store, tmp_path / "store")
    before, bars = contents(store), small_market.tables["bars"]
    # Even where the mistake lies elsewhere, the files hold a change that must not be stored.
    bars = spoil(bars) if spoil else first_bar(lambda bar: bar.with_columns(pl.col("float_shares") + 1))(bars)
    result = command("run", "daily", "--store", store, "--data", write_inputs({"bars": bars}), *options)
    assert result.returncode == 2
    assert result.stderr.startswith("Error: ") and cause in result.stderr and "Traceback" not in result.stderr
    assert contents(store) == before


def test_a_mistake_creates_no_store(command, write_inputs, small_market, tmp_path):
    data = write_inputs(small_market.tables)
    result = command("run", "daily", "--store", tmp_path / "new", "--data", data, "--end", "1999-01-01")
    assert result.returncode == 2
    assert not (tmp_path / "new").exists()


def test_ingest_then_run(command, write_inputs, small_market, small_market_days, tmp_path):
    ingested = command("ingest", write_inputs(small_market.tables), "--store", tmp_path)
    assert "The inputs are at version 1." in ingested.stdout
    bars = factorglass.open(tmp_path).table("inputs", "bars").collect()
    assert len(bars) == len(small_market.tables["bars"])
    start = f"{small_market_days[-3]:%Y%m%d}"
    result = command("run", "daily-plain", "--store", tmp_path, "--start", start, "--name", "mine")
    assert (result.returncode, result.stderr) == (0, "")
    assert "Published mine version 1: 3 dates of a simulated market" in result.stdout
    assert (tmp_path / "reports" / "mine.html").is_file()


@pytest.mark.parametrize("text", ["2013-01-04", "20130104", "2013/1/4", " 2013.01.04", "2013年1月4日"])
def test_dates_are_read_year_first(text):
    assert parse_date(text, "--start").isoformat() == "2013-01-04"


@pytest.mark.parametrize("text", ["01/02/2013", "2013-02-30", "2013"])
def test_an_ambiguous_or_impossible_date_is_refused(text):
    with pytest.raises(SettingsError, match="--start"):
        parse_date(text, "--start")
