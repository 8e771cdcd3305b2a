"""Read a fitted model of any supported library, without importing the others."""

from typing import Any

from factorglass.errors import InputError
from factorglass.trees.fitted import FittedModel
from factorglass.trees.predictor import Predictor
from factorglass.trees.read_lightgbm import read_lightgbm
from factorglass.trees.read_sklearn import read_sklearn
from factorglass.trees.read_xgboost import read_xgboost


def read_model(model: Any) -> FittedModel:
    """A Predictor, or an XGBoost, LightGBM or scikit-learn model with the trees that its `predict` uses."""
    if isinstance(model, FittedModel):
        return model
    if isinstance(model, Predictor):
        return FittedModel([model], model.respond)
    if hasattr(model, "best_estimator_"):
        return read_model(model.best_estimator_)
    if hasattr(model, "__sklearn_is_fitted__") and not model.__sklearn_is_fitted__():
        raise InputError(f"This {type(model).__name__} isn't fitted yet.")
    libraries = {ancestor.__module__.partition(".")[0] for ancestor in type(model).__mro__}
    if "xgboost" in libraries:
        return read_xgboost(model)
    if "lightgbm" in libraries:
        return read_lightgbm(model)
    return read_sklearn(model)
