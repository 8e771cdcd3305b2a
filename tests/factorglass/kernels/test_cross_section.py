import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.stats import rankdata

from factorglass.kernels.cross_section import average_ranks, row_correlation, row_rank_correlation


@given(arrays(float, array_shapes(max_dims=3, max_side=12), elements=st.floats()))
def test_ranks_of_any_floats_match_scipy(values):
    np.testing.assert_array_equal(average_ranks(values), rankdata(values, axis=-1, nan_policy="omit"))


@pytest.mark.parametrize(("level", "step"), [(0, 1), (1, 2**-52), (-1, 2**-50), (0, 5e-324), (0, 1e305)])
def test_ranks_tell_apart_values_that_differ_in_their_last_bits(level, step):
    values = level + step * np.random.default_rng(0).integers(-900, 900, (20, 3000))
    np.testing.assert_array_equal(average_ranks(values), rankdata(values, axis=-1))


@pytest.mark.parametrize(
    ("method", "correlate"), [("pearson", row_correlation), ("spearman", row_rank_correlation)]
)
def test_correlations_use_the_cells_that_both_sides_have(method, correlate):
    random = np.random.default_rng(0)
    x, y = np.where(random.random((2, 5, 60)) < 0.2, np.nan, random.normal(size=(2, 5, 60)).round(1))
    expected = [pd.Series(a).corr(pd.Series(b), method=method) for a, b in zip(x, y, strict=True)]
    np.testing.assert_allclose(correlate(x, y), expected)


def test_constant_and_empty_rows_have_no_correlation():
    x = np.array([[0.1, 0.1, 0.1], [np.nan] * 3, [3, 2, 1]])
    np.testing.assert_array_equal(row_correlation(x, np.array([1.0, 2, 3])), [np.nan, np.nan, -1])
