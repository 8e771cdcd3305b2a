"""A shallow tree that imitates a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from factorglass.errors import SettingsError
from factorglass.explain.structure import TreeNode, tree_structure
from factorglass.explain.subject import subject_of
from factorglass.trees.predictor import Predictor, as_predictor


@dataclass(frozen=True, eq=False)
class Surrogate:
    nodes: list[TreeNode]
    fidelity: float  # R² of the tree against the model's output, on the rows that it was fitted to
    predictor: Predictor


def surrogate_tree(model: Any, X: Any, depth: int = 3, *, output: int | None = None) -> Surrogate:
    """A regression tree fitted to the model's predictions or probabilities on X; it learns where gaps go."""
    from sklearn.tree import DecisionTreeRegressor

    if depth < 1:
        raise SettingsError(f"A surrogate's depth must be at least 1, not {depth}.")
    subject = subject_of(model, X)
    target = subject.model.response(subject.model.margins(subject.X))[subject.model.chosen(output)]
    largest = np.finfo(np.float32).max / (2 * subject.X.size)  # scikit-learn refuses infinity, even in a sum
    values = subject.X.clip(-largest, largest).astype(np.float32)
    # Sorted, so that ties between splits don't fall by row order.
    order = np.argsort(target, kind="stable")
    tree = as_predictor(
        DecisionTreeRegressor(max_depth=depth, random_state=0).fit(values[order], target[order])
    )
    fidelity = 1 - np.mean((tree.margin(values) - target) ** 2) / target.var() if np.ptp(target) else 1.0
    return Surrogate(tree_structure(tree, feature_names=subject.names), float(fidelity), tree)
