from itertools import pairwise

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import factorglass
from factorglass.evaluation.study_frames import study_frames
from factorglass.store.snapshots import input_tables


@pytest.mark.parametrize("column_dates", [3000, 9])
def test_frames_equal_plain_joins_of_the_published_tables(daily_store, monkeypatch, column_dates):
    monkeypatch.setattr("factorglass.evaluation.study_frames._COLUMN_DATES", column_dates)
    reader = factorglass.open(daily_store)
    study, inputs = reader.published("daily"), input_tables(reader.store, reader.store.manifest("inputs"))
    days, key = sorted(study.manifest.dates), ["date", "code"]
    scores = study.table("scores").collect().pivot("model", index=key)
    models = scores.columns[:1:-1]
    following = dict(pairwise(days))
    frames = study_frames(
        study, inputs, days, following, models, ["wp.size"], supplied_label=False, label_unit=0.01
    )
    expected = scores.join(study.table("exposures").select(*key, "wp.size").collect(), key, "left").join(
        study.table("labels").select(*key, pl.col("label") * 0.01).collect(), key, "left"
    )
    assert_frame_equal(pl.concat(frames).select(expected.columns), expected.sort(key))
