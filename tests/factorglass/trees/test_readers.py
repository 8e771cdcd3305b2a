import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from numpy.testing import assert_allclose
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.tree import DecisionTreeRegressor

from factorglass.errors import InputError
from factorglass.trees.predictor import as_predictor
from factorglass.trees.readers import read_model


def xgboost(**settings):
    return xgb.XGBRegressor(**{"n_estimators": 6, "max_depth": 4, "n_jobs": 1} | settings)


def lightgbm(**settings):
    return lgb.LGBMRegressor(
        **{"n_estimators": 6, "min_child_samples": 3, "n_jobs": 1, "verbose": -1} | settings
    )


def predictions(model, X):
    fitted = read_model(model)
    return fitted.response(fitted.margins(X)).T.squeeze()


MODELS = {
    "xgboost": xgboost(),
    "dart": xgboost(booster="dart", rate_drop=0.5),
    "pruned": xgboost(tree_method="exact", gamma=0.05),
    "leaves only": xgboost(gamma=1e9),
    "parallel trees": xgboost(num_parallel_tree=3, subsample=0.7),
    "gblinear": xgb.XGBRegressor(booster="gblinear", n_estimators=5, n_jobs=1),
    **{
        name: xgboost(objective=name)
        for name in (
            "reg:logistic",
            "count:poisson",
            "reg:gamma",
            "reg:tweedie",
            "reg:absoluteerror",
            "binary:logitraw",
        )
    },
    "lightgbm": lightgbm(),
    "lightgbm dart": lightgbm(boosting_type="dart"),
    "lightgbm forest": lightgbm(boosting_type="rf", subsample=0.7, subsample_freq=1),
    "zero as missing": lightgbm(zero_as_missing=True),
    "no missing": lightgbm(use_missing=False),
    "one leaf": lightgbm(min_child_samples=1000),
    "square root": lightgbm(reg_sqrt=True),
    **{
        name: lightgbm(objective=name)
        for name in ("poisson", "cross_entropy", "cross_entropy_lambda", "huber")
    },
    "tree": DecisionTreeRegressor(random_state=0),
    "forest": RandomForestRegressor(5, random_state=0),
    "extra trees": ExtraTreesRegressor(5, random_state=0),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_predicts_as_the_library_does(panel, name, dtype):
    X, y = panel
    model = MODELS[name].fit(X, 1 / (1 + np.exp(-y)))
    rows = np.concatenate([X, X[:50] * 0, np.roll(X, 3, axis=1)]).astype(dtype)
    assert_allclose(predictions(model, rows), model.predict(rows), atol=2e-6)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "extra trees"])
def test_doubles_next_to_a_threshold_go_the_librarys_way(panel, name):
    X, y = panel
    model = MODELS[name].fit(X, y)
    trees = as_predictor(model).trees
    edges = trees.threshold[
        (trees.feature >= 0) & (np.abs(trees.threshold) < 10) & (np.abs(trees.threshold) > 1e-9)
    ]
    near = np.concatenate(
        [edges, np.nextafter(edges, 99), np.nextafter(edges, -99), edges.astype(np.float32)]
    )
    rows = np.repeat(near[:, None], 6, axis=1)
    for typed in (rows, rows.astype(np.float32)):
        assert_allclose(as_predictor(model).margin(typed), model.predict(typed), atol=2e-6)


def test_a_wrapper_stops_at_its_best_iteration_and_a_booster_does_not(panel):
    X, y = panel
    model = xgboost(n_estimators=50, early_stopping_rounds=3, learning_rate=0.9)
    model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False)
    booster = model.get_booster()
    assert as_predictor(model).trees.n_trees == model.best_iteration + 1 < as_predictor(booster).trees.n_trees
    assert_allclose(predictions(model, X), model.predict(X), atol=1e-5)
    assert_allclose(predictions(booster, X), booster.predict(xgb.DMatrix(X)), atol=1e-5)


def test_lightgbm_stops_at_its_best_iteration(panel):
    X, y = panel
    booster = lgb.train(
        {"learning_rate": 0.9, "verbose": -1, "num_threads": 1},
        lgb.Dataset(X[:200], y[:200]),
        valid_sets=[lgb.Dataset(X[200:], y[200:])],
        callbacks=[lgb.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    assert as_predictor(booster).trees.n_trees == booster.best_iteration < booster.num_trees()
    assert_allclose(predictions(booster, X), booster.predict(X))


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_categorical_splits(panel, library):
    X, rng = panel[0].copy(), np.random.default_rng(1)
    X[:, 4] = rng.integers(0, 12, len(X)) * 7
    y = panel[1] + 3 * np.sin(X[:, 4])
    X[::20, 4] = np.nan
    if library == "xgboost":
        model = xgboost(enable_categorical=True, feature_types=list("qqqqcq")).fit(X, y)
    else:
        model = lightgbm(min_data_per_group=2, cat_smooth=1).fit(X, y, categorical_feature=[4])
    X[:6, 4] = [-1, -0.5, 7.5, 500, 1e12, 3]
    assert as_predictor(model).trees.categories.size
    assert_allclose(predictions(model, X), model.predict(X), atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        xgb.XGBClassifier(n_estimators=3, num_parallel_tree=2, subsample=0.8, n_jobs=1),
        lgb.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1),
        lgb.LGBMClassifier(n_estimators=3, objective="multiclassova", sigmoid=0.7, n_jobs=1, verbose=-1),
    ],
)
def test_class_probabilities(panel, model):
    X, y = panel
    model.fit(X, np.digitize(y, [0, 2]))
    assert_allclose(predictions(model, X), model.predict_proba(X), atol=1e-6)
    with pytest.raises(InputError, match="one output"):
        as_predictor(model)


@pytest.mark.parametrize("model", [Ridge(), PoissonRegressor()])
def test_linear_models(panel, model):
    X = np.nan_to_num(panel[0]).astype(float)
    assert_allclose(predictions(model.fit(X, np.abs(panel[1])), X), model.predict(X))


def test_what_cannot_be_read_is_refused(panel):
    X, y = np.nan_to_num(panel[0]), panel[1]
    refused = [
        (xgboost(), "isn't fitted"),
        (lightgbm(), "isn't fitted"),
        (RandomForestRegressor(), "isn't fitted"),
        (GradientBoostingRegressor(n_estimators=2).fit(X, y), "Can't read a GradientBoostingRegressor"),
        (lightgbm(linear_tree=True).fit(X, y), "linear_tree"),
        (xgboost(multi_strategy="multi_output_tree").fit(X, np.c_[y, y]), "vector leaves"),
    ]
    for model, cause in refused:
        with pytest.raises(InputError, match=cause):
            read_model(model)
