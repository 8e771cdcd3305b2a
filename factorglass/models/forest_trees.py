"""Training a random forest with LightGBM, whose binned splits suit years of pooled rows."""

import math
from dataclasses import replace

import lightgbm
import numpy as np

from factorglass.models.lightgbm_trees import reproducible
from factorglass.models.training import Rows, Training, Trees
from factorglass.trees.predictor import as_predictor

_BINS = 63
# A tree that happened to draw no row would predict NaN.
_FEWEST_DRAWN, _MOST_DRAWS_PER_ROW = 40, 15
_MOST_LEAVES = 1 << 17


def train(rows: Rows, valid: Rows | None, how: Training) -> Trees:
    """A forest never stops early. On classes its mean is the probability itself, and so is its margin."""
    spec, count = how.spec, len(rows.y)
    # LightGBM draws without replacement: this is the share of distinct rows in a bootstrap of `subsample`.
    share = 1 - math.exp(-max(spec.subsample, min(_FEWEST_DRAWN / count, _MOST_DRAWS_PER_ROW)))
    parameters = {
        "boosting": "rf",
        "objective": "regression",
        "boost_from_average": False,
        "max_depth": spec.max_depth,
        "num_leaves": max(2, min(2**spec.max_depth, count // spec.min_child_samples, _MOST_LEAVES)),
        "bagging_fraction": share,
        "bagging_freq": 1,
        "feature_fraction_bynode": spec.colsample_bytree,
        "min_data_in_leaf": spec.min_child_samples,
        "max_bin": _BINS,
        **reproducible(how),
    }
    # Left to itself, LightGBM omits the mean from a tree that found no split.
    mean = float(np.average(rows.y, weights=rows.weights))
    dataset = lightgbm.Dataset(rows.X, rows.y - mean, weight=rows.weights)
    forest = as_predictor(lightgbm.train(parameters, dataset, spec.n_estimators, keep_training_booster=True))
    return Trees(replace(forest, intercept=forest.intercept + mean), spec.n_estimators)
