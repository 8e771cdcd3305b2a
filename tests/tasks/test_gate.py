from contextlib import nullcontext
from datetime import date, timedelta

import polars as pl
import pytest

from configs.gate import Gate
from factorglass.errors import RunError
from factorglass.store.manifest import Manifest
from factorglass.store.store import Store
from factorglass.store.tables import put_table
from tasks.gate import pass_gate

DAY = date(2015, 7, 1)
VARIED, FLAT = [float(n) for n in range(100)], [0.0] * 98 + [1.0, 2.0]


@pytest.fixture
def store(tmp_path):
    opened = Store(tmp_path)
    opened.create()
    return opened


def covering(store, stocks):
    files = [store.put(b"", "parquet", rows=n, day=day) for day, n in stocks]
    return Manifest(name="study", tables={"exposures": files})


def verdict(passes):
    return nullcontext() if passes else pytest.raises(RunError, match="publishing gate kept version 1")


@pytest.mark.parametrize(
    ("later", "stocks", "passes"), [(1, 1300, True), (1, 500, False), (-3000, 500, True)]
)
def test_coverage_is_judged_against_dates_nearby(store, later, stocks, passes):
    store.publish(covering(store, [(DAY, 2500)]))
    with verdict(passes):
        pass_gate.fn(store, covering(store, [(DAY + timedelta(later), stocks)]), Gate())


def test_the_real_july_2015_passes_whole_and_day_by_day(store, real_data):
    bars = pl.scan_parquet(real_data / "ashare/bars/2015.parquet")
    summer = bars.filter(pl.col("date").cast(pl.Date).dt.month().is_in([6, 7]))
    stocks = summer.group_by(pl.col("date").cast(pl.Date)).len().sort("date").collect().rows()
    assert min(n for _, n in stocks) < 0.6 * stocks[0][1]
    for published in range(1, len(stocks)):
        store.publish(covering(store, stocks[:published]))
        pass_gate.fn(store, covering(store, stocks), Gate())


@pytest.mark.parametrize(
    ("kind", "days", "linear", "passes"),
    [
        ("rolling", 1, VARIED, False),
        ("daily", 1, VARIED, True),
        ("daily", 5, VARIED, False),
        ("daily", 1, FLAT, False),
    ],
)
def test_one_flat_model_is_excused_only_for_a_few_daily_fits(store, kind, days, linear, passes):
    rows = pl.DataFrame({"model": ["linear"] * 100 + ["trees"] * 100, "score": linear + FLAT})
    dates = [DAY + timedelta(n) for n in range(days)]
    files = [put_table(store, rows.with_columns(date=day), day) for day in dates]
    draft = Manifest(name="study", recipe={"windows": {"kind": kind}}, tables={"scores": files})
    pass_gate.fn(store, draft, Gate())  # a first version replaces nothing
    store.publish(Manifest(name="study"))
    pass_gate.fn(store, draft, Gate(max_tied=1))
    with verdict(passes):
        pass_gate.fn(store, draft, Gate())
