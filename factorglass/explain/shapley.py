"""SHAP values and SHAP interaction values of any supported model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from factorglass.arrays import Floats
from factorglass.errors import InputError
from factorglass.explain.contributions import base_value, contributions
from factorglass.explain.gpu import Device, booster_shap, takes_gpu
from factorglass.explain.subject import Feature, Subject, subject_of
from factorglass.explain.threads import over_rows
from factorglass.explain.tree_importance import split_counts
from factorglass.trees.fitted import without_single_output
from factorglass.trees.nodes import Columns, as_columns
from factorglass.trees.predictor import Predictor
from factorglass.trees.shap_kernel import tree_shap

if TYPE_CHECKING:
    import shap

_MOST_INTERACTION_VALUES = 500_000_000  # 4 GB


def shap_values(
    model: Any, X: Any, *, background: Any = None, n_jobs: int | None = None, device: Device = "auto"
) -> shap.Explanation:
    """Exact SHAP values, (rows, features), or (rows, features, classes) for more than two classes.

    With the base they sum to the model's margin: a booster's raw score, a forest's probability. Trees are
    explained against their own training rows; a library's linear model against the mean of `background`, or
    else of X. NaN takes the way that the model sends it. `auto` takes a GPU, if there is one, for a large
    batch of an XGBoost model.
    """
    import shap

    subject = subject_of(model, X, background=background, least_rows=0)
    bases = np.tile([base_value(output) for output in subject.model.outputs], (len(subject.X), 1))
    classes = subject.model.classes if len(subject.model.outputs) > 1 else None
    values = (
        booster_shap(model, subject) if takes_gpu(model, subject, device) else shap_array(subject, n_jobs)
    )
    return shap.Explanation(
        without_single_output(values),
        base_values=without_single_output(bases),
        data=subject.X.copy(order="K"),
        feature_names=subject.names,
        output_names=None if classes is None else [str(label) for label in classes],
    )


def shap_array(subject: Subject, n_jobs: int | None = None) -> Floats:
    """(rows, features, outputs)."""
    values = np.empty((*subject.X.shape, len(subject.model.outputs)), order="F")

    def fill(rows: slice) -> None:
        for at, output in enumerate(subject.model.outputs):
            values[rows, :, at] = contributions(output, subject.X[rows])[0]

    over_rows(fill, len(values), n_jobs)
    return values


def shap_interaction_values(
    model: Any, X: Any, *, background: Any = None, n_jobs: int | None = None
) -> Floats:
    """(rows, features, features), with a last axis of classes for more than two.

    A pair's interaction is split evenly between [i, j] and [j, i]; the diagonal holds the main effects, so
    that summing over j gives the SHAP values.
    """
    subject = subject_of(model, X, background=background)
    shape = (*subject.X.shape, len(subject.names), len(subject.model.outputs))
    if np.prod(shape, dtype=float) > _MOST_INTERACTION_VALUES:
        raise InputError(
            f"Interaction values of the shape {shape} would pass 4 GB; take fewer rows at a time."
        )
    values, diagonal = np.zeros(shape), np.arange(len(subject.names))

    def fill(rows: slice) -> None:
        for at, output in enumerate(subject.model.outputs):
            part, block = np.asfortranarray(subject.X[rows]), values[rows, :, :, at]
            for feature in np.flatnonzero(split_counts(output)).tolist():
                block[:, feature] = _interactions_with(output, part, feature)
            block[:, diagonal, diagonal] = contributions(output, part)[0] - block.sum(axis=2)

    over_rows(fill, len(values), n_jobs)
    return without_single_output(values)


def strongest_interaction(model: Any, X: Any, feature: Feature) -> str | None:
    """The factor with the largest mean absolute SHAP interaction with `feature`, or None if none has any."""
    subject = subject_of(model, X)
    column, strength = subject.position(feature), np.zeros(len(subject.names))
    for output in subject.model.outputs:
        strength += np.abs(_interactions_with(output, subject.X, column)).mean(axis=0)
    scale = max(
        (np.abs(one.trees.value).max(initial=0) for one in subject.model.outputs if one.trees), default=0
    )
    return subject.names[strength.argmax()] if strength.max() > 1e-10 * scale else None


def _interactions_with(predictor: Predictor, X: Columns, feature: int) -> Floats:
    """(rows, features): half the change in each other feature's SHAP value when this one becomes known."""
    if predictor.trees is None:
        return np.zeros(X.shape)
    columns = as_columns(X, predictor.n_features)
    known, unknown = (tree_shap(predictor.trees, columns, feature, state) for state in (True, False))
    return (known - unknown).T / 2
