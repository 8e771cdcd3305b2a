"""Training with XGBoost."""

from typing import Any

import xgboost

from factorglass.models.training import Rows, Training, Trees
from factorglass.trees.predictor import as_predictor

_LARGE = 1_000_000
_ROWS_PER_BIN = 300
_DART: dict[str, Any] = {"rate_drop": 0.1, "skip_drop": 0.5}
# In 3.5 the ordinary booster drops trees, and asking for DART by name is deprecated.
if tuple(map(int, xgboost.__version__.split(".")[:2])) < (3, 5):
    _DART["booster"] = "dart"


def _parameters(how: Training, has_margin: bool) -> dict[str, Any]:
    spec = how.spec
    parameters = {
        "objective": "binary:logistic" if spec.classifies else "reg:squarederror",
        "max_depth": spec.max_depth,
        "learning_rate": spec.learning_rate,
        "subsample": spec.subsample,
        "colsample_bytree": spec.colsample_bytree,
        "min_child_weight": spec.min_child_weight,
        "gamma": spec.gamma,
        "reg_lambda": spec.reg_lambda,
        "max_bin": spec.max_bin,
        "monotone_constraints": how.monotone or None,
        # A starting margin replaces the base score, so the saved model must not add one.
        "base_score": (0.5 if spec.classifies else 0.0) if has_margin else None,
        "seed": how.seed,
        "nthread": how.threads,
        "device": how.device,
        "verbosity": 0,
        **(_DART if spec.chain == "dart" else {}),
    }
    return {name: value for name, value in parameters.items() if value is not None}


def _matrix(rows: Rows, how: Training, training: xgboost.DMatrix | None = None) -> xgboost.DMatrix:
    """The binned form spares a large job's memory, but takes a small one longer to build than to fit."""
    given: dict[str, Any] = {"weight": rows.weights, "base_margin": rows.margin, "nthread": how.threads}
    if training is None and rows.X.size > _LARGE and how.spec.max_bin:
        # Placing the bins takes longer than a short fit, and a few bins need few rows.
        step = max(1, len(rows.y) // (_ROWS_PER_BIN * how.spec.max_bin))
        training = xgboost.QuantileDMatrix(rows.X[::step], max_bin=how.spec.max_bin, nthread=how.threads)
    if isinstance(training, xgboost.QuantileDMatrix) or (training is None and rows.X.size > _LARGE):
        return xgboost.QuantileDMatrix(rows.X, rows.y, max_bin=how.spec.max_bin, ref=training, **given)
    return xgboost.DMatrix(rows.X, rows.y, **given)


def _continued(saved: bytes, how: Training) -> xgboost.Booster | None:
    """The saved booster, unless it is full. Its later trees correct its first, so none can be cut out."""
    booster = xgboost.Booster({"nthread": how.threads, "verbosity": 0}, model_file=bytearray(saved))
    return (
        booster if booster.num_boosted_rounds() + how.spec.n_estimators <= how.spec.max_chain_trees else None
    )


def train(rows: Rows, valid: Rows | None, how: Training) -> Trees:
    """Boost on `rows`, stopping early on `valid` where it is given."""
    binned = {} if how.binned is None else how.binned
    if how.spec.max_bin not in binned:
        binned[how.spec.max_bin] = _matrix(rows, how)
    matrix = binned[how.spec.max_bin]
    booster = xgboost.train(
        _parameters(how, rows.margin is not None),
        matrix,
        how.spec.n_estimators,
        evals=[(_matrix(valid, how, matrix), "valid")] if valid else None,
        early_stopping_rounds=how.spec.early_stopping_rounds if valid else None,
        verbose_eval=False,
        xgb_model=_continued(how.booster, how) if how.booster else None,
    )
    if valid:
        booster = booster[: booster.best_iteration + 1]
    saved = bytes(booster.save_raw()) if how.spec.chain == "dart" else None
    return Trees(as_predictor(booster), booster.num_boosted_rounds(), saved)
