from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from factorglass.models.examples import Examples
from factorglass.models.linear import Regression, train_linear
from factorglass.models.sample import Sample
from factorglass.models.settings import ModelSpec


def filled(examples):
    frame = pd.DataFrame(examples.sample.X).astype(float)
    return frame.fillna(frame.mean()).to_numpy()


def dummies(examples):
    return (examples.sample.sectors[:, :1] == np.arange(5)).astype(float)


@pytest.mark.parametrize("sectors", [(), (1,)])
def test_least_squares_and_its_errors_equal_statsmodels(examples, sectors):
    spec = ModelSpec("linear", sectors=sectors)
    model = train_linear(examples, np.arange(4), spec)
    X = np.c_[filled(examples), dummies(examples)[:, : 5 * len(sectors)]]
    expected = sm.OLS(examples.y, sm.add_constant(X - X.mean(axis=0))).fit()
    np.testing.assert_allclose(model.margin(examples.sample), expected.fittedvalues, atol=1e-5)
    assert model.predictor.intercept == pytest.approx(examples.y.mean())
    errors = Regression(examples, np.arange(4), spec).standard_errors(model, 0)
    np.testing.assert_allclose(errors, expected.bse[[1, 2, 3, 4, 0]], rtol=1e-5)


def test_factors_and_sectors_each_get_their_own_penalty(examples):
    spec = ModelSpec("linear", sectors=(1,), alpha=300, sector_alpha=20)
    model = train_linear(examples, np.arange(4), spec)
    X = np.c_[filled(examples), dummies(examples)]
    X -= X.mean(axis=0)
    expected = np.linalg.solve(X.T @ X + np.diag([300] * 4 + [20] * 5), X.T @ examples.y)
    np.testing.assert_allclose(np.r_[model.predictor.coefficients, model.effects.values], expected, atol=1e-4)


def test_weights_and_factors_of_any_size_equal_statsmodels(examples):
    sizes, weights = np.array([1e9, 1, 1e-4, 1], np.float32), np.random.default_rng(0).uniform(0.2, 1.8, 600)
    sample, spec = replace(examples.sample, X=examples.sample.X * sizes), ModelSpec("linear", sectors=(1,))
    regression = Regression(Examples(sample, examples.y, weights), np.arange(4), spec)
    model = regression.fit(np.arange(4), 0)
    expected = sm.WLS(examples.y, sm.add_constant(np.c_[filled(examples), dummies(examples)]), weights).fit()
    np.testing.assert_allclose(model.margin(sample), expected.fittedvalues, atol=1e-5)
    errors = regression.standard_errors(model, 0)
    np.testing.assert_allclose(errors[:4] * sizes, expected.bse[1:5], rtol=1e-5)


@pytest.fixture(scope="module")
def nested():
    """Three levels, with stocks that are classified to each depth, and uneven weights."""
    chance = np.random.default_rng(1)
    paths = chance.integers(0, 3, (500, 3)).astype(str)
    depths = chance.choice(4, 500, p=[0.05, 0.1, 0.1, 0.75])
    named = [
        [f"{d + 1}:{'/'.join(path[: d + 1])}" for d in range(depth)]
        for path, depth in zip(paths, depths, strict=True)
    ]
    names = sorted({name for row in named for name in row})
    sectors = np.array([[*map(names.index, row), -1, -1, -1][:3] for row in named])
    X = (chance.normal(size=(500, 4)) + sectors[:, :1]).astype(np.float32)
    y = X[:, 0] + np.sin(sectors).sum(axis=1) + chance.normal(size=500)
    return Examples(Sample(tuple("abcd"), X, tuple(names), sectors), y, chance.uniform(0.2, 1.8, 500))


@pytest.mark.parametrize("levels", [(1, 2, 3), (3, 1), (2,)])
def test_nested_sectors_equal_the_ridge_on_all_their_dummies(nested, levels):
    spec, sample, columns = (
        ModelSpec("linear", sectors=levels, alpha=40, sector_alpha=7),
        nested.sample,
        [0, 1, 3],
    )
    regression = Regression(nested, np.arange(4), spec)
    model = regression.fit(np.array(columns), 40)
    names = sample.sectors_at(levels)
    X = np.c_[sample.with_dummies(sample.X[:, columns], names), np.ones(500)]
    penalty = np.diag([40] * 3 + [7] * len(names) + [0])
    solver = np.linalg.solve(X.T * nested.weights @ X + penalty, X.T * np.sqrt(nested.weights))
    expected = solver @ (np.sqrt(nested.weights) * nested.y)
    assert model.effects.names == names
    assert model.predictor.coefficients[2] == 0
    np.testing.assert_allclose(model.effects.values, expected[3:-1], atol=1e-5)
    np.testing.assert_allclose(model.margin(sample), X @ expected, atol=1e-5)
    assert model.effects.of(sample).mean() == pytest.approx(0, abs=1e-12)
    freedom = 500 - np.trace(solver * np.sqrt(nested.weights) @ X)
    variance = nested.weights @ (nested.y - X @ expected) ** 2 / freedom
    errors = np.sqrt(variance * np.sum(solver[:3] ** 2, axis=1))
    np.testing.assert_allclose(regression.standard_errors(model, 40)[columns], errors, rtol=1e-5)


def test_unshrunk_sectors_take_a_factor_that_only_repeats_them(nested):
    X = np.c_[nested.sample.X[:, :2], nested.sample.sectors[:, 0], np.full(500, 0.1)].astype(np.float32)
    examples, spec = (
        replace(nested, sample=replace(nested.sample, X=X)),
        ModelSpec("linear", sectors=(1, 2, 3)),
    )
    model = train_linear(examples, np.arange(4), spec)
    design = np.c_[examples.sample.with_dummies(X[:, :2], nested.sample.sector_names), np.ones(500)]
    root = np.sqrt(nested.weights)
    expected = np.linalg.lstsq(design * root[:, None], nested.y * root, rcond=1e-9)[0]
    np.testing.assert_allclose(model.margin(examples.sample), design @ expected, atol=1e-5)
    assert not model.predictor.coefficients[2:].any()
