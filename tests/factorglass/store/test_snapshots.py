from datetime import date

import polars as pl
import pytest

from factorglass.store.digests import KnownInputs
from factorglass.store.identity import source_digest
from factorglass.store.snapshots import next_snapshot
from factorglass.store.store import Store

MON, TUE, WED = (date(2020, 1, day) for day in (6, 7, 8))


@pytest.fixture
def changed_days(tmp_path):
    """The days on which two versions of a table look different."""

    def compare(name, before, after):
        store = Store(tmp_path)
        store.create()
        old, new = (
            KnownInputs.of(store, next_snapshot(store, None, {name: rows}, simulated=False))
            for rows in (before, after)
        )
        return [day for day in (MON, TUE, WED) if old.digest(day) != new.digest(day)]

    return compare


def test_a_correction_shows_from_its_date_and_a_new_day_changes_no_earlier_one(changed_days):
    bars = pl.DataFrame({"code": "A", "date": [MON, TUE, WED], "close": [1.0, 2.0, 3.0]})
    assert changed_days("bars", bars[:2], bars) == [WED]
    assert changed_days("bars", bars, bars.with_columns(close=pl.Series([1.0, 2.5, 3.0]))) == [TUE, WED]


def test_a_forward_return_belongs_to_the_next_date(changed_days):
    panel = pl.DataFrame({"date": [MON, TUE, WED], "code": "A", "forward_return": [0.1, 0.2, None], "f": 1.0})
    yesterday = panel[:2].with_columns(forward_return=pl.Series([0.1, None]))
    assert changed_days("exposures", yesterday, panel) == [WED]


def test_a_delisting_shows_only_when_it_happens_and_a_new_name_never(changed_days):
    listed = pl.DataFrame(
        {"code": "A", "name": "甲", "list_date": MON, "delist_date": pl.Series([None], dtype=pl.Date)}
    )
    assert changed_days("stocks", listed, listed.with_columns(name=pl.lit("*ST甲"), delist_date=WED)) == [WED]


def test_editing_any_helper_changes_the_codes_digest(tmp_path):
    helper = tmp_path / "deep" / "helper.py"
    helper.parent.mkdir()
    helper.write_text("LIMIT = 1")
    before, unaffected = source_digest([tmp_path]), source_digest([tmp_path], ignoring=["deep"])
    helper.write_text("LIMIT = 2")
    assert source_digest([tmp_path]) != before
    assert source_digest([tmp_path], ignoring=["deep"]) == unaffected
