"""The importance of each factor in any supported model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from factorglass.arrays import Floats
from factorglass.errors import InputError
from factorglass.explain.permutation import Losses, Seed, checked_labels, mean_rises, shuffles
from factorglass.explain.shapley import shap_array
from factorglass.explain.subject import Subject, subject_of
from factorglass.explain.tree_importance import split_counts, total_gain
from factorglass.trees.fitted import FittedModel

if TYPE_CHECKING:
    from sklearn.utils import Bunch


def permutation_importance(
    model: Any, X: Any, y: Any, n_repeats: int = 5, random_state: Seed = 0, *, n_jobs: int | None = None
) -> Bunch:
    """The rise in the MSE of the model's `predict` when each of X's columns is shuffled.

    Equal to scikit-learn's with scoring="neg_mean_squared_error": `importances` (features, n_repeats),
    `importances_mean` and `importances_std`. For classes that aren't numbers, the loss is the error rate.
    """
    from sklearn.utils import Bunch

    rises = _rises(subject_of(model, X), y, n_repeats, random_state, n_jobs)
    return Bunch(importances_mean=rises.mean(axis=1), importances_std=rises.std(axis=1), importances=rises)


def importances(
    model: Any, X: Any, y: Any, n_repeats: int = 5, random_state: Seed = 0, *, n_jobs: int | None = None
) -> dict[str, Floats]:
    """`splits`, `gain`, `shap` (mean absolute) and `permutation`, each (features,); classes are summed."""
    subject = subject_of(model, X)
    return {
        "splits": np.sum([split_counts(output) for output in subject.model.outputs], axis=0),
        "gain": np.sum([total_gain(output) for output in subject.model.outputs], axis=0),
        "shap": np.abs(shap_array(subject, n_jobs)).mean(axis=0).sum(axis=1),
        "permutation": _rises(subject, y, n_repeats, random_state, n_jobs).mean(axis=1),
    }


def _rises(subject: Subject, y: Any, n_repeats: int, random_state: Seed, n_jobs: int | None) -> Floats:
    model, (rows, width) = subject.model, subject.X.shape
    losses = _squared_errors(model, y, rows) if model.classes is None else _class_errors(model, y, rows)
    orders = shuffles(rows, n_repeats, random_state)
    margins = model.margins(subject.X)
    if not np.isfinite(margins).all():
        raise InputError("X has infinite values that leave the model without a prediction. Make them NaN.")
    return mean_rises(model.outputs, subject.X, margins, losses, np.arange(width), orders, n_jobs)


def _squared_errors(model: FittedModel, y: Any, count: int) -> Losses:
    outputs = len(model.outputs)
    labels = checked_labels(y, (count, outputs) if outputs > 1 else (count,)).T.reshape(outputs, 1, 1, count)
    return lambda margins, rows: ((model.response(margins) - labels[..., rows]) ** 2).mean(axis=0)


def _class_errors(model: FittedModel, y: Any, count: int) -> Losses:
    classes = np.asarray(model.classes)
    if len(model.outputs) not in (1, classes.size):
        raise InputError("Classifiers with several labels to a row aren't supported.")

    def predicted(margins: Floats) -> Any:
        # Rounding keeps a forest's tied votes tied, whatever the order in which they were added.
        if len(margins) > 1:
            return margins.round(12).argmax(axis=0)
        return (model.response(margins)[0].round(12) > 0.5).astype(np.int64)

    if classes.dtype.kind in "biuf":
        labels = checked_labels(y, (count,))
        return lambda margins, rows: (classes[predicted(margins)] - labels[rows]) ** 2
    code = {label: at for at, label in enumerate(classes.tolist())}
    codes = checked_labels([code.get(label, -1) for label in np.ravel(y).tolist()], (count,))
    return lambda margins, rows: (predicted(margins) != codes[rows]).astype(np.float64)
