import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from factorglass.errors import InputError
from factorglass.evaluation import ic, rank_ic

SIGNALS = ["full", "gappy"]


@pytest.mark.parametrize(("measure", "method"), [(ic, "pearson"), (rank_ic, "spearman")])
def test_equals_pandas(panel, measure, method):
    expected = panel.to_pandas().groupby("date")[[*SIGNALS, "label"]].corr(method)["label"].unstack()
    np.testing.assert_allclose(measure(panel, SIGNALS, "label").select(SIGNALS), expected[SIGNALS])


def test_any_kind_of_table_in_any_order(panel):
    shuffled = panel.sample(fraction=1, shuffle=True, seed=0)
    for frame in (shuffled.lazy(), shuffled.to_pandas(), shuffled.to_pandas().set_index(["date", "code"])):
        assert_frame_equal(rank_ic(frame, SIGNALS, "label"), rank_ic(panel, SIGNALS, "label"))


def test_a_constant_is_null_and_infinity_is_a_gap(grid):
    frame = grid(
        x=[[1, 2, 3, np.inf], [3, 2, 1, 0], [5, 5, 5, 5]], y=[[1, 2, 3, 0], [1, 2, 3, 4], [1, 2, 3, 4]]
    )
    assert rank_ic(frame, ["x"], "y")["x"].to_list() == [1, -1, None]
    assert rank_ic(frame.clear(), ["x"], "y").schema == {"date": pl.Date, "x": pl.Float64}


def test_bad_input(panel):
    with pytest.raises(InputError, match=r"no column 'ful'\. Nearest: full"):
        rank_ic(panel, ["ful"], "label")
    with pytest.raises(InputError, match="must hold numbers"):
        rank_ic(panel, ["level1"], "label")
    with pytest.raises(InputError, match="must hold dates"):
        rank_ic(panel.with_columns(date=20200101), SIGNALS, "label")


def test_arrays_in_place_of_a_table_or_a_name_are_refused(panel):
    with pytest.raises(InputError, match="not ndarray"):
        rank_ic(panel.select(SIGNALS).to_numpy(), SIGNALS, "label")
    with pytest.raises(InputError, match="by its name, not as Series"):
        rank_ic(panel, SIGNALS, panel["label"])


def test_a_pandas_index_may_repeat_the_columns(panel):
    frame = panel.to_pandas().set_index(["date", "code"], drop=False)
    assert_frame_equal(rank_ic(frame, SIGNALS, "label"), rank_ic(panel, SIGNALS, "label"))
