import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

BOOSTING = {"n_estimators": 8, "n_jobs": 1}
# Each model, and the edges that cut the label into its classes.
MODELS = {
    "xgboost": (xgb.XGBRegressor(**BOOSTING), None),
    "dart": (xgb.XGBRegressor(booster="dart", rate_drop=0.4, **BOOSTING), None),
    "xgboost binary": (xgb.XGBClassifier(**BOOSTING), [1]),
    "xgboost classes": (xgb.XGBClassifier(max_depth=3, **BOOSTING), [0, 2]),
    "lightgbm": (lgb.LGBMRegressor(min_child_samples=3, verbose=-1, **BOOSTING), None),
    "lightgbm zeros": (lgb.LGBMRegressor(zero_as_missing=True, verbose=-1, **BOOSTING), None),
    "lightgbm binary": (lgb.LGBMClassifier(verbose=-1, **BOOSTING), [1]),
    "lightgbm classes": (lgb.LGBMClassifier(verbose=-1, **BOOSTING), [0, 2]),
    "forest": (RandomForestRegressor(3, random_state=0), None),
    "forest binary": (RandomForestClassifier(4, random_state=0), [1]),
    "forest classes": (RandomForestClassifier(4, random_state=0), [0, 2]),
    "linear": (LinearRegression(), None),
    "linear binary": (LogisticRegression(), [1]),
    "linear classes": (LogisticRegression(), [0, 2]),
}


@pytest.fixture(scope="session")
def day():
    """600 stocks, five factors: linear, two that interact, V-shaped, constant. The first three have gaps."""
    rng = np.random.default_rng(5)
    X = rng.normal(size=(600, 5))
    y = X[:, 0] + 2 * X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + 0.2 * rng.normal(size=600)
    X[:, :3][rng.random((600, 3)) < 0.05] = np.nan
    X[:, 4] = 0.1
    return X, y


@pytest.fixture(scope="session", params=MODELS)
def case(request, day):
    """(name, fitted model, X, y) for every kind of model."""
    (model, edges), (X, y) = MODELS[request.param], day
    X = np.nan_to_num(X) if request.param.startswith("linear") else X
    y = y if edges is None else np.digitize(y, edges)
    return request.param, model.fit(X, y), X, y


@pytest.fixture(scope="session")
def booster(day):
    return xgb.XGBRegressor(n_estimators=40, max_depth=4, n_jobs=1).fit(*day)
