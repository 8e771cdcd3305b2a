"""A linear part plus trees: the one model form that is predicted, explained and stored."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from factorglass.arrays import Floats, Ints
from factorglass.errors import InputError, StoreError
from factorglass.trees.ensemble import INTEGER_FIELDS, REAL_FIELDS, TreeEnsemble
from factorglass.trees.margin_kernel import add_linear, add_trees
from factorglass.trees.nodes import Columns, as_columns
from factorglass.trees.shift_kernel import tree_curves, tree_shifts

Link = Literal["identity", "logistic"]


def logistic(margin: Floats) -> Floats:
    """1 / (1 + exp(-margin))."""
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-margin))


@dataclass(frozen=True, eq=False)
class Predictor:
    """margin = intercept + (X - centre) @ coefficients + trees(X); to the linear part a gap is the centre."""

    intercept: float
    coefficients: Floats
    centre: Floats
    trees: TreeEnsemble | None = None
    link: Link = "identity"

    def __post_init__(self) -> None:
        for name in ("coefficients", "centre"):
            object.__setattr__(self, name, np.array(getattr(self, name), np.float64))
        shapes = {self.coefficients.shape, self.centre.shape}
        if shapes != {(self.n_features if self.trees is None else self.trees.n_features,)}:
            raise InputError(
                "A model's coefficients, centre and trees must have the same number of features."
            )

    @classmethod
    def of_trees(cls, trees: TreeEnsemble, link: Link = "identity") -> Predictor:
        """Trees without a linear part."""
        return cls(0.0, np.zeros(trees.n_features), np.zeros(trees.n_features), trees, link)

    @property
    def n_features(self) -> int:
        return self.coefficients.size

    def margin(self, X: Columns) -> Floats:
        """The output before the link, (rows,), for X (rows, features)."""
        columns = as_columns(X, self.n_features)
        out = np.full(len(X), self.intercept + (self.trees.base if self.trees else 0.0), np.float64)
        add_linear(columns, self.coefficients, self.centre, out)
        if self.trees:
            add_trees(*self.trees.layout, self.trees.thresholds_for(columns), columns, out)
        return out

    def respond(self, margin: Floats) -> Floats:
        """The link applied to margins: a probability for a logistic model."""
        return logistic(margin) if self.link == "logistic" else margin

    def linear_terms(self, values: Columns, features: Ints | slice = slice(None)) -> Floats:
        """coefficient * (value - centre), or 0 at a gap; the values' first axis runs over the features."""
        shape = (-1,) + (1,) * (values.ndim - 1)
        terms = values - self.centre[features].reshape(shape)
        with np.errstate(invalid="ignore"):
            terms *= self.coefficients[features].reshape(shape)
        np.copyto(terms, 0.0, where=np.isnan(terms))
        return terms

    def shifts(self, X: Columns, features: Ints, values: Columns) -> Floats:
        """At [i, k, row], the change in margin when the row's features[i] alone becomes values[i, k, row].

        The features must be distinct. Exactly 0 where the model doesn't use the feature.
        """
        columns = as_columns(X, self.n_features)
        values = np.asarray(values, columns.dtype)
        if values.shape[::2] != (features.size, len(X)) or values.ndim != 3:
            raise InputError(f"Replacement values must be (features, variants, rows), not {values.shape}.")
        out = tree_shifts(self.trees, columns, features, values) if self.trees else np.zeros(values.shape)
        if self.coefficients.any():
            out += (
                self.linear_terms(values, features) - self.linear_terms(columns[features], features)[:, None]
            )
        return out

    def curves(self, X: Columns, feature: int, grid: Columns) -> Floats:
        """Each row's margin with the feature set to each value of the grid, (grid, rows); NaN means a gap."""
        columns = as_columns(X, self.n_features).copy()
        # Starting from a gap keeps a row's own value, which may be infinite, out of its curve.
        columns[feature] = np.nan
        grid = np.asarray(grid, columns.dtype)
        out = self.margin(columns.T) + self.linear_terms(grid[None], np.array([feature])).T
        ascending = np.argsort(grid)[: np.count_nonzero(~np.isnan(grid))]
        if self.trees:
            out[ascending] += tree_curves(
                self.trees, as_columns(columns.T, len(columns)), feature, grid[ascending]
            )
        return out

    def widened(self, columns: Ints, width: int) -> Predictor:
        """This model, fitted on X[:, columns], re-indexed to take the whole X of `width` features."""
        columns = np.asarray(columns, np.int64)
        if (
            columns.shape != (self.n_features,)
            or len(set(columns.tolist()) & set(range(width))) != columns.size
        ):
            raise InputError(f"The model needs {self.n_features} distinct columns below {width}.")
        coefficients, centre = np.zeros((2, width))
        coefficients[columns], centre[columns] = self.coefficients, self.centre
        trees = self.trees
        if trees:
            trees = replace(
                trees, feature=np.append(columns, -1).astype(np.int32)[trees.feature], n_features=width
            )
        return Predictor(self.intercept, coefficients, centre, trees, self.link)

    @classmethod
    def weighted_sum(cls, predictors: Sequence[Predictor], weights: Sequence[float] | Floats) -> Predictor:
        """The model whose margin and SHAP values are weighted sums of the members'; its link is identity.

        Where members' slopes on a feature cancel and their centres differ, what is left is a step between a
        value and a gap, which no linear part can hold; it is kept as a tree of one split.
        """
        if len({one.n_features for one in predictors}) != 1 or len(weights) != len(predictors):
            raise InputError("A weighted sum needs models of the same features, and one weight for each.")
        scale = np.asarray(weights, np.float64)[:, None]
        slopes = scale * np.array([one.coefficients for one in predictors])
        centres = np.array([one.centre for one in predictors])
        coefficients = slopes.sum(axis=0)
        reference = centres[np.abs(slopes).argmax(axis=0), np.arange(coefficients.size)]
        excess = (slopes * (centres - reference)).sum(axis=0)
        cancels = np.abs(coefficients) <= 1e-6 * np.abs(slopes).max(axis=0)
        centre = reference + np.divide(excess, coefficients, out=np.zeros_like(excess), where=~cancels)
        parts = [(one.trees, float(w)) for one, w in zip(predictors, weights, strict=True) if one.trees]
        parts += [(_step(int(f), centre.size), -excess[f]) for f in np.flatnonzero(cancels & (excess != 0))]
        trees = TreeEnsemble.weighted_sum(*zip(*parts, strict=True)) if parts else None
        intercept = sum(one.intercept * w for one, w in zip(predictors, weights, strict=True))
        return cls(float(intercept), coefficients, centre, trees)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Plain numeric arrays that `from_arrays` turns back into the very same model."""
        trees = self.trees
        arrays: dict[str, NDArray[Any]] = {
            "scalars": np.array([self.intercept, self.link == "logistic", trees.base if trees else 0.0]),
            "linear": np.array([self.coefficients, self.centre]),
        }
        if trees:
            arrays["splits"] = np.array([getattr(trees, name) for name in INTEGER_FIELDS])
            arrays["nodes"] = np.array([getattr(trees, name) for name in REAL_FIELDS])
            arrays["categories"] = trees.categories
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Predictor:
        """The inverse of `to_arrays`. Raises StoreError for arrays that are no model."""
        try:
            intercept, is_logistic, base = (float(x) for x in arrays["scalars"])
            coefficients, centre = arrays["linear"]
            trees = None
            if {"splits", "nodes", "categories"} & set(arrays):
                feature, rule = arrays["splits"].astype(np.int32, casting="safe")
                threshold, value, cover, gain = arrays["nodes"].astype(np.float64, order="C")
                if feature.ndim != 1 or feature.shape != value.shape:
                    raise ValueError("its node arrays differ in length")
                categories = arrays["categories"].astype(np.int64, casting="safe").ravel()
                trees = TreeEnsemble(
                    feature, rule, threshold, value, cover, gain, base, len(centre), categories
                )
                _ = trees.layout
            return cls(intercept, coefficients, centre, trees, "logistic" if is_logistic else "identity")
        except (KeyError, TypeError, ValueError) as error:
            raise StoreError(f"A saved model is damaged: {error}") from error


def _step(feature: int, width: int) -> TreeEnsemble:
    """1 where the feature has a value, and 0 at a gap and as the SHAP base."""
    splits, rules = np.array([[feature, -1, -1], [0, 0, 0]], np.int32)
    threshold, value, cover, gain = np.array([[np.inf, 0, 0], [0, 1, 0], [1, 0, 1], [0, 0, 0]])
    return TreeEnsemble(splits, rules, threshold, value, cover, gain, 0.0, width)


def as_predictor(model: Any) -> Predictor:
    """Any supported fitted model with one output. A linear model's centre is 0."""
    from factorglass.trees.readers import read_model  # the readers build Predictors

    return read_model(model).only_output()
