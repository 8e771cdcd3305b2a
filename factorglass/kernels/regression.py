"""Rolling regressions of every stock on series that all stocks share, such as the market's return.

Each window is summed afresh, oldest day first and one stock at a time, so a result depends on neither the
other rows asked for nor the other stocks present.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numba import njit

from factorglass.arrays import Flags, Floats, Ints
from factorglass.kernels.layout import asked_rows, kernel_input

# Stocks summed together: few enough that a year of their days stays in the processor's cache.
_TILE = 128
# A variance this far below the mean square is rounding error.
_ROUNDING = 1e-12


@njit(nogil=True, cache=True)
def _sum_powers(values: Floats, power: int, rows: Ints, weights: Floats, sums: Floats) -> None:
    """Sets sums[i] to the sum of weights[i] * values ** power over the window that ends on rows[i].

    NaN adds nothing. `rows` ascend, and the width of `weights` is a multiple of four.
    """
    window, stocks = weights.shape[1], values.shape[1]
    first = rows[0] - window + 1
    tile = np.zeros((rows[-1] + 1 - first, _TILE))
    total = np.zeros(_TILE)
    for left in range(0, stocks, _TILE):
        width = min(_TILE, stocks - left)
        for day in range(max(first, 0), rows[-1] + 1):
            for stock in range(width):
                value = values[day, left + stock]
                raised = (value if power > 0 else 1.0) * (value if power > 1 else 1.0)
                tile[day - first, stock] = 0.0 if np.isnan(value) else raised * (value if power > 2 else 1.0)
        for i in range(len(rows)):
            for stock in range(_TILE):
                total[stock] = 0.0
            for k in range(0, window, 4):
                day = rows[i] - rows[0] + k
                a, b, c, d = weights[i, k], weights[i, k + 1], weights[i, k + 2], weights[i, k + 3]
                for stock in range(_TILE):
                    total[stock] += (a * tile[day, stock] + b * tile[day + 1, stock]) + (
                        c * tile[day + 2, stock] + d * tile[day + 3, stock]
                    )
            for stock in range(width):
                sums[i, left + stock] = total[stock]


def windows_of(series: Floats, rows: Ints, window: int) -> Floats:
    """The `window` values of a series that end on each row, oldest first; NaN before the series starts."""
    return np.append(np.full(window - 1, np.nan), series)[rows[:, None] + np.arange(window)]


@dataclass(frozen=True)
class Fit:
    """Least squares with an intercept. Arrays are (rows, stocks), NaN where regressors are collinear."""

    intercept: Floats
    slopes: tuple[Floats, ...]
    residual_variance: Floats
    """The mean squared residual."""


class RollingMoments:
    """Means of products of `y` (days, stocks) and named `series` (days,), over the windows ending on `rows`.

    A term is a string of one-letter names, `y` among them at most three times: "ym" is y times series m.
    A day counts for a stock if `y` and every series are present and `include` (rows, window) allows it.
    Results have shape (rows, stocks) and are NaN with fewer than `min_valid` such days. The moments are
    taken about zero, which suits returns; centre any other data first.
    """

    def __init__(
        self,
        y: Floats,
        series: Mapping[str, Floats],
        rows: Ints,
        window: int,
        min_valid: int,
        include: Flags | None = None,
    ) -> None:
        self._y, self._rows = kernel_input(y), asked_rows(rows, len(y))
        if (np.diff(self._rows, prepend=0) < 0).any():
            raise ValueError("Rows must ascend from 0.")
        self._windows = {name: windows_of(values, rows, window) for name, values in series.items()}
        self._include = np.ones((len(rows), window), dtype=bool) if include is None else include
        for values in self._windows.values():
            self._include = self._include & ~np.isnan(values)
        count = self._sum("")
        self.count: Floats = np.where(count >= min_valid, count, np.nan)
        self._means: dict[str, Floats] = {}

    def _sum(self, term: str) -> Floats:
        weights: Floats = np.ones(self._include.shape)
        for name in term.replace("y", ""):
            weights *= self._windows[name]
        weights = np.pad(np.where(self._include, weights, 0.0), ((0, 0), (-weights.shape[1] % 4, 0)))
        sums = np.empty((len(self._rows), self._y.shape[1]))
        if sums.size:
            _sum_powers(self._y, term.count("y"), self._rows, kernel_input(weights), sums)
        return sums

    def mean(self, term: str) -> Floats:
        term = "".join(sorted(term))
        if term not in self._means:
            self._means[term] = self._sum(term) / self.count
        return self._means[term]

    def _covariance(self, a: str, b: str) -> Floats:
        return self.mean(a + b) - self.mean(a) * self.mean(b)

    def _third_moment(self, a: str, b: str, c: str) -> Floats:
        """The mean product of three terms' deviations from their means."""
        pairs = self.mean(a) * self._covariance(b, c) + self.mean(b) * self._covariance(a, c)
        return self.mean(a + b + c) - pairs - self.mean(c) * self.mean(a + b)

    def _beyond_rounding(self, variance: Floats, term: str, otherwise: float) -> Floats:
        return np.where(variance <= _ROUNDING * self.mean(term + term), otherwise, variance)

    def fit(self, *regressors: str) -> Fit:
        """`y` on the regressors, by Gaussian elimination of their covariance matrix."""
        terms, last = (*regressors, "y"), len(regressors)
        upper = {
            (i, j): self._covariance(a, b) for j, b in enumerate(terms) for i, a in enumerate(terms[: j + 1])
        }
        for pivot in range(last):
            upper[pivot, pivot] = self._beyond_rounding(upper[pivot, pivot], terms[pivot], np.nan)
            for i, j in upper:
                if i > pivot:
                    upper[i, j] -= upper[pivot, i] * upper[pivot, j] / upper[pivot, pivot]
        slopes: dict[int, Floats] = {}
        for i in reversed(range(last)):
            slopes[i] = (upper[i, last] - sum(upper[i, j] * slopes[j] for j in slopes)) / upper[i, i]
        intercept = self.mean("y") - sum(slopes[i] * self.mean(terms[i]) for i in slopes)
        variance = self._beyond_rounding(upper[last, last], "y", 0.0)
        return Fit(intercept, tuple(slopes[i] for i in range(last)), variance)

    def residual_std(self, *regressors: str) -> Floats:
        """The standard deviation of the fit's residuals, dividing by n - 1."""
        return np.sqrt(self.fit(*regressors).residual_variance * self.count / (self.count - 1))

    def skew(self, regressor: str | None = None) -> Floats:
        """`m3 / m2 ** 1.5` of `y`, or of its residuals on one regressor. NaN if they are constant."""
        fit = self.fit(regressor) if regressor else self.fit()
        third = self._third_moment("y", "y", "y")
        if regressor:
            x, slope = regressor, fit.slopes[0]
            inner = 3 * self._third_moment("y", x, x) - slope * self._third_moment(x, x, x)
            third = third - slope * (3 * self._third_moment("y", "y", x) - slope * inner)
        variance = np.where(fit.residual_variance > 0, fit.residual_variance, np.nan)
        return third / (variance * np.sqrt(variance))
