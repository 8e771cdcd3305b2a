"""Least squares, ridge and logistic regression on factors and sector dummies."""

from dataclasses import replace

import numpy as np

from factorglass.arrays import Floats, Floats32, Ints
from factorglass.models.examples import Examples
from factorglass.models.model import Model, SectorEffects
from factorglass.models.nested_sectors import NestedSectors
from factorglass.models.settings import ModelSpec
from factorglass.trees.predictor import Predictor

# Directions this much weaker than the strongest are rounding error: the columns are collinear.
_COLLINEAR = 1e-6


def _centred(X: Floats32) -> Floats:
    """Takes each column's mean off `X` in place, sets its gaps to 0, and returns the means."""
    gaps = np.isnan(X)
    X[gaps] = 0
    centre = X.sum(axis=0, dtype=np.float64) / np.maximum(len(X) - gaps.sum(axis=0), 1)
    X -= centre.astype(np.float32)
    X[gaps] = 0
    return centre


class Regression:
    """Examples condensed into a square of rows that gives the same fit, on any of the `columns`."""

    def __init__(self, examples: Examples, columns: Ints, spec: ModelSpec) -> None:
        sample, y = examples.sample, examples.y
        weights = np.ones(len(y)) if examples.weights is None else examples.weights
        self._columns, self._width, self._sector_names = columns, len(sample.features), sample.sector_names
        self._count, self._weight, self._mean = len(y), weights.sum(), float(y.mean())
        X, values = sample.X[:, columns], np.empty((len(y), len(columns) + 1))
        self._centre = _centred(X)
        values[:, :-1], values[:, -1] = X, y - self._mean
        sectors = sample.sectors[:, [level - 1 for level in sorted(set(spec.sectors))]]
        self._sectors = NestedSectors(values, weights, sectors, spec.sector_penalty)
        values *= np.sqrt(weights)[:, None]
        self._products = values.T @ values
        # Dividing by these keeps a factor in billions from rounding one in fractions away.
        self._units = np.where(np.diag(self._products) > 0, np.sqrt(np.diag(self._products)), 1)
        left = (self._products - self._sectors.absorbed()) / np.outer(self._units, self._units)
        spreads, directions = np.linalg.eigh(left)
        self._rows = (directions * np.sqrt(np.where(spreads > _COLLINEAR**2, spreads, 0))).T
        # A factor that is constant, or that unshrunk sectors account for, gets a coefficient of exactly 0.
        self._varies = np.diag(left)[:-1] > _COLLINEAR**2

    def fit(self, columns: Ints, alpha: float) -> Model:
        # Slow to load, and a process that only plans fits or reads models never needs it.
        from sklearn.linear_model import LinearRegression, ridge_regression

        places = np.flatnonzero(np.isin(self._columns, columns) & self._varies)
        slopes = np.zeros(len(self._columns))
        X, target, units = self._rows[:, places], self._rows[:, -1] * self._units[-1], self._units[places]
        if alpha and len(places):
            slopes[places] = ridge_regression(X * units, target, alpha, solver="cholesky", check_input=False)
        elif len(places):
            slopes[places] = (
                LinearRegression(fit_intercept=False, tol=_COLLINEAR).fit(X, target).coef_ / units
            )
        sectors, values, intercept, mean = self._sectors.effects(np.append(-slopes, 1))
        names = tuple(map(self._sector_names.__getitem__, sectors.tolist()))
        predictor = Predictor(self._mean + mean, slopes, self._centre).widened(self._columns, self._width)
        return Model(predictor, (), SectorEffects(names, values, mean - intercept))

    def standard_errors(self, model: Model, alpha: float) -> Floats:
        """Of the factors' coefficients in a model from `fit`, then of its intercept; NaN where there is none.

        The coefficients are B y for some matrix B, so their covariance is s² B B', where s² is the weighted
        squared error over the effective degrees of freedom. At alpha 0 these are the usual errors.
        """
        slopes = model.predictor.coefficients[self._columns]
        places, mix = np.flatnonzero(slopes), np.append(-slopes, 1)
        X, units = self._rows[:, places], self._units[places]
        residuals = self._products - self._sectors.explained()
        inverse = np.linalg.pinv(X.T @ X + np.diag(alpha / units**2), _COLLINEAR**2, hermitian=True)
        hat = inverse @ (residuals[np.ix_(places, places)] / np.outer(units, units))
        freedom = self._count - self._sectors.parameters() - np.trace(hat)
        variance = max(mix @ residuals @ mix, 0) / freedom if freedom >= 1 else np.nan
        spread = np.full(self._width, np.nan)
        spread[self._columns[places]] = np.maximum(np.sum(hat * inverse, axis=1), 0) / units**2
        return np.sqrt(variance * np.append(spread, 1 / self._weight))


def _classify(examples: Examples, columns: Ints, spec: ModelSpec) -> Model:
    from sklearn.linear_model import LogisticRegression

    sample, alpha = examples.sample, max(spec.alpha, 1e-6)
    X, names = sample.X[:, columns], sample.sectors_at(spec.sectors)
    centre = _centred(X)
    # Taller dummies need smaller coefficients, so one penalty acts on them as `sector_alpha` would.
    height = float(np.sqrt(alpha / spec.sector_alpha)) if spec.sector_alpha else 1.0
    # scikit-learn 1.10 takes the penalty itself; the releases for Python 3.11 take its inverse.
    penalty = {"alpha": alpha} if "alpha" in LogisticRegression().get_params() else {"C": 1 / alpha}
    fitted = LogisticRegression(**penalty, solver="newton-cholesky").fit(
        sample.with_dummies(X, names, height).astype(np.float64), examples.y, examples.weights
    )
    slopes, values = np.split(fitted.coef_[0], [len(columns)])
    effects = SectorEffects(names, values * height)
    effects = replace(effects, mean=float(effects.of(sample).mean()))
    predictor = Predictor(float(fitted.intercept_[0]) + effects.mean, slopes, centre, None, "logistic")
    return Model(predictor.widened(columns, len(sample.features)), (), effects)


def train_linear(examples: Examples, columns: Ints, spec: ModelSpec) -> Model:
    """Fit on those `columns` of the examples' features."""
    if spec.classifies:
        return _classify(examples, columns, spec)
    return Regression(examples, columns, spec).fit(columns, spec.alpha)
