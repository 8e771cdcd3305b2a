import numpy as np
import pandas as pd
import pytest

from factorglass.kernels import rolling


@pytest.fixture(params=[3, 8, 531], ids="{} stocks".format)
def values(request):
    random = np.random.default_rng(0)
    values = random.normal(size=(40, request.param))
    return np.where(random.random(values.shape) < 0.15, np.nan, values)


@pytest.mark.parametrize("name", ["sum", "mean", "std", "max", "min"])
@pytest.mark.parametrize(("window", "min_valid"), [(1, None), (5, None), (7, 3), (60, 0)])
def test_statistics_match_pandas(values, name, window, min_valid):
    expected = pd.DataFrame(values).rolling(window, min_periods=1 if min_valid == 0 else min_valid)
    found = getattr(rolling, f"rolling_{name}")(values, window, min_valid=min_valid)
    np.testing.assert_allclose(found, getattr(expected, name)(), atol=1e-9)


def test_counts_and_weights():
    values = np.array([[1.0], [np.nan], [3], [4]])
    assert rolling.rolling_count(values, 1, min_valid=0).ravel().tolist() == [1, 0, 1, 1]
    found = rolling.rolling_weighted_sum(values, np.array([100.0, 10, 1]), min_valid=2)
    np.testing.assert_array_equal(found.ravel(), [np.nan, np.nan, 103, 34])


def test_no_bit_depends_on_history_other_rows_or_other_stocks(values):
    rows = np.array([30, 12, 39])
    found = rolling.rolling_std(values[5:, 1:], 8, rows=rows - 5, min_valid=2)
    np.testing.assert_array_equal(found, rolling.rolling_std(values, 8, min_valid=2)[rows, 1:])


def test_a_constant_window_has_no_spread_even_after_a_huge_value():
    values = np.array([[1e18], [0.1], [0.1], [np.nan], [0.1]])
    assert rolling.rolling_std(values, 4, min_valid=2)[-1, 0] == 0


def test_rows_outside_the_array(values):
    assert np.isnan(rolling.rolling_sum(values, 2, rows=np.array([-1]), min_valid=1)).all()
    with pytest.raises(IndexError):
        rolling.rolling_sum(values, 2, rows=np.array([40]))
