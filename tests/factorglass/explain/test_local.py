import numpy as np
import pytest
from lime.lime_tabular import LimeTabularExplainer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression

from factorglass import explain
from factorglass.errors import SettingsError
from factorglass.explain.local import Lime
from factorglass.trees.predictor import Predictor


def test_a_linear_model_is_ranked_and_signed_as_by_the_lime_package():
    X = np.random.default_rng(0).normal(3, [1, 10, 0.1, 2, 1], (300, 5))
    model = LinearRegression().fit(X, X @ [1, -0.3, 5, 0.1, -2])
    explainer = LimeTabularExplainer(
        X, "regression", discretize_continuous=False, sample_around_instance=True, random_state=0
    )
    theirs = explainer.explain_instance(X[7], model.predict).local_exp[1]
    ours = explain.lime(model, X, 7)
    assert [(name, w > 0) for name, w in ours.ranking()] == [(f"x{at}", w > 0) for at, w in theirs]
    assert_allclose(ours.weights, model.coef_ * X.std(axis=0), atol=0.01)
    assert_allclose([ours.prediction, ours.intercept], model.predict(X[7:8])[0], atol=0.01)
    assert ours.r2 > 0.999


def test_the_order_of_calls_changes_nothing(day, booster):
    forward = [explain.lime(booster, day[0], row).weights for row in (1, 2)]
    prepared = Lime(booster, day[0])
    backward = [prepared.explain(row).weights for row in (2, 1)]
    assert_array_equal(forward, backward[::-1])


def test_the_fit_is_local(day, booster):
    X = day[0].copy()
    X[:2, :4] = [[np.nan, 1, 0, 1], [0, -1, 0, -1]]
    high, low = (explain.lime(booster, X, row) for row in (0, 1))
    assert high.weights[2] > 0.3 > -0.3 > low.weights[2]
    assert high.weights[0] == high.weights[4] == 0
    assert 0 < high.r2 < 1
    assert high.prediction == pytest.approx(booster.predict(X[:1])[0], abs=1e-5)


def test_a_constant_model(day):
    fit = explain.lime(Predictor(2.0, np.zeros(5), np.zeros(5)), day[0], 0)
    assert (fit.ranking(), fit.r2, fit.intercept) == ([], 1, pytest.approx(2))


@pytest.mark.parametrize(
    "settings", [{"row": 600}, {"n_samples": 3}, {"kernel_width": 1e-3}, {"penalty": -1}]
)
def test_bad_settings(day, booster, settings):
    with pytest.raises(SettingsError):
        explain.lime(booster, day[0], **{"row": 0} | settings)
