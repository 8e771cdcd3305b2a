"""Permutation importance: the rise in mean squared error when one feature is shuffled."""

from collections.abc import Callable, Sequence

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.errors import InputError, SettingsError
from factorglass.trees.nodes import Columns, as_columns
from factorglass.trees.predictor import Predictor

Seed = int | np.random.RandomState | None
# Features are shuffled in groups of about this many values, which bounds the memory.
_GROUP_VALUES = 4_000_000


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
    """The rise in the MSE of link(margin + offset), (features or columns, n_repeats); exactly 0 for an unused feature.

    The shuffles are scikit-learn's for that random_state, and the same for every feature.
    """
    y = _checked_labels(y, len(X))
    margins = (predictor.margin(X) if offset is None else predictor.margin(X) + offset)[None]
    features = np.arange(predictor.n_features)
    distinct, places = np.unique(
        features if columns is None else features[list(columns)], return_inverse=True
    )
    orders = _shuffles(len(X), n_repeats, random_state)
    return _rises([predictor], X, margins, lambda m: (predictor.respond(m[0]) - y) ** 2, distinct, orders)[
        places
    ]


def _checked_labels(y: Columns, rows: int) -> Floats:
    labels = np.asarray(y, np.float64)
    if labels.shape != (rows,) or rows == 0:
        raise InputError(
            f"y must hold one label for each of X's {rows} rows, at least one, but has the shape {labels.shape}."
        )
    if not np.isfinite(labels).all():
        raise InputError("y has gaps or infinities; leave those rows out.")
    return labels


def _shuffles(rows: int, n_repeats: int, random_state: Seed) -> Ints:
    """(n_repeats, rows): scikit-learn shuffles its index again each time, and applies it to the shuffled column."""
    if n_repeats < 1:
        raise SettingsError(f"n_repeats must be at least 1, not {n_repeats}.")
    given = isinstance(random_state, np.random.RandomState)
    source = (
        random_state
        if isinstance(random_state, np.random.RandomState)
        else np.random.RandomState(random_state)
    )
    seed = source.randint(2**31)
    source = np.random.RandomState() if given else source
    source.seed(seed)
    index, order, orders = np.arange(rows), np.arange(rows), np.empty((n_repeats, rows), np.int64)
    for repeat in range(n_repeats):
        source.shuffle(index)
        orders[repeat] = order = order[index]
    return orders


def _rises(
    outputs: Sequence[Predictor],
    X: Columns,
    margins: Floats,
    losses: Callable[[Floats], Floats],
    features: Ints,
    orders: Ints,
) -> Floats:
    """(features, repeats); `losses` turns margins (outputs, ..., rows) into each row's loss (..., rows)."""
    columns = as_columns(X, outputs[0].n_features)
    before, rises = losses(margins), np.empty((features.size, len(orders)))
    step = max(1, _GROUP_VALUES // (orders.size * len(outputs)))
    for start in range(0, features.size, step):
        group = features[start : start + step]
        shuffled = columns[group].take(orders, axis=1)
        moved = np.array([output.shifts(columns.T, group, shuffled) for output in outputs])
        moved += margins[:, None, None]
        rises[start : start + step] = (losses(moved) - before).mean(axis=-1)
    return rises
