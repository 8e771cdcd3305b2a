import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from factorglass.readers.overlay import Overlay

SCHEMA = {"code": pl.String, "date": pl.Date, "year": pl.Int64, "value": pl.Float64}
ROW = st.tuples(
    st.sampled_from(["a", "b", "银", None]),
    st.none() | st.dates(),
    st.sampled_from([None, -5, 2024]),
    st.sampled_from([None, 1.0, 2.0]),
)


@given(st.lists(st.lists(ROW, min_size=1, max_size=12), min_size=1, max_size=3))
def test_equals_grouping_and_sorting(tables):
    parts, key = [pl.DataFrame(rows, SCHEMA, orient="row") for rows in tables], ["code", "date", "year"]
    expected = pl.concat(parts).group_by(key).agg(pl.col("value").drop_nulls().last()).sort(key)
    assert_frame_equal(Overlay(parts, key).combine(list(SCHEMA)), expected)
