import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.tree import DecisionTreeRegressor

from factorglass import explain
from factorglass.errors import InputError, SettingsError
from factorglass.explain.permutation import error_rises
from factorglass.explain.tree_importance import split_counts, total_gain
from factorglass.trees.predictor import Predictor, as_predictor


def test_equal_to_scikit_learns(case):
    _, model, X, y = case
    theirs = permutation_importance(
        model, X, y, scoring="neg_mean_squared_error", n_repeats=3, random_state=7
    )
    ours = explain.permutation_importance(model, X, y, n_repeats=3, random_state=7)
    assert type(ours) is type(theirs)
    assert ours.keys() == theirs.keys()
    for key in theirs:
        assert_allclose(ours[key], theirs[key], atol=1e-6)
    assert not ours.importances[4].any()


def test_threads_change_nothing(day, booster):
    one, two = (explain.permutation_importance(booster, *day, n_jobs=n).importances for n in (1, 2))
    assert_array_equal(one, two)


def test_named_classes_use_the_error_rate(day):
    X, up = day[0], day[1] > 1
    rises = [
        explain.permutation_importance(RandomForestClassifier(3, random_state=0).fit(X, y), X, y).importances
        for y in (up, np.where(up, "up", "down"))
    ]
    assert_array_equal(*rises)


def test_error_rises_with_an_offset_and_chosen_columns(day, booster):
    (X, y), model = day, as_predictor(booster)
    offset = np.linspace(-1, 1, len(y))
    rises = error_rises(model, X, y + offset, n_repeats=2, random_state=1, offset=offset, columns=[3, 4, 0])
    assert_allclose(
        rises, explain.permutation_importance(booster, X, y, 2, 1).importances[[3, 4, 0]], atol=1e-9
    )


def test_error_rises_of_a_logistic_model_are_in_probability():
    X, y = np.array([[50], [-50]], np.float32), np.array([1, 0])
    rises = error_rises(
        Predictor(0, np.ones(1), np.zeros(1), None, "logistic"), X, y, n_repeats=20, random_state=0
    )
    assert set(rises.round(9).ravel()) == {0, 1}


def test_bad_labels_and_settings(day, booster):
    X, y = day
    with pytest.raises(InputError, match="shape"):
        explain.permutation_importance(booster, X, y[1:])
    with pytest.raises(InputError, match="finite"):
        explain.permutation_importance(booster, X, X[:, 0])
    with pytest.raises(SettingsError, match="n_repeats"):
        explain.permutation_importance(booster, X, y, n_repeats=0)


def test_splits_and_gain_equal_the_libraries(day, booster):
    light = lgb.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1).fit(*day).booster_
    for ours, xgboost_name, lightgbm_name in [
        (split_counts, "weight", "split"),
        (total_gain, "total_gain", "gain"),
    ]:
        scores = booster.get_booster().get_score(importance_type=xgboost_name)
        assert_allclose(ours(as_predictor(booster)), [scores.get(f"f{at}", 0) for at in range(5)], rtol=1e-5)
        assert_allclose(ours(as_predictor(light)), light.feature_importance(lightgbm_name), rtol=1e-5)
    tree = DecisionTreeRegressor(max_depth=4).fit(*day)
    gain = total_gain(as_predictor(tree))
    assert_allclose(gain / gain.sum(), tree.feature_importances_)


def test_the_planted_classes():
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], 500)
    means = np.c_[1 - y, y - 1, y / 2 * rng.choice([-1, 1], y.size), 0 * y]
    X = rng.normal(means, [1, 0.5, 0.25, 1])
    model = xgb.XGBClassifier(n_estimators=30, max_depth=3, learning_rate=0.1, n_jobs=1).fit(X, y)
    found = explain.importances(model, X, y)
    for method in ("gain", "shap", "permutation"):
        assert found[method][1] > found[method][0]
        assert found[method].argmin() == 3
    shapes = explain.factor_shapes(model, X, output=0)
    assert [shapes[name].kind for name in ("x0", "x1", "x2")] == ["rising", "falling", "not monotonic"]
    hump = shapes["x2"]
    assert abs(hump.level[hump.effect.argmax()]) < 0.3
    assert max(hump.effect[0], hump.effect[-1]) < 0 < hump.effect.max()
    with pytest.raises(SettingsError, match="output=0 to 2"):
        explain.factor_shapes(model, X)


def test_an_infinite_prediction_or_a_bad_setting_is_refused():
    model, X, y = Predictor(0.0, np.ones(1), np.zeros(1)), np.array([[1.0], [2.0]]), [1, 2]
    with pytest.raises(InputError, match="infinite"):
        explain.permutation_importance(model, X * np.inf, y)
    for name, value in (("n_repeats", 2.5), ("random_state", -1), ("random_state", np.random.default_rng(0))):
        with pytest.raises(SettingsError, match=name):
            explain.permutation_importance(model, X, y, **{name: value})
