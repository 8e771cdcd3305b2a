"""One tree of a model, laid out for drawing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from factorglass.errors import InputError, SettingsError
from factorglass.trees.ensemble import TreeEnsemble
from factorglass.trees.nodes import CATEGORICAL, CATEGORY_BITS, MISSING_LEFT, ZERO_IS_MISSING
from factorglass.trees.readers import read_model


@dataclass(frozen=True)
class TreeNode:
    """A leaf, or a split: rows go left if feature <= threshold, or if their code is among `categories`."""

    depth: int
    value: float  # what the tree adds to the margin; at a split, the mean below it
    cover: float  # the training weight that came here
    feature: str | None = None  # None at a leaf
    threshold: float | None = None
    categories: tuple[int, ...] | None = None
    missing: Literal["left", "right"] | None = None
    zero_is_missing: bool = False
    gain: float = 0.0
    left: int | None = None  # the children's positions in the list
    right: int | None = None


def tree_structure(
    model: Any, index: int = 0, *, feature_names: Sequence[str] | None = None, output: int | None = None
) -> list[TreeNode]:
    """The nodes of one tree: the root first, and each node before its left and then its right subtree."""
    fitted = read_model(model)
    trees = fitted.outputs[fitted.chosen(output)].trees
    names = fitted.names() if feature_names is None else list(feature_names)
    if trees is None:
        raise InputError("A linear model has no tree to draw.")
    if len(names) != fitted.n_features:
        raise InputError(f"The model has {fitted.n_features} features, but {len(names)} names were given.")
    if not 0 <= index < trees.n_trees:
        raise SettingsError(f"There is no tree {index}: the model has {trees.n_trees}, counted from 0.")
    root, stop = (int(trees.layout.trees[index][end]) for end in ("start", "stop"))
    return [_node(trees, at, root, names) for at in range(root, stop)]


def _node(trees: TreeEnsemble, at: int, root: int, names: list[str]) -> TreeNode:
    record, rule = trees.layout.nodes[at], int(trees.rule[at])
    node = TreeNode(int(record["level"]), float(record["value"]), float(trees.cover[at]))
    if record["feature"] < 0:
        return node
    if rule & CATEGORICAL:
        listed = trees.categories[trees.categories >> CATEGORY_BITS == at] - (at << CATEGORY_BITS)
        node = replace(node, categories=tuple(listed.tolist()))
    else:
        node = replace(node, threshold=float(record["threshold"]))
    return replace(
        node,
        feature=names[record["feature"]],
        missing="left" if rule & MISSING_LEFT else "right",
        zero_is_missing=bool(rule & ZERO_IS_MISSING),
        gain=float(trees.gain[at]),
        left=at + 1 - root,
        right=int(record["right"]) - root,
    )
