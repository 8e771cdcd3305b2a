"""The flat array form of a sum of trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from factorglass.arrays import Floats, Floats32, Ints
from factorglass.errors import InputError
from factorglass.trees.nodes import (
    CATEGORY_BITS,
    NODE,
    TREE,
    Columns,
    Layout,
    depth_first,
    link_nodes,
    round_down,
)

INTEGER_FIELDS = ("feature", "rule")
REAL_FIELDS = ("threshold", "value", "cover", "gain")
NODE_FIELDS = INTEGER_FIELDS + REAL_FIELDS


@dataclass(frozen=True, eq=False)
class TreeEnsemble:
    """output = base + the sum over trees of the value of the leaf that a row reaches.

    The arrays have one entry per node: tree after tree, each node followed by its left and then its right
    subtree. That order alone fixes the shape of the trees, so there are no child indices to go wrong. A row
    goes left if x <= threshold, and NaN goes left if the rule has MISSING_LEFT. With ZERO_IS_MISSING, 0
    goes the way of NaN. With CATEGORICAL, a row goes left if x > threshold and `categories` lists int(x)
    for the node.
    """

    feature: NDArray[np.int32]  # -1 at a leaf
    rule: NDArray[np.int32]
    threshold: Floats
    value: Floats  # read at leaves only
    cover: Floats  # the training weight that reached the node
    gain: Floats
    base: float
    n_features: int
    categories: Ints = field(default_factory=lambda: np.empty(0, np.int64))  # sorted node << 32 | category

    @classmethod
    def from_links(cls, linked: TreeEnsemble, left: Ints, right: Ints, roots: Ints) -> TreeEnsemble:
        """The trees under `roots`, from nodes in any order and their children (left < 0 at a leaf)."""
        order = np.empty(left.size, np.int64)
        order = order[: depth_first(left, right, roots, order, np.empty(left.size + 2, np.int64))]
        arrays = {name: getattr(linked, name)[order] for name in NODE_FIELDS}
        arrays["feature"][left[order] < 0] = -1
        categories = linked.categories
        if categories.size:
            place = np.full(left.size, -1)
            place[order] = np.arange(order.size)
            old = categories >> CATEGORY_BITS
            categories = np.sort((categories + ((place[old] - old) << CATEGORY_BITS))[place[old] >= 0])
        return replace(linked, categories=categories, **arrays)

    @classmethod
    def weighted_sum(cls, ensembles: Sequence[TreeEnsemble], weights: Sequence[float]) -> TreeEnsemble:
        """All the members' trees, each member's values and base scaled by its weight."""
        arrays = {name: np.concatenate([getattr(one, name) for one in ensembles]) for name in NODE_FIELDS}
        sizes = np.array([one.feature.size for one in ensembles])
        arrays["value"] *= np.repeat(weights, sizes)
        shifts = (np.cumsum(sizes) - sizes) << CATEGORY_BITS
        return cls(
            base=float(sum(one.base * weight for one, weight in zip(ensembles, weights, strict=True))),
            n_features=ensembles[0].n_features,
            categories=np.concatenate(
                [one.categories + by for one, by in zip(ensembles, shifts, strict=True)]
            ),
            **arrays,
        )

    @cached_property
    def layout(self) -> Layout:
        """The kernels' view. Building it checks every index that they will follow."""
        if self.feature.size and not -1 <= self.feature.min() <= self.feature.max() < self.n_features:
            raise InputError(f"A tree splits on a feature outside the model's {self.n_features}.")
        if self.rule.min(initial=0) < 0:
            raise InputError("A split has an unknown rule.")
        nodes = np.zeros(self.feature.size, NODE)
        for name in ("feature", "rule", "threshold", "value"):
            nodes[name] = getattr(self, name)
        # A whole tree has one more leaf than splits, so this count reaches a new high just where a tree ends.
        surplus = np.cumsum(np.where(self.feature < 0, 1, -1))
        if nodes.size and surplus[-1] <= surplus[:-1].max(initial=0):
            raise InputError("The model's last tree is cut short.")
        trees = np.zeros(surplus.max(initial=0), TREE)
        link_nodes(nodes, np.array(self.cover, np.float64).reshape(nodes.size), trees)
        return Layout(nodes, trees, np.array(self.categories, np.int64))

    def thresholds_for(self, columns: Columns) -> Columns:
        """Thresholds of the inputs' own type, which route them just as `threshold` does."""
        return self._threshold32 if columns.dtype == np.float32 else self.threshold

    @cached_property
    def _threshold32(self) -> Floats32:
        return round_down(self.threshold)

    @property
    def n_trees(self) -> int:
        return self.layout.trees.size

    @property
    def expected_value(self) -> float:
        """The mean output over the training rows, by cover: the base of the SHAP values."""
        return self.base + float(self.layout.nodes["value"][self.layout.trees["start"]].sum())
