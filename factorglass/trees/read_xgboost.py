"""Read XGBoost's models from their UBJSON form, whose numeric arrays need no parsing."""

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
from factorglass.trees.nodes import CATEGORICAL, CATEGORY_BITS, last_double_of
from factorglass.trees.predictor import Link, Predictor, logistic

_LOGISTIC = {"binary:logistic", "reg:logistic"}
_EXPONENTIAL = {"count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"}
_TYPES = {
    ord(code): np.dtype(name)
    for code, name in zip("dDiUIlL", [">f4", ">f8", "i1", "u1", ">i2", ">i4", ">i8"], strict=True)
}
_VECTOR_LEAF = re.compile(rb"size_leaf_vectorSL\x00{7}(?!\x01[01])")


def read_xgboost(model: Any) -> FittedModel:
    """A Booster with all its trees, or a scikit-learn wrapper up to its best iteration, as each predicts."""
    wrapped = hasattr(model, "get_booster")
    booster = model.get_booster() if wrapped else model
    learner = orjson.loads(booster.save_config())["learner"]
    objective, shape = learner["objective"]["name"], learner["learner_model_param"]
    raw, width = bytes(booster.save_raw("ubj")), int(shape["num_feature"])
    count = max(int(shape["num_class"]), int(shape["num_target"]))
    bases = np.broadcast_to(_base_margins(shape["base_score"], objective), count)
    link: Link = "logistic" if objective in _LOGISTIC else "identity"
    levels = {}
    if learner["gradient_booster"]["name"] == "gblinear":
        weights = _arrays(raw, b"weights")[0].astype(np.float64).reshape(width + 1, count).T
        outputs = [
            Predictor(b + w[-1], w[:-1], np.zeros(width), None, link)
            for b, w in zip(bases, weights, strict=True)
        ]
    else:
        best = booster.attr("best_iteration") if wrapped else None
        rounds = None if best is None else (int(best) + 1, booster.num_boosted_rounds())
        outputs = [Predictor.of_trees(trees, link) for trees in _ensembles(raw, width, bases, rounds)]
        if "c" in (booster.feature_types or ()):
            labels = booster.get_categories(export_to_arrow=True).to_arrow() or ()
            levels = {at: known.to_pylist() for at, (_, known) in enumerate(labels) if known is not None}
    missing = getattr(model, "missing", None)
    return FittedModel(
        outputs,
        _response(objective),
        booster.feature_names,
        getattr(model, "classes_", np.arange(count) if objective.startswith("multi:") else None),
        rounds_inputs=True,
        missing=np.nan if missing is None else missing,
        levels=levels,
    )


def _response(objective: str) -> Response:
    if objective in _LOGISTIC:
        return logistic
    if objective in _EXPONENTIAL:
        return np.exp
    if objective == "binary:hinge":
        return lambda margins: (margins > 0).astype(np.float64)
    return softmax if objective.startswith("multi:") else identity


def _base_margins(text: str, objective: str) -> Floats:
    """XGBoost keeps its base score on the scale of the response."""
    scores = np.array(text.strip("[]").split(","), np.float32).astype(np.float64)
    if objective in _LOGISTIC:
        return np.log(scores / (1 - scores))
    return np.log(scores) if objective in _EXPONENTIAL else scores


def _arrays(raw: bytes, key: bytes) -> tuple[NDArray[Any], Ints]:
    """Every typed array that is stored under this key, joined, and the length of each."""
    marker = b"\0" + bytes([len(key)]) + key + b"[$"  # a key follows its length
    pieces, lengths, dtype = [], [], np.dtype(np.int64)
    at = raw.find(marker)
    while at >= 0:
        at += len(marker) + 11  # a type code, "#L", and eight bytes of length
        dtype, length = _TYPES[raw[at - 11]], int.from_bytes(raw[at - 8 : at], "big")
        end = at + length * dtype.itemsize
        pieces.append(raw[at:end])
        lengths.append(length)
        at = raw.find(marker, end)
    return np.frombuffer(b"".join(pieces), dtype), np.array(lengths, np.int64)


def _tree_weights(raw: bytes, count: int) -> Floats:
    """DART's weights, or ones. They are stored as a count and then a type code before each number."""
    at = raw.find(b"\x0bweight_drop[")
    if at < 0:
        return np.ones(count)
    stored = raw[at + len(b".weight_drop[") :]
    if not stored.startswith(b"#L" + count.to_bytes(8, "big")):
        raise InputError("This version of XGBoost stores DART's weights in a form that isn't supported.")
    return np.frombuffer(stored, [("code", "S1"), ("weight", ">f4")], count, 10)["weight"].astype(np.float64)


def _ensembles(raw: bytes, width: int, bases: Floats, rounds: tuple[int, int] | None) -> list[TreeEnsemble]:
    """The trees of each output; `rounds` is (those to use, those boosted)."""
    if _VECTOR_LEAF.search(raw):
        raise InputError(
            "XGBoost trees with vector leaves aren't supported: use multi_strategy='one_output_per_tree'."
        )
    conditions, sizes = _arrays(raw, b"split_conditions")
    roots = np.cumsum(sizes) - sizes
    left, right = (_arrays(raw, key)[0].astype(np.int64) for key in (b"left_children", b"right_children"))
    shift = np.repeat(roots, sizes)
    left, right = np.where(left < 0, -1, left + shift), right + shift
    linked = TreeEnsemble(
        feature=_arrays(raw, b"split_indices")[0].astype(np.int32),
        rule=_arrays(raw, b"default_left")[0].astype(np.int32),
        # XGBoost tests x < condition.
        threshold=last_double_of(np.nextafter(conditions.astype(np.float32), np.float32(-np.inf))),
        value=conditions.astype(np.float64) * np.repeat(_tree_weights(raw, sizes.size), sizes),
        cover=_arrays(raw, b"sum_hessian")[0].astype(np.float64),
        gain=_arrays(raw, b"loss_changes")[0].astype(np.float64),
        base=0.0,
        n_features=width,
    )
    if re.search(rb"categories_nodes\[\$.#L(?!\x00{8})", raw):
        linked = _with_categories(linked, raw, roots, left, right)
    output = np.zeros(roots.size, np.int64)
    if bases.size > 1:
        found = re.findall(rb"num_parallel_treeSL\x00{7}.(\d+)", raw, re.DOTALL)
        output = np.arange(roots.size) // int(found[0]) % bases.size
    if rounds:
        output[roots.size // rounds[1] * rounds[0] :] = -1
    return [
        TreeEnsemble.from_links(replace(linked, base=float(base)), left, right, roots[output == k])
        for k, base in enumerate(bases)
    ]


def _with_categories(linked: TreeEnsemble, raw: bytes, roots: Ints, left: Ints, right: Ints) -> TreeEnsemble:
    """XGBoost sends the listed categories right, so those splits' children change places, in place."""
    local, per_tree = _arrays(raw, b"categories_nodes")
    splits = local + np.repeat(roots, per_tree)
    left[splits], right[splits] = right[splits], left[splits]
    linked.rule[splits] = CATEGORICAL + 1 - linked.rule[splits]
    linked.threshold[splits] = np.nextafter(0.0, -1.0)
    owners = np.repeat(splits, _arrays(raw, b"categories_sizes")[0])
    return replace(linked, categories=(owners << CATEGORY_BITS) + _arrays(raw, b"categories")[0])
