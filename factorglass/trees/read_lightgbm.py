"""Read LightGBM's models from their text form, one field of all the trees at a time."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from factorglass.arrays import Floats, Ints
from factorglass.errors import InputError
from factorglass.trees.ensemble import TreeEnsemble
from factorglass.trees.fitted import FittedModel, Response, identity, softmax
from factorglass.trees.nodes import CATEGORICAL, CATEGORY_BITS, MISSING_LEFT, ZERO_IS_MISSING
from factorglass.trees.predictor import Predictor, logistic

_LARGEST = np.finfo(np.float64).max


def read_lightgbm(model: Any) -> FittedModel:
    """A Booster or a scikit-learn wrapper, up to its best iteration, as both predict."""
    booster = getattr(model, "booster_", model)
    text = booster.model_to_string().partition("\nend of trees")[0]
    head = dict(line.partition("=")[::2] for line in text.partition("\nTree=")[0].split("\n"))
    if "\nis_linear=1" in text:
        raise InputError("LightGBM models with linear_tree=True aren't supported.")
    count = int(head["num_tree_per_iteration"])
    linked, left, right, roots = _linked_nodes(text, int(head["max_feature_idx"]) + 1)
    if "average_output" in head:
        linked = replace(linked, value=linked.value * count / max(roots.size, 1))
    response = _response(head.get("objective", "custom"))
    outputs = [
        Predictor.of_trees(
            TreeEnsemble.from_links(linked, left, right, roots[k::count].copy()),
            "logistic" if response is logistic else "identity",
        )
        for k in range(count)
    ]
    names = head["feature_names"].split(" ")
    unnamed = names == [f"Column_{at}" for at in range(len(names))]
    classes = getattr(model, "classes_", np.arange(count) if count > 1 else None)
    return FittedModel(
        outputs, response, None if unnamed else names, classes, levels=booster.pandas_categorical or {}
    )


def _response(objective: str) -> Response:
    name, *options = objective.split(" ")
    if name in ("binary", "multiclassova", "cross_entropy"):
        steepness = float(objective.partition("sigmoid:")[2] or 1)
        return logistic if steepness == 1 else lambda margins: logistic(steepness * margins)
    if name == "cross_entropy_lambda":
        return lambda margins: np.logaddexp(0, margins)
    if "sqrt" in options:
        return lambda margins: margins * np.abs(margins)
    if name in ("poisson", "gamma", "tweedie"):
        return np.exp
    return softmax if name == "multiclass" else identity


def _numbers(text: str, key: str, dtype: type) -> NDArray[Any]:
    """One field of all the trees, joined. orjson parses numbers several times faster than NumPy does."""
    listed = (
        " ".join(re.findall(f"\n{key}=(.+)", text)).replace(" ", ",").replace("inf", repr(float(_LARGEST)))
    )
    numbers = orjson.loads(f"[{listed}]")
    return np.fromiter(numbers, dtype, len(numbers))


def _linked_nodes(text: str, width: int) -> tuple[TreeEnsemble, Ints, Ints, Ints]:
    """All the trees' splits and then all their leaves; the left children, the right ones and the roots."""
    leaves = _numbers(text, "num_leaves", np.int64)
    splits = leaves - 1
    first_split, first_leaf = np.cumsum(splits) - splits, splits.sum() + np.cumsum(leaves) - leaves

    def padded(at_splits: NDArray[Any], at_leaves: int = 0) -> NDArray[Any]:
        return np.concatenate([at_splits, np.full(leaves.sum(), at_leaves, at_splits.dtype)])

    def children(key: str) -> Ints:
        child = _numbers(text, key, np.int64)
        return padded(
            np.where(child < 0, ~child + first_leaf.repeat(splits), child + first_split.repeat(splits)), -1
        )

    threshold = _numbers(text, "threshold", np.float64)
    threshold[threshold == _LARGEST] = np.inf
    rule = _rules(_numbers(text, "decision_type", np.int32), threshold)
    categorical = np.flatnonzero(rule & CATEGORICAL)
    categories = _categories(text, categorical)
    threshold[categorical] = -1.0
    counts = [_numbers(text, key, np.float64) for key in ("internal_count", "leaf_count")]
    linked = TreeEnsemble(
        feature=padded(_numbers(text, "split_feature", np.int32)),
        rule=padded(rule),
        threshold=padded(threshold),
        value=np.concatenate([np.zeros(rule.size), _numbers(text, "leaf_value", np.float64)]),
        cover=np.concatenate(counts),
        gain=padded(_numbers(text, "split_gain", np.float64)),
        base=0.0,
        n_features=width,
        categories=categories,
    )
    return (
        linked,
        children("left_child"),
        children("right_child"),
        np.where(splits > 0, first_split, first_leaf),
    )


def _rules(decision: NDArray[np.int32], threshold: Floats) -> NDArray[np.int32]:
    """A decision type's bits: categorical, default left, and two for what is missing (nothing, 0, NaN)."""
    missing = decision >> 2
    # Where nothing was missing in training, LightGBM reads NaN as 0.
    missing_left = np.where(missing == 0, threshold >= 0, decision & 2 != 0)
    rule = MISSING_LEFT * missing_left + ZERO_IS_MISSING * (missing == 1)
    return np.where(decision & 1, CATEGORICAL, rule).astype(np.int32)


def _categories(text: str, splits: Ints) -> Ints:
    """The categories that go left. Each categorical split, in order, owns a run of 32-bit words of flags."""
    if not splits.size:
        return np.empty(0, np.int64)
    words = np.concatenate(
        [np.diff(np.array(line.split(), int)) for line in re.findall("\ncat_boundaries=(.+)", text)]
    )
    flags = np.unpackbits(
        _numbers(text, "cat_threshold", np.int64).astype("<u4").view(np.uint8), bitorder="little"
    )
    listed, first_word = np.flatnonzero(flags), np.cumsum(words) - words
    owner = np.repeat(np.arange(splits.size), words)[listed // 32]
    return (splits[owner] << CATEGORY_BITS) + listed - 32 * first_word[owner]
