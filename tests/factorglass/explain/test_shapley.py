import numpy as np
import pytest
import shap
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor

from factorglass import explain
from factorglass.errors import InputError


def own_values(name, model, X):
    """(rows, features + the base, outputs), from the library's own routine."""
    if name.startswith(("xgboost", "dart")):
        values = model.get_booster().predict(xgb.DMatrix(X), pred_contribs=True)
    elif name.startswith("lightgbm"):
        values = model.predict(X, pred_contrib=True)
    else:
        background = shap.maskers.Independent(X, max_samples=len(X))
        theirs = (shap.TreeExplainer(model) if "forest" in name else shap.LinearExplainer(model, background))(
            X
        )
        values = np.concatenate([theirs.values, theirs.base_values[:, None]], axis=1)
        return np.atleast_3d(values)[..., int(name == "forest binary") :]
    return values.reshape(len(X), -1, X.shape[1] + 1).transpose(0, 2, 1)


def test_equal_to_the_librarys_own(case):
    name, model, X, _ = case
    ours, theirs = explain.shap_values(model, X), own_values(name, model, X)
    assert isinstance(ours, shap.Explanation)
    assert ours.values.ndim == (3 if "classes" in name else 2)
    assert_allclose(np.atleast_3d(ours.values), theirs[:, :-1], atol=1e-5)
    assert_allclose(ours.base_values.reshape(len(X), -1), theirs[:, -1], atol=1e-5)
    assert not ours.values[:, 4].any()
    assert ours[0].values.shape == ours.values.shape[1:]


def test_threads_change_nothing(day, booster):
    one, two = (explain.shap_values(booster, day[0], n_jobs=n).values for n in (1, 2))
    assert_array_equal(one, two)


def test_no_rows(day, booster):
    assert explain.shap_values(booster, day[0][:0]).values.shape == (0, 5)


def test_a_very_deep_tree_still_sums_to_its_output():
    X = np.eye(120)
    tree = DecisionTreeRegressor().fit(X, np.arange(120.0) ** 2)
    values = explain.shap_values(tree, X)
    assert tree.get_depth() > 100
    assert_allclose(values.values.sum(axis=1) + values.base_values, tree.predict(X), atol=1e-7)


def test_a_linear_model_takes_a_background(day):
    X = np.nan_to_num(day[0])
    model = Ridge().fit(X, day[1])
    values = explain.shap_values(model, X[:1], background=X).values
    assert_allclose(values, (X[:1] - X.mean(axis=0)) * model.coef_, atol=1e-12)


def test_interaction_values_equal_xgboosts(day, booster):
    X = day[0][:60]
    theirs = booster.get_booster().predict(xgb.DMatrix(X), pred_interactions=True)[:, :-1, :-1]
    assert_allclose(explain.shap_interaction_values(booster, X), theirs, atol=1e-5)


def test_interaction_values_are_symmetric_and_sum_to_shap_values(case):
    _, model, X, _ = case
    values = explain.shap_interaction_values(model, X[:40])
    assert_allclose(values, values.swapaxes(1, 2), atol=1e-9)
    assert_allclose(values.sum(axis=2), explain.shap_values(model, X[:40]).values, atol=1e-9)


def test_too_many_interaction_values_are_refused():
    model = Ridge().fit(np.eye(2, 1000), [0, 1])
    with pytest.raises(InputError, match="fewer rows"):
        explain.shap_interaction_values(model, np.zeros((600, 1000)))


def test_the_planted_interaction_is_the_strongest(day, booster):
    X, y = day
    assert explain.strongest_interaction(booster, X, 1) == "x2"
    assert explain.strongest_interaction(booster, X, "x2") == "x1"
    assert (
        explain.strongest_interaction(xgb.XGBRegressor(n_estimators=9, max_depth=1).fit(X, y), X, 0) is None
    )
