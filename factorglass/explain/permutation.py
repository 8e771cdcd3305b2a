"""Permutation importance: the rise in mean squared error when one feature is shuffled."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.errors import InputError, SettingsError
from factorglass.explain.threads import over_rows
from factorglass.trees.nodes import Columns, as_columns
from factorglass.trees.predictor import Predictor

Losses = Callable[[Floats, slice], Floats]
Seed = int | np.random.RandomState | None
# Features are shuffled in groups of about this many values, which bounds the memory.
_GROUP_VALUES = 1_000_000


def error_rises(
    predictor: Predictor,
    X: Columns,
    y: Columns,
    *,
    n_repeats: int,
    random_state: Seed,
    offset: Floats | None = None,
    columns: Ints | Sequence[int] | None = None,
) -> Floats:
    """The rise in MSE of link(margin + offset), (features or columns, n_repeats); 0 for an unused feature.

    The shuffles are scikit-learn's for that random_state, and the same for every feature.
    """
    labels = checked_labels(y, (len(X),))
    margins = (predictor.margin(X) if offset is None else predictor.margin(X) + offset)[None]
    features = np.arange(predictor.n_features)
    distinct, places = np.unique(
        features if columns is None else features[list(columns)], return_inverse=True
    )

    def losses(margins: Floats, rows: slice) -> Floats:
        return (predictor.respond(margins[0]) - labels[rows]) ** 2

    orders = shuffles(len(X), n_repeats, random_state)
    return mean_rises([predictor], X, margins, losses, distinct, orders, n_jobs=1)[places]


def checked_labels(y: Any, shape: tuple[int, ...]) -> Floats:
    """y as finite numbers of that shape."""
    labels = np.asarray(y)
    if labels.shape not in (shape, (*shape, 1)) or not labels.size:
        raise InputError(f"y must have the shape {shape}, to match X, and some rows; it has {labels.shape}.")
    if labels.dtype.kind not in "biuf" or not np.isfinite(labels).all():
        raise InputError("y must hold finite numbers; leave out the rows without a label.")
    return labels.astype(np.float64).reshape(shape)


def shuffles(rows: int, n_repeats: int, random_state: Seed) -> Ints:
    """(n_repeats, rows): scikit-learn reshuffles its index, and applies it to the already shuffled column."""
    if not isinstance(n_repeats, int | np.integer) or n_repeats < 1:
        raise SettingsError(f"n_repeats must be a whole number of at least 1, not {n_repeats}.")
    if isinstance(random_state, np.random.RandomState):
        source = np.random.RandomState(random_state.randint(2**31))
    else:
        try:
            source = np.random.RandomState(random_state)
        except (TypeError, ValueError):
            raise SettingsError(
                f"random_state must be from 0 to 2**32 - 1, a RandomState or None, not {random_state!r}."
            ) from None
        source.seed(source.randint(2**31))  # making a second generator would take longer than the shuffles
    index, order, orders = np.arange(rows), np.arange(rows), np.empty((n_repeats, rows), np.int64)
    for repeat in range(n_repeats):
        source.shuffle(index)
        orders[repeat] = order = order[index]
    return orders


def mean_rises(
    outputs: Sequence[Predictor],
    X: Columns,
    margins: Floats,
    losses: Losses,
    features: Ints,
    orders: Ints,
    n_jobs: int | None,
) -> Floats:
    """(features, repeats). `losses` maps some rows' margins (outputs, a, b, rows) to (a, b, rows)."""
    columns = as_columns(X, outputs[0].n_features)

    def summed(rows: slice) -> Floats:
        part, unchanged = np.asfortranarray(columns.T[rows]), margins[:, None, None, rows]
        before, rises = losses(unchanged, rows), np.empty((features.size, len(orders)))
        step = max(1, _GROUP_VALUES // (len(part) * len(orders) * len(outputs)))
        for start in range(0, features.size, step):
            group = features[start : start + step]
            shuffled = columns.take(group[:, None, None] * len(X) + orders[:, rows])
            moved = np.array([output.shifts(part, group, shuffled) for output in outputs])
            moved += unchanged
            rises[start : start + step] = (losses(moved, rows) - before).sum(axis=-1)
        return rises

    return np.sum(over_rows(summed, len(X), n_jobs, fixed=True), axis=0) / len(X)
