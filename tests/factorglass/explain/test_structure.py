import lightgbm as lgb
import numpy as np
import pytest
from numpy.testing import assert_allclose

from factorglass import explain
from factorglass.errors import SettingsError
from factorglass.trees.predictor import Predictor


def follow(nodes, row):
    node = nodes[0]
    while node.feature:
        x = row[int(node.feature[1:])]
        listed = x in node.categories if node.categories else x <= node.threshold
        node = nodes[node.left if (node.missing == "left" if np.isnan(x) else listed) else node.right]
    return node.value


def test_following_the_drawing_gives_the_trees_output(day):
    X, y = day[0].copy(), day[1]
    X[:, 4] = np.arange(600) % 4
    model = lgb.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1).fit(
        X, y + X[:, 4] % 2, categorical_feature=[4]
    )
    nodes = explain.tree_structure(model, 1)
    assert any(node.categories for node in nodes)
    assert nodes[0].cover == 600
    assert_allclose([follow(nodes, row) for row in X], model.predict(X, start_iteration=1, num_iteration=1))
    with pytest.raises(SettingsError, match="has 3"):
        explain.tree_structure(model, 3)


def test_a_surrogates_fidelity_is_its_r2_against_the_model(day, booster):
    X, target = day[0], booster.predict(day[0])
    shallow, deeper = (explain.surrogate_tree(booster, X, depth) for depth in (3, 4))
    imitation = [follow(shallow.nodes, row) for row in X]
    assert shallow.fidelity == pytest.approx(1 - np.mean((imitation - target) ** 2) / target.var(), abs=1e-5)
    assert 0 < shallow.fidelity < deeper.fidelity < 1
    assert max(node.depth for node in shallow.nodes) == 3
    assert explain.surrogate_tree(booster, X[::-1]).nodes == shallow.nodes


def test_a_surrogate_recovers_a_step():
    X = np.c_[np.arange(40) % 2, np.arange(40)]
    surrogate = explain.surrogate_tree(Predictor(0.0, np.array([3.0, 0]), np.zeros(2)), X)
    assert (surrogate.fidelity, surrogate.nodes[0].feature, len(surrogate.nodes)) == (1, "x0", 3)
