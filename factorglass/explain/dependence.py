"""Partial dependence and individual conditional expectation (ICE) curves."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from factorglass.arrays import Floats
from factorglass.errors import InputError, SettingsError
from factorglass.explain.subject import Feature, Subject, subject_of
from factorglass.explain.threads import over_rows
from factorglass.trees.fitted import FittedModel, without_single_output
from factorglass.trees.nodes import Columns


class Band(NamedTuple):
    """The mean of ICE curves, which is the partial dependence, between two of their quantiles."""

    mean: Floats
    lower: Floats
    upper: Floats


def partial_dependence(
    model: Any, X: Any, feature: Feature, grid: Any = None, *, n_jobs: int | None = None
) -> Floats:
    """ICE curves, (rows, grid): each row's prediction with the feature set to each value of the grid.

    A classifier gives its probability, and with more than two classes (rows, grid, classes). NaN in the grid
    asks for the prediction at a gap. The grid defaults to `default_grid`'s.
    """
    subject = subject_of(model, X)
    column = subject.position(feature)
    values = _grid_values(subject, column, grid)
    curves = np.empty((len(subject.X), values.size, len(subject.model.outputs)), order="F")

    def fill(rows: slice) -> None:
        curves[rows] = _curves(subject.model, subject.X[rows], column, values).T

    over_rows(fill, len(curves), n_jobs)
    return without_single_output(curves)


def partial_dependence_2d(
    model: Any,
    X: Any,
    features: tuple[Feature, Feature],
    grids: tuple[Any, Any] = (None, None),
    *,
    n_jobs: int | None = None,
) -> Floats:
    """The mean prediction with two features set, (first grid, second grid), and classes if more than two."""
    subject = subject_of(model, X)
    first, second = (subject.position(feature) for feature in features)
    if first == second:
        raise SettingsError(
            f"Two-dimensional dependence needs two features, not {subject.names[first]} twice."
        )
    outer, inner = _grid_values(subject, first, grids[0]), _grid_values(subject, second, grids[1])

    def summed(rows: slice) -> Floats:
        part, sums = subject.X[rows].copy(order="F"), []
        for value in outer:
            part[:, first] = value
            sums.append(_curves(subject.model, part, second, inner).sum(axis=-1).T)
        return np.array(sums)

    return without_single_output(
        np.sum(over_rows(summed, len(subject.X), n_jobs, fixed=True), axis=0) / len(subject.X)
    )


def default_grid(model: Any, X: Any, feature: Feature, points: int = 20) -> NDArray[Any]:
    """Even steps from the feature's 5% to its 95% quantile, or its own values if at most `points`.

    Gaps and infinities are left out. A feature that is constant between those quantiles gets its whole range.
    """
    subject = subject_of(model, X)
    return _default_grid(subject, subject.position(feature), points)


def dependence_band(curves: Floats, coverage: float = 0.8, *, centred: bool = False) -> Band:
    """The mean of ICE curves, and the band that holds the middle `coverage` of them at each grid point.

    With `centred`, each curve starts at 0, so that the band shows how rows differ in their response alone.
    """
    if not 0 <= coverage <= 1:
        raise SettingsError(f"coverage is a share between 0 and 1, not {coverage}.")
    curves = curves - curves[:, :1] if centred else curves
    lower, upper = np.quantile(curves, [(1 - coverage) / 2, (1 + coverage) / 2], axis=0)
    return Band(curves.mean(axis=0), lower, upper)


def _default_grid(subject: Subject, column: int, points: int = 20) -> NDArray[Any]:
    if points < 2:
        raise SettingsError(f"A grid needs at least 2 points, not {points}.")
    values = subject.X[np.isfinite(subject.X[:, column]), column].astype(np.float64)
    if not values.size:
        raise InputError(f"{subject.names[column]} has no finite value to build a grid from.")
    distinct = np.unique(values)
    if column in subject.levels:
        return np.array(subject.levels[column])[distinct.astype(np.int64)]
    if distinct.size <= points:
        return distinct
    low, high = np.quantile(values, [0.05, 0.95])
    return np.linspace(low, high, points) if low < high else np.linspace(distinct[0], distinct[-1], points)


def _grid_values(subject: Subject, column: int, grid: Any) -> Columns:
    values = subject.encoded(column, _default_grid(subject, column) if grid is None else grid)
    if values.ndim != 1 or not values.size:
        raise InputError(f"A grid is a list of one or more values, not an array of the shape {values.shape}.")
    return values


def _curves(model: FittedModel, X: Columns, column: int, grid: Columns) -> Floats:
    """(outputs, grid, rows)."""
    return model.response(np.array([output.curves(X, column, grid) for output in model.outputs]))
