import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.inspection import partial_dependence

from factorglass import explain
from factorglass.errors import InputError, SettingsError
from factorglass.trees.predictor import Predictor

GRID = np.array([-1.5, -0.2, 0.0, 0.7])
SUM = Predictor(0.0, np.ones(2), np.zeros(2))


def test_curves_equal_scikit_learns(case):
    _, model, X, _ = case
    theirs = partial_dependence(model, X, [1], custom_values={1: GRID}, method="brute", kind="individual")
    assert_allclose(
        explain.partial_dependence(model, X, 1, GRID),
        np.moveaxis(theirs.individual, 0, -1).squeeze(),
        atol=1e-5,
    )


def test_two_dimensions_equal_scikit_learns(case):
    _, model, X, _ = case
    theirs = partial_dependence(model, X, [2, 1], custom_values={2: GRID[:2], 1: GRID}, method="brute")
    ours = explain.partial_dependence_2d(model, X, (2, 1), (GRID[:2], GRID))
    assert_allclose(ours, np.moveaxis(theirs.average, 0, -1).squeeze(), atol=1e-5)


def test_a_long_grid_with_a_gap_in_it():
    grid = np.r_[np.arange(300.0), np.nan]
    assert_allclose(explain.partial_dependence(SUM, [[np.inf, 2.0]], 0, grid)[0], np.nan_to_num(grid) + 2)


def test_the_grid_of_a_factor_with_gaps_is_finite(day, booster):
    grid = explain.default_grid(booster, day[0], 0)
    assert_allclose(grid[[0, -1]], np.nanquantile(day[0][:, 0], [0.05, 0.95]), rtol=1e-6)
    curves = explain.partial_dependence(booster, day[0], 0)
    assert curves.shape == (600, 20)
    assert np.isfinite(curves).all()


def test_the_grid_of_a_factor_that_is_nearly_always_zero():
    rare = np.arange(1000) >= 970
    X = np.c_[rare, rare * np.arange(1000)]
    assert explain.default_grid(SUM, X, 0).tolist() == [0, 1]
    assert explain.default_grid(SUM, X, 1)[[0, -1]].tolist() == [0, 999]


def test_the_band():
    curves = np.arange(11.0)[:, None] + [0, 1]
    assert_allclose(explain.dependence_band(curves), [[5, 6], [1, 2], [9, 10]])
    assert_allclose(explain.dependence_band(curves, centred=True), [[0, 1]] * 3)


def test_bad_grids():
    with pytest.raises(InputError, match="no finite value"):
        explain.default_grid(SUM, [[np.nan, 1]], 0)
    with pytest.raises(InputError, match="one or more"):
        explain.partial_dependence(SUM, [[0, 1]], 0, [])
    with pytest.raises(SettingsError, match="twice"):
        explain.partial_dependence_2d(SUM, [[0, 1]], (0, "x0"))
