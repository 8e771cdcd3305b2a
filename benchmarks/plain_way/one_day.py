"""One day's three models: fit, explain, measure, prune, refit, and score the next day."""

import warnings
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import shap
import xgboost
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression

BOOSTER = {"max_depth": 6, "learning_rate": 0.05, "n_estimators": 100, "n_jobs": 1}


def features(rows: pd.DataFrame) -> pd.DataFrame:
    raw = rows.drop(columns=["date", "code", "label"])
    low, high = raw.quantile([0.025, 0.975]).to_numpy()
    clipped = pd.DataFrame(np.clip(raw.to_numpy(), low, high), columns=raw.columns)
    return ((clipped - clipped.mean()) / clipped.std()).astype(np.float32)


def fit(name: str, X: np.ndarray, y: np.ndarray, train: np.ndarray, valid: np.ndarray) -> Any:
    if name == "linear":
        return LinearRegression().fit(X[train], y[train])
    stop_on = [(X[valid], y[valid])]
    if name == "xgboost":
        model = xgboost.XGBRegressor(**BOOSTER, early_stopping_rounds=5)
        return model.fit(X[train], y[train], eval_set=stop_on, verbose=False)
    stopping = [lightgbm.early_stopping(5, verbose=False)]
    return lightgbm.LGBMRegressor(**BOOSTER, verbosity=-1).fit(
        X[train], y[train], eval_set=stop_on, callbacks=stopping
    )


def explain(name: str, model: Any, X: np.ndarray, train: np.ndarray) -> np.ndarray:
    if name == "linear":
        return shap.LinearExplainer(model, X[train]).shap_values(X)
    return shap.TreeExplainer(model).shap_values(X, check_additivity=False)


def study_day(today: pd.DataFrame, tomorrow: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    warnings.simplefilter("ignore")
    day, frame, y = today["date"].iloc[0], features(today), today["label"].to_numpy()
    drawn = np.random.default_rng(day.toordinal()).permutation(np.flatnonzero(~np.isnan(y)))
    train, valid, test = np.split(drawn, [round(0.64 * len(drawn)), round(0.8 * len(drawn))])
    ahead = None if tomorrow is None else features(tomorrow).to_numpy()
    tables: dict[str, list[pd.DataFrame]] = {}

    def record(table: str, rows: pd.DataFrame, model: str, values: dict[str, Any]) -> None:
        keys = {"date": rows["date"].to_numpy(), "code": rows["code"].to_numpy(), "model": model}
        tables.setdefault(table, []).append(pd.DataFrame(keys | values))

    for name in ("linear", "xgboost", "lightgbm"):
        prepare = np.nan_to_num if name == "linear" else np.asarray
        X = prepare(frame.to_numpy())
        model = fit(name, X, y, train, valid)
        values = explain(name, model, X, train).astype(np.float32)
        record("shap", today, name, dict(zip(frame.columns, values.T, strict=True)))
        rises = permutation_importance(
            model, X[valid], y[valid], scoring="neg_mean_squared_error", n_repeats=3, random_state=0
        ).importances
        importance = {"date": day, "model": name, "factor": frame.columns, "permutation": rises.mean(axis=1)}
        tables.setdefault("importance", []).append(
            pd.DataFrame(importance | {"shap": np.abs(values).mean(axis=0)})
        )
        kept = ~(rises < 0).all(axis=1)
        refit = fit(name, X[:, kept], y, train, valid) if not kept.all() else model
        for label, fitted, columns in ((name, model, slice(None)), (f"{name}-pruned", refit, kept)):
            record(
                "fitted",
                today,
                label,
                {"value": fitted.predict(X[:, columns]), "test": np.isin(np.arange(len(y)), test)},
            )
            if tomorrow is not None:
                record("scores", tomorrow, label, {"score": fitted.predict(prepare(ahead)[:, columns])})
    return {table: pd.concat(parts) for table, parts in tables.items()}
