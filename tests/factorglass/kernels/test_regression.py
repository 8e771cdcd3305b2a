import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import skew

from factorglass.kernels.regression import RollingMoments

ROWS, WINDOW = np.array([5, 24, 40, 79]), 31


@pytest.fixture
def sample():
    """More stocks than the kernel takes at once, with gaps in the stocks and in one series."""
    rng = np.random.default_rng(0)
    series = {name: rng.normal(0.001, 0.01, 80) for name in "ab"}
    y = 1.5 * series["a"][:, None] + rng.exponential(0.02, (80, 140))
    y[rng.random(y.shape) < 0.1] = np.nan
    series["b"][30] = np.nan
    return y, series


@pytest.mark.parametrize("stock", [0, 127, 128, 139])
def test_matches_statsmodels(sample, stock):
    y, series = sample
    moments = RollingMoments(y, series, ROWS, WINDOW, 10)
    fit = moments.fit("a", "b", "aa")
    assert np.isnan(fit.intercept[0]).all()
    for i, row in enumerate(ROWS[1:], start=1):
        days = slice(max(row - WINDOW + 1, 0), row + 1)
        table = np.column_stack([y[:, stock], np.ones(80), series["a"], series["b"], series["a"] ** 2])[days]
        table = table[~np.isnan(table).any(axis=1)]
        full, line = sm.OLS(table[:, 0], table[:, 1:]).fit(), sm.OLS(table[:, 0], table[:, 1:3]).fit()
        assert_allclose([part[i, stock] for part in (fit.intercept, *fit.slopes)], full.params, rtol=1e-8)
        assert_allclose(moments.residual_std("a", "b", "aa")[i, stock], full.resid.std(ddof=1))
        assert_allclose(moments.skew("a")[i, stock], skew(line.resid))
        assert_allclose(moments.skew()[i, stock], skew(table[:, 0]))


def test_a_stock_alone_gets_the_same_bits(sample):
    y, series = sample
    together = RollingMoments(y, series, ROWS, WINDOW, 10).skew("a")
    alone = RollingMoments(y[:, 130:131], series, ROWS[2:3], WINDOW, 10).skew("a")
    assert_array_equal(alone, together[2:3, 130:131])


def test_collinear_regressors_give_no_fit(sample):
    y, series = sample
    moments = RollingMoments(
        y, {"a": series["a"], "d": 3 * series["a"], "c": np.full(80, 0.1)}, ROWS, WINDOW, 5
    )
    assert np.isnan(moments.fit("a", "d").slopes).all()
    assert np.isnan(moments.residual_std("c")).all()


def test_a_perfect_fit_has_no_residual_and_no_skew(sample):
    a = sample[1]["a"]
    moments = RollingMoments(0.01 + 3 * a[:, None], {"a": a}, ROWS, WINDOW, 5)
    assert (moments.residual_std("a") == 0).all()
    assert np.isnan(moments.skew("a")).all()


@pytest.mark.parametrize(("rows", "error"), [([80], IndexError), ([9, 3], ValueError), ([-1], ValueError)])
def test_rows_that_the_compiled_loop_cannot_take_are_refused(sample, rows, error):
    with pytest.raises(error):
        RollingMoments(*sample, np.array(rows), WINDOW, 5)
