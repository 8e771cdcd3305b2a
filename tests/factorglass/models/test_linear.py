from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from factorglass.models.linear import standard_errors, train_linear
from factorglass.models.settings import ModelSpec


def filled(examples):
    frame = pd.DataFrame(examples.sample.X).astype(float)
    return frame.fillna(frame.mean()).to_numpy()


def dummies(examples):
    return (examples.sample.sectors[:, :1] == np.arange(5)).astype(float)


@pytest.mark.parametrize("sectors", [(), (1,)])
def test_least_squares_and_its_errors_equal_statsmodels(examples, sectors):
    spec = ModelSpec("linear", sectors=sectors)
    model = train_linear(examples.sample, examples.y, None, np.arange(4), spec)
    X = np.c_[filled(examples), dummies(examples)[:, : 5 * len(sectors)]]
    expected = sm.OLS(examples.y, sm.add_constant(X - X.mean(axis=0))).fit()
    np.testing.assert_allclose(model.margin(examples.sample), expected.fittedvalues, atol=1e-5)
    assert model.predictor.intercept == pytest.approx(examples.y.mean())
    errors = standard_errors(model, examples.sample, examples.y, None, spec)
    np.testing.assert_allclose(errors, expected.bse[[1, 2, 3, 4, 0]], rtol=1e-5)


def test_factors_and_sectors_each_get_their_own_penalty(examples):
    spec = ModelSpec("linear", sectors=(1,), alpha=300, sector_alpha=20)
    model = train_linear(examples.sample, examples.y, None, np.arange(4), spec)
    X = np.c_[filled(examples), dummies(examples)]
    X -= X.mean(axis=0)
    expected = np.linalg.solve(X.T @ X + np.diag([300] * 4 + [20] * 5), X.T @ examples.y)
    np.testing.assert_allclose(np.r_[model.predictor.coefficients, model.effects.values], expected, atol=1e-4)


def test_weights_and_factors_of_any_size_equal_statsmodels(examples):
    sizes, weights = np.array([1e9, 1, 1e-4, 1], np.float32), np.random.default_rng(0).uniform(0.2, 1.8, 600)
    sample, spec = replace(examples.sample, X=examples.sample.X * sizes), ModelSpec("linear", sectors=(1,))
    model = train_linear(sample, examples.y, weights, np.arange(4), spec)
    expected = sm.WLS(examples.y, sm.add_constant(np.c_[filled(examples), dummies(examples)]), weights).fit()
    np.testing.assert_allclose(model.margin(sample), expected.fittedvalues, atol=1e-5)
    errors = standard_errors(model, sample, examples.y, weights, spec)
    np.testing.assert_allclose(errors[:4] * sizes, expected.bse[1:5], rtol=1e-5)
