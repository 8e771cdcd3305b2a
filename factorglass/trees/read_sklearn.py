"""Read scikit-learn's trees, forests and linear models."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from factorglass.errors import InputError
from factorglass.trees.ensemble import TreeEnsemble
from factorglass.trees.fitted import FittedModel, Response, identity, softmax
from factorglass.trees.nodes import last_double_of, round_down
from factorglass.trees.predictor import Link, Predictor, logistic

_TREES = {"DecisionTreeRegressor", "DecisionTreeClassifier"}
_FORESTS = {"ForestRegressor", "ForestClassifier"}
_LINEAR = {"LinearModel", "LinearClassifierMixin", "BaseSGDRegressor", "_GeneralizedLinearRegressor"}


def read_sklearn(model: Any) -> FittedModel:
    """A decision tree, a forest or a linear model. A tree classifier's margin is a probability."""
    kinds = {ancestor.__name__ for ancestor in type(model).__mro__}
    if not kinds & (_TREES | _FORESTS | _LINEAR):
        raise InputError(
            f"Can't read a {type(model).__name__}. Supported: XGBoost, LightGBM, and scikit-learn's trees, "
            "random forests, extra trees and linear models."
        )
    if not any(hasattr(model, name) for name in ("coef_", "tree_", "estimators_")):
        raise InputError(f"This {type(model).__name__} isn't fitted yet.")
    names = list(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None
    classes = getattr(model, "classes_", None)
    if kinds & _LINEAR:
        response = _linear_response(model)
        link: Link = "logistic" if response is logistic else "identity"
        slopes = np.atleast_2d(model.coef_)
        intercepts = np.broadcast_to(model.intercept_, len(slopes))
        outputs = [
            Predictor(float(a), b, np.zeros(b.size), None, link)
            for a, b in zip(intercepts, slopes, strict=True)
        ]
        return FittedModel(outputs, response, names, classes, lacks_centre=True)
    if classes is not None and model.n_outputs_ > 1:
        raise InputError("Classifiers with several labels to a row aren't supported.")
    trees = [member.tree_ for member in (model.estimators_ if kinds & _FORESTS else [model])]
    outputs = [
        Predictor.of_trees(one) for one in _ensembles(trees, binary=classes is not None and len(classes) == 2)
    ]
    return FittedModel(outputs, identity, names, classes, rounds_inputs=True)


def _linear_response(model: Any) -> Response:
    if hasattr(model, "classes_"):
        return logistic if len(model.classes_) == 2 else softmax
    if hasattr(model, "_base_loss") and type(model._base_loss.link).__name__ == "LogLink":
        return np.exp
    return identity


def _ensembles(trees: Sequence[Any], *, binary: bool) -> list[TreeEnsemble]:
    """The mean of the trees, for each output or class; of two classes, for the second only."""

    def joined(name: str) -> Any:
        return np.concatenate([getattr(tree, name) for tree in trees])

    if any(np.any(getattr(tree, "n_categories", 0) > 0) for tree in trees):
        raise InputError("scikit-learn trees with categorical features aren't supported.")
    sizes = np.array([tree.node_count for tree in trees], np.int64)
    roots = np.cumsum(sizes) - sizes
    left, shift = joined("children_left"), np.repeat(roots, sizes)
    left, right = np.where(left < 0, -1, left + shift), joined("children_right") + shift
    cover = joined("weighted_n_node_samples")
    impurity = joined("impurity") * cover
    values = joined("value").reshape(left.size, -1).T / len(trees)
    linked = TreeEnsemble(
        feature=joined("feature").astype(np.int32),
        rule=joined("missing_go_to_left").astype(np.int32),
        threshold=last_double_of(round_down(joined("threshold"))),
        value=values[0],
        cover=cover,
        gain=np.where(left < 0, 0.0, impurity - impurity[left] - impurity[right]),
        base=0.0,
        n_features=int(trees[0].n_features),
    )
    return [
        TreeEnsemble.from_links(replace(linked, value=value), left, right, roots)
        for value in values[int(binary) :]
    ]
