"""An ingest that reopens only the last years stores just what one that merges them all does."""

from datetime import date

import polars as pl
import pytest

from factorglass.readers import merge_inputs
from factorglass.simulation import simulate_exposures, simulate_market
from factorglass.store.snapshots import input_tables, next_snapshot
from factorglass.store.store import Store
from tasks.ingest import commit, stage

day, HALTED = pl.col("date"), pl.col("code") == pl.col("code").min()
NEW_YEAR, CUT = date(2023, 1, 1), date(2023, 2, 15)


@pytest.fixture(scope="module")
def tables():
    """One stock has no factor in late 2021, and then doesn't trade until after the cut."""
    bars = simulate_market(stocks=20, days=600, start=date(2021, 1, 4)).tables["bars"]
    bars = bars.filter(~HALTED | ~day.is_between(date(2022, 1, 1), CUT)).with_columns(
        pl.when(~HALTED | ~day.is_between(date(2021, 12, 1), CUT)).then("adj_factor")
    )
    panel = simulate_exposures(stocks=20, months=28, factors=3, start=date(2021, 1, 4)).tables["exposures"]
    return {"bars": bars, "exposures": panel}


def rebased(bars):
    return bars.with_columns(pl.col("adj_factor") * 0.4)


def corrected(bars):
    return bars.with_columns(pl.col("float_shares") + (day == date(2022, 6, 1)))


@pytest.mark.parametrize(
    ("name", "stored_until", "arriving", "open_year"),
    [
        ("bars", CUT, lambda rows: rows.filter(day > CUT), 2023),
        ("bars", CUT, lambda rows: rows, 2023),
        ("bars", NEW_YEAR, lambda rows: rebased(rows.filter(day > NEW_YEAR)), 2023),
        ("bars", CUT, lambda rows: rebased(rows.filter(day > date(2023, 2, 1))), 2023),
        ("bars", CUT, corrected, 2022),
        ("bars", CUT, rebased, None),
        ("exposures", NEW_YEAR, lambda rows: rows.filter(day > NEW_YEAR), 2023),
        ("exposures", CUT, lambda rows: rows.filter(day > CUT).with_columns(fresh=1.0), None),
    ],
)
def test_the_snapshot_equals_that_of_a_whole_merge(
    tables, write_inputs, tmp_path, name, stored_until, arriving, open_year
):
    store, rows = Store(tmp_path), tables[name]
    base = commit(store, stage(store, [write_inputs({name: rows.filter(day <= stored_until)})]))
    staged = stage(store, [write_inputs({name: arriving(rows)})])
    whole = merge_inputs(input_tables(store, base), staged.reading, date.today())
    expected, snapshot = (
        next_snapshot(store, base, whole.tables, simulated=base.simulated),
        commit(store, staged),
    )
    assert staged.since == ({name: date(open_year, 1, 1)} if open_year else {})
    assert (snapshot.tables, snapshot.digests) == (expected.tables, expected.digests)
    assert staged.inputs[name].lazy().collect().equals(whole.tables[name])
    assert staged.notes[-len(whole.notes) :] == whole.notes
