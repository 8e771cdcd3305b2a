import subprocess
import sys
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import xgboost

from factorglass.models.model import Blend, predict
from factorglass.models.sample import Sample
from factorglass.models.saving import ModelSet
from factorglass.models.settings import ModelSpec
from factorglass.models.train import Examples, train
from factorglass.models.training import Training

ALL = np.arange(4)
RIDGE = ModelSpec("linear", sectors=(1,), alpha=10)


def fitted(examples, spec, columns=ALL, start=None, valid=None):
    return train(examples, valid, columns, Training(spec, seed=0), start).model


def part(examples, rows):
    return Examples(examples.sample.take(rows), examples.y[rows])


def test_the_plain_boosters_are_the_libraries_own_models(examples):
    first, rest = part(examples, np.arange(400)), part(examples, np.arange(400, 600))
    shared = {"max_depth": 6, "learning_rate": 0.05, "n_estimators": 100, "early_stopping_rounds": 5}
    stop_on = [(rest.sample.X, rest.y)]
    libraries = {
        "xgboost": xgboost.XGBRegressor(**shared).fit(
            first.sample.X, first.y, eval_set=stop_on, verbose=False
        ),
        "lightgbm": lightgbm.train(
            shared | {"verbosity": -1},
            lightgbm.Dataset(first.sample.X, first.y),
            valid_sets=[lightgbm.Dataset(*stop_on[0])],
        ),
    }
    for kind, theirs in libraries.items():
        ours = fitted(first, ModelSpec(kind, **shared), valid=rest)
        np.testing.assert_allclose(ours.margin(examples.sample), theirs.predict(examples.sample.X), atol=1e-5)


def test_boosting_from_a_ridge_equals_xgboost_on_its_margin(examples):
    ridge, X = fitted(examples, RIDGE), examples.sample.X
    margin = ridge.margin(examples.sample)
    theirs = xgboost.XGBRegressor(n_estimators=10, learning_rate=0.05).fit(X, examples.y, base_margin=margin)
    ours = fitted(examples, ModelSpec("xgboost", n_estimators=10), start=ridge)
    np.testing.assert_allclose(ours.margin(examples.sample), theirs.predict(X, base_margin=margin), atol=1e-5)


@pytest.mark.parametrize("target", ["return", "class"])
@pytest.mark.parametrize("kind", ["linear", "xgboost", "lightgbm", "forest"])
def test_contributions_sum_to_the_margin_and_a_saved_model_is_the_same(examples, kind, target):
    if target == "class":
        examples = replace(examples, y=(examples.y > np.median(examples.y)).astype(float))
    columns, sample = np.array([0, 1, 3]), examples.sample
    start = fitted(examples, replace(RIDGE, target=target), columns) if kind == "lightgbm" else None
    spec = RIDGE if kind == "linear" else ModelSpec(kind, sectors=(1,), n_estimators=10)
    model = fitted(examples, replace(spec, target=target), columns, start)
    values, base = model.contributions(sample)
    np.testing.assert_allclose(values.sum(axis=1) + base, model.margin(sample), atol=1e-6)
    assert not values[:, 2].any() and values[:, -1].any()
    assert np.corrcoef(predict(model, sample), examples.y)[0, 1] > 0.5
    reloaded = ModelSet.from_bytes(ModelSet(sample.features, {"m": model}).to_bytes()).models["m"]
    np.testing.assert_array_equal(predict(reloaded, sample), predict(model, sample))


@pytest.mark.parametrize("kind", ["xgboost", "lightgbm"])
def test_trees_read_only_the_strongest_straight_and_bent_factors_whatever_their_units(examples, kind):
    X = examples.sample.X * np.float32([1000, 0.001, 0.001, 1000])
    scaled = replace(examples, sample=replace(examples.sample, X=X))
    start = fitted(scaled, ModelSpec("linear"))
    model = fitted(scaled, ModelSpec(kind, boost_from="linear", max_factors=2, n_estimators=5), start=start)
    assert set(model.predictor.trees.feature) == {-1, 0, 1}
    np.testing.assert_array_equal(model.predictor.coefficients, start.predictor.coefficients)


@pytest.mark.parametrize("kind", ["xgboost", "lightgbm", "forest"])
def test_threads_change_no_bit_of_a_model(kind):
    chance = np.random.default_rng(0)
    X = chance.normal(size=(20_000, 60)).astype(np.float32)
    sample = Sample.without_sectors([f"f{n}" for n in range(60)], X)
    rows = Examples(sample, X[:, 0] * X[:, 1] + chance.normal(size=len(X)), chance.uniform(0.5, 2, len(X)))
    spec = ModelSpec(kind, n_estimators=5, subsample=0.8, colsample_bytree=0.5)
    one, three = (train(rows, None, np.arange(60), Training(spec, 0, threads)).model for threads in (1, 3))
    np.testing.assert_array_equal(one.margin(sample), three.margin(sample))


def test_sectors_are_matched_by_name_and_an_unseen_one_has_no_effect(examples):
    model, X = fitted(examples, RIDGE), examples.sample.X[:1].repeat(3, axis=0)
    later = replace(
        examples.sample, X=X, sector_names=("1:4", "1:new"), sectors=np.c_[[0, 1, -1], np.full((3, 2), -1)]
    )
    known, unseen, none = model.margin(later)
    assert unseen == none and known - none == pytest.approx(model.effects.values[4])


def test_a_blend_is_explained_by_its_members(examples):
    members = [fitted(examples, RIDGE), fitted(examples, ModelSpec("xgboost", n_estimators=5))]
    blend, sample = Blend(members, [0.3, 0.7]), examples.sample
    values, base = blend.contributions(sample)
    expected = 0.3 * members[0].contributions(sample)[0] + 0.7 * members[1].contributions(sample)[0]
    np.testing.assert_allclose(values, expected, atol=1e-6)
    np.testing.assert_allclose(values.sum(axis=1) + base, predict(blend, sample), atol=1e-6)


def test_training_needs_no_prefect_polars_or_shap():
    hidden = "import sys; sys.modules.update(prefect=None, polars=None, shap=None)"
    imports = "import factorglass.fitting.window_fit, factorglass.models.xgboost_trees"
    assert subprocess.run([sys.executable, "-c", f"{hidden}; {imports}"]).returncode == 0
