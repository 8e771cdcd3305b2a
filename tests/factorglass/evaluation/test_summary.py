import numpy as np
import polars as pl
import pytest

from factorglass.evaluation import evaluate_dates, mean_test, summarise


def test_summaries_follow_the_dated_tables(panel):
    tables = evaluate_dates(panel, ["full", "gappy"])
    shuffled = {name: table.sample(fraction=1, shuffle=True, seed=0) for name, table in tables.items()}
    summaries = summarise(shuffled, overlap=2, periods_per_year=243)
    this_year = pl.col("date").dt.year() == 2021
    for summary, key, values, chance in [
        ("ic_summary", {"measure": "auc"}, tables["auc"].select("signal", value="auc"), 0.5),
        (
            "ic_by_year",
            {"measure": "ic", "year": 2021},
            tables["ic"].filter(this_year).select("signal", value="ic"),
            0,
        ),
        (
            "group_summary",
            {"group": "coal"},
            tables["group_ic"].filter(group="coal").select("signal", value="rank_ic"),
            0,
        ),
    ]:
        expected = mean_test(values.filter(signal="gappy")["value"].to_numpy(), 2, chance)
        found = summaries[summary].filter(signal="gappy", **key).select(*expected).row(0, named=True)
        assert found == pytest.approx(expected)
    assert summaries["calibration_summary"].filter(signal="full")["realised"].is_sorted()
    decay = tables["decay"].filter(signal="full", lag=2)["autocorrelation"].mean()
    assert summaries["decay_summary"].filter(signal="full", lag=2)["autocorrelation"][0] == pytest.approx(
        decay
    )


def test_overlapping_labels_are_never_compounded(grid):
    daily = np.tile([0.0, 0.01], (20, 1))
    frame = grid(x=daily, label=(1 + daily) ** 5 - 1, holding_return=daily)
    summaries = summarise(evaluate_dates(frame, ["x"], layers=2, cost=0), overlap=5, periods_per_year=20)
    rows = summaries["layer_summary"].rows_by_key("portfolio", named=True, unique=True)
    assert rows["layer 2"]["annual_return"] == pytest.approx(0.220, abs=5e-4)
    assert rows["top minus bottom"]["annual_return"] == pytest.approx(1.01**20 - 1)
    assert rows["layer 2"]["annual_excess"] == pytest.approx(1.01**20 - 1.005**20)
    assert rows["universe"]["annual_excess"] is None
