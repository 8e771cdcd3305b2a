import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestRegressor

from factorglass.errors import InputError, StoreError
from factorglass.explain.contributions import contributions
from factorglass.trees.predictor import Predictor, as_predictor


@pytest.fixture(scope="module")
def hybrid(panel):
    trees = as_predictor(xgb.XGBRegressor(n_estimators=8, max_depth=5, n_jobs=1).fit(*panel)).trees
    return Predictor(0.5, np.arange(6.0), np.full(6, 0.25), trees)


def test_the_linear_part_by_hand():
    model = Predictor(1.0, np.array([2.0, -1.0]), np.array([1.0, 0.0]))
    X = np.array([[3, 1], [np.nan, 2]], np.float32)
    assert model.margin(X).tolist() == [4, -1]
    assert contributions(model, X)[0].tolist() == [[4, -1], [0, -2]]


def test_a_row_depends_on_no_other_row_or_thread(panel, hybrid):
    X = np.tile(panel[0], (5, 1))
    margins, values = hybrid.margin(X), contributions(hybrid, X)[0]
    subsets = [np.random.default_rng(size).permutation(len(X))[:size] for size in (0, 1, 17, 241, 1500)]
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(lambda rows: (hybrid.margin(X[rows]), contributions(hybrid, X[rows])[0]), subsets)
    for rows, (some_margins, some_values) in zip(subsets, results, strict=True):
        assert_array_equal(some_margins, margins[rows])
        assert_array_equal(some_values, values[rows])


def test_widened(panel, hybrid):
    X, columns = panel[0], np.array([7, 0, 3, 2, 8, 5])
    wide = np.full((len(X), 9), np.inf, np.float32)
    wide[:, columns] = X
    assert_allclose(hybrid.widened(columns, 9).margin(wide), hybrid.margin(X))
    assert_allclose(
        contributions(hybrid.widened(columns, 9), wide)[0][:, columns], contributions(hybrid, X)[0]
    )
    with pytest.raises(InputError, match="distinct columns"):
        hybrid.widened(columns, 8)


@pytest.mark.parametrize("slopes", [np.ones(6), -np.arange(6.0) * 0.3 / 0.7], ids=["plain", "cancelling"])
def test_a_weighted_sum_keeps_margins_and_shap_values(panel, hybrid, slopes):
    X, y = panel
    other = as_predictor(lgb.LGBMRegressor(n_estimators=4, n_jobs=1, verbose=-1).fit(X, y))
    other = replace(other, coefficients=slopes, centre=np.linspace(-1, 1, 6))
    blend = Predictor.weighted_sum([hybrid, other], [0.3, 0.7])
    assert_allclose(blend.margin(X), 0.3 * hybrid.margin(X) + 0.7 * other.margin(X), atol=1e-9)
    for part in (0, 1):
        expected = 0.3 * contributions(hybrid, X)[part] + 0.7 * contributions(other, X)[part]
        assert_allclose(contributions(blend, X)[part], expected, atol=1e-9)


@pytest.mark.parametrize("kind", ["hybrid", "large trees", "zero as missing"])
def test_shifts_and_curves_equal_predicting_again(panel, hybrid, kind):
    X, y = panel
    rng = np.random.default_rng(2)
    if kind == "large trees":
        hybrid = as_predictor(
            RandomForestRegressor(2, random_state=0).fit(rng.normal(size=(2500, 6)), rng.random(2500))
        )
    elif kind == "zero as missing":
        hybrid = as_predictor(
            lgb.LGBMRegressor(n_estimators=4, zero_as_missing=True, n_jobs=1, verbose=-1).fit(X, y)
        )
    features, values = np.array([3, 0, 1]), rng.choice(X.ravel(), (3, 2, len(X)))
    shifts = hybrid.shifts(X, features, values)
    for i, k in np.ndindex(3, 2):
        changed = X.copy()
        changed[:, features[i]] = values[i, k]
        assert_allclose(shifts[i, k], hybrid.margin(changed) - hybrid.margin(X), atol=1e-12)
    grid, changed = np.r_[X[:20, 0], np.nan, 0, X[0, 0]].astype(np.float32), X.copy()
    for value, curve in zip(grid, hybrid.curves(X, 1, grid), strict=True):
        changed[:, 1] = value
        assert_allclose(curve, hybrid.margin(changed), atol=1e-12)


def test_arrays_round_trip_without_pickle(panel, hybrid, tmp_path):
    for model in (replace(hybrid, link="logistic"), replace(hybrid, trees=None)):
        np.savez(tmp_path / "model.npz", **model.to_arrays())
        with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
            back = Predictor.from_arrays(arrays)
        assert back.link == model.link
        assert_array_equal(back.margin(panel[0]), model.margin(panel[0]))
        assert_array_equal(contributions(back, panel[0])[0], contributions(model, panel[0])[0])


def test_damaged_arrays_are_refused(hybrid):
    arrays = hybrid.to_arrays()
    cut = {name: arrays[name][:, :-1] for name in ("splits", "nodes")}
    for damage in (cut, {"nodes": cut["nodes"]}, {"splits": arrays["splits"] * 9}, {"linear": np.zeros(2)}):
        with pytest.raises(StoreError, match="damaged"):
            Predictor.from_arrays(arrays | damage)
    with pytest.raises(StoreError, match="damaged"):
        Predictor.from_arrays({name: array for name, array in arrays.items() if name != "splits"})


def test_scrambled_splits_are_refused_or_are_still_a_model(panel, hybrid):
    rng, X, accepted = np.random.default_rng(3), panel[0], 0
    for _ in range(50):
        arrays = hybrid.to_arrays()
        arrays["splits"][:, rng.integers(arrays["splits"].shape[1], size=4)] = rng.integers(-1, 6, (2, 4))
        with suppress(StoreError):
            model = Predictor.from_arrays(arrays)
            values, base = contributions(model, X)
            assert_allclose(values.sum(axis=1) + base, model.margin(X), atol=1e-9)
            accepted += 1
    assert 0 < accepted < 50


def test_the_wrong_width_is_refused(panel, hybrid):
    with pytest.raises(InputError, match="6 features"):
        hybrid.margin(panel[0][:, :5])


def test_the_core_imports_no_heavy_library():
    program = (
        "import sys, factorglass.trees.readers;"
        "import factorglass.explain.contributions, factorglass.explain.permutation;"
        "print({'polars', 'prefect', 'pandas', 'shap', 'sklearn', 'xgboost', 'lightgbm'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
