import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from factorglass.models.forest_trees import train
from factorglass.models.settings import ModelSpec
from factorglass.models.training import Rows, Training


def examples(count):
    chance = np.random.default_rng(0)
    X = chance.normal(size=(count, 4)).astype(np.float32)
    truth = 5 + np.abs(X[:, 0]) + np.sign(X[:, 1])
    return X, truth, truth + chance.normal(size=count)


def forest(X, y, seed=0, threads=1, **settings):
    spec = ModelSpec("forest", n_estimators=30, **settings)
    return train(Rows(X, y), None, Training(spec, seed, threads)).predictor


def test_it_is_as_close_to_the_truth_as_scikit_learns_forest():
    X, truth, y = examples(3000)
    peer = RandomForestRegressor(30, max_depth=6, min_samples_leaf=20, random_state=0).fit(X, y)
    errors = [np.mean((found - truth) ** 2) for found in (forest(X, y).margin(X), peer.predict(X))]
    assert errors[0] < 1.2 * errors[1]


def test_the_seed_matters_and_threads_do_not():
    X, _, y = examples(3000)
    first, again, other = (
        forest(X, y, seed, threads, colsample_bytree=0.5).margin(X)
        for seed, threads in ((0, 1), (0, 2), (1, 1))
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("count", [3, 30])
def test_too_few_rows_to_split_give_their_mean(count):
    X, _, y = examples(count)
    np.testing.assert_allclose(forest(X, y, subsample=0.05).margin(X), y.mean(), rtol=0.02)
