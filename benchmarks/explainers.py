"""SHAP, permutation importance, partial dependence and LIME beside the libraries' own routines.

One month end of 37 real factors with 5% gaps; 100 trees of depth 6. Our times include reading the model,
except on the first line for LIME.
"""

import os
from datetime import date
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np
import polars as pl
import shap
import xgboost as xgb
from lime.lime_tabular import LimeTabularExplainer
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import inspection
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from threadpoolctl import threadpool_limits

from benchmarks.harness import arguments, compare
from factorglass import explain
from factorglass.arrays import Floats, Floats32
from factorglass.explain.local import Lime

DAY = date(2013, 6, 30)
FACTORS = 37
JOBS = ("shap", "permutation", "dependence", "lime")


def real_day(data: Path, rows: int | None) -> tuple[Floats32, Floats]:
    """The day's factors, with gaps added, and the next month's return in percent."""
    day = (
        pl.scan_parquet(data / "huatai70" / "exposures.parquet")
        .filter(pl.col("date") == DAY)
        .collect()[:rows]
    )
    X = day.drop("date", "code", "forward_return")[:, :FACTORS].to_numpy(order="c").astype(np.float32)
    X[np.random.default_rng(0).random(X.shape) < 0.05] = np.nan
    return X, 100 * day["forward_return"].to_numpy().astype(np.float64)


def fitted_models(X: Floats32, y: Floats, trees: int) -> dict[str, Any]:
    size: dict[str, Any] = {"n_estimators": trees, "max_depth": 6, "random_state": 0}
    models = {
        "XGBoost": xgb.XGBRegressor(learning_rate=0.05, **size),
        "LightGBM": lgb.LGBMRegressor(learning_rate=0.05, num_leaves=64, verbose=-1, **size),
        "forest": RandomForestRegressor(max_features=0.33, **size),
    }
    return {name: model.fit(X, y) for name, model in models.items()}


def own_shap(model: Any, X: Floats32) -> Floats:
    if isinstance(model, xgb.XGBModel):
        return model.get_booster().predict(xgb.DMatrix(X, nthread=model.n_jobs), pred_contribs=True)[:, :-1]
    if isinstance(model, lgb.LGBMModel):
        return np.asarray(model.predict(X, pred_contrib=True))[:, :-1]
    return shap.TreeExplainer(model).shap_values(X, check_additivity=False)


def time_shap(title: str, model: Any, X: Floats32, threads: int, repeats: int) -> None:
    assert_allclose(explain.shap_values(model, X).values, own_shap(model, X), atol=1e-5, rtol=0)
    contenders = {
        "factorglass": lambda: explain.shap_values(model, X, n_jobs=threads),
        "the library's own": lambda: own_shap(model, X),
    }
    if threads > 1:
        contenders["factorglass, one thread"] = lambda: explain.shap_values(model, X, n_jobs=1)
    compare(f"SHAP, {title}", contenders, repeats, warm_up=False)


def time_permutation(title: str, model: Any, X: Floats32, y: Floats, threads: int, repeats: int) -> None:
    def theirs(n_jobs: int) -> Any:
        return inspection.permutation_importance(
            model, X, y, scoring="neg_mean_squared_error", random_state=0, n_jobs=n_jobs
        )

    assert_allclose(explain.permutation_importance(model, X, y).importances, theirs(1).importances, atol=1e-4)
    contenders = {
        "factorglass": lambda: explain.permutation_importance(model, X, y, n_jobs=threads),
        "scikit-learn": lambda: theirs(1),
    }
    if threads > 1:
        theirs(threads)  # starts its worker processes
        contenders["scikit-learn, a process a core"] = lambda: theirs(threads)
    compare(f"Permutation importance, 5 repeats, {title}", contenders, repeats, warm_up=False)


def time_dependence(title: str, model: Any, X: Floats32, points: int, threads: int, repeats: int) -> None:
    grid = explain.default_grid(model, X, 0, points)
    contenders = {
        "factorglass": lambda: explain.partial_dependence(model, X, 0, grid, n_jobs=threads),
        "scikit-learn, brute": lambda: inspection.partial_dependence(
            model, X, [0], custom_values={0: grid}, method="brute", kind="individual"
        ).individual[0],
    }
    ours, theirs = (contender() for contender in contenders.values())
    assert_allclose(ours, theirs, atol=1e-4)
    compare(f"ICE curves, {grid.size} points, {title}", contenders, repeats, warm_up=False)


def time_lime(title: str, model: Any, X: Floats32, repeats: int) -> None:
    """Neither side's set-up is timed, except in our second line. The package's default, to discretise, is
    another method and is shown too."""
    explainer = LimeTabularExplainer(
        X, "regression", discretize_continuous=False, sample_around_instance=True, random_state=0
    )
    if isinstance(model, LinearRegression):
        theirs = explainer.explain_instance(X[0], model.predict, num_features=FACTORS).local_exp[1][:10]
        ours = [(int(name[1:]), weight > 0) for name, weight in explain.lime(model, X, 0).ranking()[:10]]
        assert_array_equal(ours, [(at, weight > 0) for at, weight in theirs])
    prepared = Lime(model, X)
    contenders = {
        "factorglass": lambda: prepared.explain(0),
        "factorglass, with its set-up": lambda: explain.lime(model, X, 0),
        "lime, Gaussian samples": lambda: explainer.explain_instance(X[0], model.predict),
    }
    discretising = LimeTabularExplainer(X, "regression", random_state=0)
    contenders["lime, its defaults"] = lambda: discretising.explain_instance(X[0], model.predict)
    compare(f"LIME, 5,000 samples, {title}", contenders, repeats)


def main() -> None:
    parser = arguments(__doc__, repeats=3)
    parser.add_argument("--rows", type=int, help="stocks to keep (default: all)")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--points", type=int, default=100, help="in the grid, as in scikit-learn's default")
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, os.cpu_count() or 1}))
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    parser.add_argument("--models", nargs="+", default=["XGBoost", "LightGBM", "forest"])
    options = parser.parse_args()
    X, y = real_day(options.data, options.rows)
    models, filled, repeats = fitted_models(X, y, options.trees), np.nan_to_num(X), options.repeats
    for threads in options.threads:
        with threadpool_limits(threads):
            for name in options.models:
                model, title = (
                    models[name].set_params(n_jobs=threads),
                    f"{name}, {len(X)} rows, threads: {threads}",
                )
                if "shap" in options.jobs:
                    time_shap(title, model, X, threads, repeats)
                if "permutation" in options.jobs:
                    time_permutation(title, model, X, y, threads, repeats)
                if "dependence" in options.jobs:
                    time_dependence(title, model, X, options.points, threads, repeats)
                if "lime" in options.jobs:
                    time_lime(title, model, filled, repeats)
            if "lime" in options.jobs:
                time_lime(f"linear, threads: {threads}", LinearRegression().fit(filled, y), filled, repeats)


if __name__ == "__main__":
    main()
