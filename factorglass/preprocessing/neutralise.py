"""What is left of a factor or a return after sectors and controls."""

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.preprocessing.steps import group_means

# A residual this small beside the values is rounding error, which scaling must not blow up into a signal.
_EXPLAINED_AWAY = 1e-10


def residuals(values: Floats, sectors: Ints | None, controls: Floats | None) -> Floats:
    """Least-squares residuals of each column of `values` (rows, k) on sectors and `controls` (rows, c).

    There is always an intercept, and stocks without a sector (-1) form a group of their own. Each column is
    fitted on the rows where it and every control are present; the other rows are NaN.
    """
    groups = np.zeros(len(values), np.int64) if sectors is None else sectors + 1
    controls = np.empty((len(values), 0)) if controls is None else controls
    usable = ~np.isnan(values) & ~np.isnan(controls).any(axis=1, keepdims=True)
    alike: dict[bytes, list[int]] = {}
    for column in range(values.shape[1]):
        alike.setdefault(usable[:, column].tobytes(), []).append(column)
    result = np.full(values.shape, np.nan, order="F")
    for columns in alike.values():
        rows = np.flatnonzero(usable[:, columns[0]])
        if len(rows):
            cells = np.ix_(rows, np.array(columns))
            result[cells] = _complete_residuals(values[cells], groups[rows], controls[rows])
    return result


def _complete_residuals(values: Floats, groups: Ints, controls: Floats) -> Floats:
    # Taking out group means first equals a regression on the dummies (Frisch-Waugh), without building them.
    left = values - group_means(values, groups)
    if controls.shape[1]:
        within = controls - group_means(controls, groups)
        left -= within @ np.linalg.lstsq(within, left)[0]
    return left * (np.abs(left).max(axis=0) > _EXPLAINED_AWAY * np.abs(values).max(axis=0))
