"""The importances that are read off the trees."""

import numpy as np

from factorglass.arrays import Floats
from factorglass.trees.predictor import Predictor


def split_counts(predictor: Predictor) -> Floats:
    """How many splits test each feature, (features,); zeros without trees."""
    return _sum_over_splits(predictor, None)


def total_gain(predictor: Predictor) -> Floats:
    """The fall in training loss over each feature's splits, in the library's units; zeros without trees."""
    return _sum_over_splits(predictor, predictor.trees.gain if predictor.trees else None)


def _sum_over_splits(predictor: Predictor, weights: Floats | None) -> Floats:
    if predictor.trees is None:
        return np.zeros(predictor.n_features)
    # Leaves fall in bin 0.
    return np.bincount(predictor.trees.feature + 1, weights, predictor.n_features + 1)[1:].astype(np.float64)
