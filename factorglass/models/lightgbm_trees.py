"""Training with LightGBM."""

from typing import Any

import lightgbm

from factorglass.models.training import Rows, Training, Trees
from factorglass.trees.predictor import as_predictor


def reproducible(how: Training) -> dict[str, Any]:
    """The parameters that every use of LightGBM shares."""
    return {
        "seed": how.seed,
        "num_threads": how.threads,
        # Left alone, LightGBM times both histogram layouts and takes the quicker, which is not reproducible.
        "deterministic": True,
        "force_row_wise": True,
        # Otherwise a sample too small for any split is an error rather than a constant model.
        "feature_pre_filter": False,
        "verbosity": -1,
    }


def _parameters(how: Training, rows: int) -> dict[str, Any]:
    spec = how.spec
    # On one date's stocks, placing the bins takes longer than boosting, and a few bins need few rows.
    few_rows = spec.max_bin is not None and rows < 10_000
    parameters = {
        "objective": "binary" if spec.classifies else "regression",
        "max_depth": spec.max_depth,
        "num_leaves": spec.num_leaves,
        "learning_rate": spec.learning_rate,
        "bagging_fraction": spec.subsample,
        "bagging_freq": int(spec.subsample < 1),
        "feature_fraction": spec.colsample_bytree,
        "min_sum_hessian_in_leaf": spec.min_child_weight,
        "min_data_in_leaf": spec.min_child_samples,
        "min_gain_to_split": spec.gamma,
        "lambda_l2": spec.reg_lambda,
        "max_bin": spec.max_bin,
        "bin_construct_sample_cnt": 20 * (spec.max_bin or 0) if few_rows else None,
        "extra_trees": spec.extra_trees,
        "monotone_constraints": list(how.monotone) or None,
        **reproducible(how),
        **({"force_row_wise": False, "force_col_wise": True} if few_rows else {}),
    }
    return {name: value for name, value in parameters.items() if value is not None}


def _dataset(rows: Rows, bins_of: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
    return lightgbm.Dataset(rows.X, rows.y, reference=bins_of, weight=rows.weights, init_score=rows.margin)


def train(rows: Rows, valid: Rows | None, how: Training) -> Trees:
    """Boost on `rows`, stopping early on `valid` where it is given."""
    dataset, patience = _dataset(rows), how.spec.early_stopping_rounds
    booster = lightgbm.train(
        _parameters(how, len(rows.y)),
        dataset,
        how.spec.n_estimators,
        valid_sets=[_dataset(valid, dataset)] if valid else None,
        callbacks=[lightgbm.early_stopping(patience, verbose=False)] if valid and patience else None,
        keep_training_booster=True,  # spares a round trip through the model's text
    )
    return Trees(as_predictor(booster), booster.best_iteration or booster.current_iteration())
