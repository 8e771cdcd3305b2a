"""What SHAP values say of each factor and of the rows: from a model, or from values that were stored."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.explain.shapley import shap_array
from factorglass.explain.subject import Subject, moments, subject_of
from factorglass.trees.nodes import Columns

_BINS = 10
# A move against the main direction that is under this share of it counts as noise.
_TOLERANCE = 0.25
# Clustering takes memory in the square of the rows, so more than this are first halved.
_MOST_CLUSTERED = 3000


@dataclass(frozen=True, eq=False)
class Shape:
    """A factor's mean SHAP value (`effect`) at its mean value (`level`) in quantile bins, and its kind."""

    kind: Literal["rising", "falling", "not monotonic", "flat"]
    level: Floats
    effect: Floats


def factor_shapes(model: Any, X: Any, *, output: int | None = None) -> dict[str, Shape]:
    """Each factor's `shape_of`."""
    subject, values = _explained(model, X, output)
    return {name: shape_of(values[:, at], subject.X[:, at]) for at, name in enumerate(subject.names)}


def signed_contributions(model: Any, X: Any, *, output: int | None = None) -> Floats:
    """The model's `slopes_on_z`, (features,)."""
    subject, values = _explained(model, X, output)
    return slopes_on_z(values, subject.X)


def similarity_order(model: Any, X: Any, *, output: int | None = None) -> Ints:
    """The model's `order_by_similarity`, (rows,)."""
    return order_by_similarity(_explained(model, X, output)[1])


def shape_of(values: Columns, x: Columns) -> Shape:
    """The shape of one factor's SHAP values against the factor, both (rows,); gaps are left out.

    It rises if the largest fall between bins is under a quarter of the largest rise, and falls in the
    reverse case.
    """
    known = np.isfinite(x)
    values, x = values[known], x[known]
    if not x.size:
        return Shape("flat", np.empty(0), np.empty(0))
    edges = np.unique(x)
    if edges.size > _BINS:
        edges = np.unique(np.quantile(x, np.arange(1, _BINS) / _BINS))
    # A value that many rows share gets a bin to itself.
    shared = np.bincount(np.searchsorted(edges, x[np.isin(x, edges)]), minlength=edges.size) > x.size / _BINS
    bins = np.searchsorted(edges, x) + np.searchsorted(edges[shared], x, side="right")
    counts = np.bincount(bins)
    level, effect = (np.bincount(bins, column)[counts > 0] / counts[counts > 0] for column in (x, values))
    rise, fall = (
        (effect - np.minimum.accumulate(effect)).max(),
        (np.maximum.accumulate(effect) - effect).max(),
    )
    if max(rise, fall) <= 1e-9 * np.abs(effect).max():
        return Shape("flat", level, effect)
    if min(rise, fall) >= _TOLERANCE * max(rise, fall):
        return Shape("not monotonic", level, effect)
    return Shape("rising" if rise > fall else "falling", level, effect)


def slopes_on_z(values: Columns, X: Columns) -> Floats:
    """The least-squares slope of each factor's SHAP values on its z-score, both (rows, features).

    Gaps are left out, and a constant factor gets 0. For a linear model it is coefficient * standard
    deviation.
    """
    known, (mean, deviation) = np.isfinite(X), moments(X)
    products = (np.where(known, X - mean, 0.0) * np.where(known, values, 0.0)).sum(axis=0)
    return np.divide(products, known.sum(axis=0) * deviation, out=np.zeros_like(mean), where=deviation > 0)


def order_by_similarity(values: Columns) -> Ints:
    """Row numbers, ordered by Ward's clustering so that neighbours have similar values (rows, features)."""
    rows = np.lexsort(values.T)  # so that ties don't fall by row order
    return rows[_clustered(values[rows].astype(np.float64))]


def _clustered(values: Floats) -> Ints:
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(values) <= 2:
        return np.arange(len(values))
    if len(values) <= _MOST_CLUSTERED:
        return leaves_list(linkage(values, "ward")).astype(np.int64)
    main_axis = np.linalg.eigh(np.atleast_2d(np.cov(values.T)))[1][:, -1]
    halves = np.array_split(np.argsort(values @ main_axis, kind="stable"), 2)
    return np.concatenate([half[_clustered(values[half])] for half in halves])


def _explained(model: Any, X: Any, output: int | None) -> tuple[Subject, Floats]:
    subject = subject_of(model, X)
    alone = replace(subject.model, outputs=[subject.model.outputs[subject.model.chosen(output)]])
    return subject, shap_array(replace(subject, model=alone))[..., 0]
