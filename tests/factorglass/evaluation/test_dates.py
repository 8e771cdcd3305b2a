from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.errors import InputError, SettingsError
from factorglass.evaluation import evaluate_dates, summarise
from factorglass.evaluation.tables import TABLES

SIGNALS = ["full", "gappy"]


def assert_identical(found, expected):
    for name, table in expected.items():
        assert_frame_equal(found[name], table, check_exact=True)


def test_row_order_threads_and_blocks_change_nothing(panel, monkeypatch):
    expected = evaluate_dates(panel, SIGNALS, threads=1)
    shuffled = panel.sample(fraction=1, shuffle=True, seed=1)
    assert_identical(evaluate_dates(shuffled.to_pandas(), SIGNALS, threads=3), expected)
    years = (shuffled.filter(pl.col("date").dt.year() == year) for year in (2020, 2021))
    assert_identical(evaluate_dates(years, SIGNALS), expected)
    monkeypatch.setattr("factorglass.evaluation.panel.BLOCK_ROWS", 150)
    assert_identical(evaluate_dates(shuffled.lazy(), SIGNALS), expected)
    monkeypatch.setattr("factorglass.evaluation.reading._SECTION_CELLS", 1)
    assert_identical(evaluate_dates(shuffled, SIGNALS), expected)


def test_later_rows_change_nothing(panel):
    early = pl.col("date") <= date(2020, 12, 29)
    expected = {name: table.filter(early) for name, table in evaluate_dates(panel, SIGNALS).items()}
    assert_identical(evaluate_dates(panel.filter(early), SIGNALS), expected)


@pytest.mark.parametrize(
    "change",
    [
        lambda rows: rows,
        lambda rows: rows.clear(),
        lambda rows: rows.head(1),
        lambda rows: rows.select("date", "code", "label", *SIGNALS),
        lambda rows: rows.with_columns(full=1.0, gappy=float("inf"), tradable=False),
        lambda rows: rows.with_columns(label=None, holding_return=None, level1=None, log_size=None),
        lambda rows: rows.with_columns(pl.col("code", "level1").cast(pl.Categorical), holding_return=-1.0),
    ],
)
def test_every_table_keeps_its_contract(panel, change):
    tables = evaluate_dates(change(panel), SIGNALS)
    tables |= summarise(tables, overlap=2, periods_per_year=243)
    assert tables.keys() == TABLES.keys()
    for name, table in tables.items():
        assert table.schema == TABLES[name].schema
        assert len(table.select(TABLES[name].key).drop_nulls().unique()) == len(table)
        assert all(column.is_finite().all() for column in table.select(pl.col(pl.Float64)))


def test_what_needs_an_absent_column_is_left_out(panel):
    tables = evaluate_dates(panel.select("date", "code", "label", "full"), ["full"])
    assert {name for name, table in tables.items() if table.is_empty()} == {
        "group_ic",
        "layers",
        "layer_spread",
    }
    assert tables["ic"]["neutral_ic"].is_null().all()
    assert tables["ic"]["date"].max() < panel["date"].max()


def test_bad_rows(panel):
    with pytest.raises(InputError, match="more than one row on 2020-12-26"):
        evaluate_dates(pl.concat([panel, panel.head(1)]), SIGNALS)
    with pytest.raises(InputError, match="follow each other"):
        evaluate_dates([panel, panel], SIGNALS)
    with pytest.raises(InputError, match="no code"):
        evaluate_dates(panel.with_columns(code=None), SIGNALS)
    with pytest.raises(SettingsError, match="Neutralising needs"):
        evaluate_dates(panel.drop("level1", "log_size"), SIGNALS, neutralise=True)


@pytest.mark.parametrize(
    "option",
    [
        {"layers": 1},
        {"layers": 5.0},
        {"lags": [0]},
        {"cost": -1},
        {"tail": 0.6},
        {"tables": ["i"]},
        {"threads": 0},
    ],
)
def test_bad_settings(panel, option):
    with pytest.raises(SettingsError, match=next(iter(option))[:-1]):
        evaluate_dates(panel, SIGNALS, **option)
