"""Least squares, ridge and logistic regression on factors and sector dummies."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csc_array
from sklearn.linear_model import LinearRegression, LogisticRegression, ridge_regression

from factorglass.arrays import Floats, Floats32, Ints
from factorglass.models.model import Model, SectorEffects
from factorglass.models.sample import Sample
from factorglass.models.settings import ModelSpec
from factorglass.trees.predictor import Link, Predictor

# Directions this much weaker than the strongest are rounding error: the columns are collinear.
_COLLINEAR = 1e-6


def _units(squares: Floats) -> Floats:
    """Column sizes to divide by, so that a factor in billions doesn't round one in fractions away."""
    return np.where(squares > 0, np.sqrt(squares), 1)


@dataclass(frozen=True)
class _Design:
    sample: Sample
    X: Floats32
    """The factors less their `centre`, 0 at a gap."""
    centre: Floats
    levels: tuple[int, ...]
    sectors: tuple[str, ...]
    height: float
    """Taller dummies need smaller coefficients, so one penalty acts on them as `sector_alpha` would."""

    @classmethod
    def of(cls, sample: Sample, columns: Ints, spec: ModelSpec) -> "_Design":
        X = sample.X[:, columns]
        gaps = np.isnan(X)
        X[gaps] = 0
        centre = X.sum(axis=0, dtype=np.float64) / np.maximum(len(X) - gaps.sum(axis=0), 1)
        X -= centre.astype(np.float32)
        X[gaps] = 0
        height = float(np.sqrt(spec.alpha / spec.sector_alpha)) if spec.sector_alpha else 1.0
        return cls(sample, X, centre, spec.sectors, sample.sectors_at(spec.sectors), height)

    def condensed(self, y: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        """A few rows of [factors, dummies, y] with the centred cross-products of all; and the means.

        Stocks with the same sectors share their dummies. A row for each such group's mean, and a square
        root of the cross-products within groups, give the same regression in a fraction of the time.
        """
        weights, width = np.ones(len(y)) if weights is None else weights, self.X.shape[1]
        places = self.sample.sectors[:, [level - 1 for level in self.levels]] + 1
        paths = places @ (len(self.sample.sector_names) + 1) ** np.arange(len(self.levels))
        _, first, group = np.unique(paths, return_index=True, return_inverse=True)
        values, sizes = np.empty((len(y), width + 1)), np.bincount(group, weights)
        values[:, :width], values[:, width] = self.X, y
        means = csc_array((weights / sizes[group], group, np.arange(len(y) + 1))) @ values
        values -= means[group]
        values *= np.sqrt(weights)[:, None]
        products = values.T @ values
        units = _units(np.diag(products))
        spreads, directions = np.linalg.eigh(products / np.outer(units, units))
        own = [*range(width), -1]
        rows = np.zeros((len(first) + width + 1, width + len(self.sectors) + 1))
        between, within = rows[: len(first)], rows[len(first) :]
        groups = replace(self.sample, X=self.X[first, :0], sectors=self.sample.sectors[first])
        between[:, own], between[:, width:-1] = means, groups.with_dummies(groups.X, self.sectors)
        between[:, width:-1] *= self.height
        overall = sizes @ between / sizes.sum()
        between -= overall
        between *= np.sqrt(sizes)[:, None]
        within[:, own] = (directions * np.sqrt(np.maximum(spreads, 0))).T * units
        # A constant factor must get a coefficient of exactly 0.
        rows[:, :width] *= self.X.any(axis=0)
        return rows, overall


def _regress(design: _Design, y: Floats, weights: Floats | None, alpha: float) -> tuple[Floats, float]:
    rows, means = design.condensed(y, weights)
    X, target = rows[:, :-1], rows[:, -1]
    if alpha:
        coefficients = ridge_regression(X, target, alpha, solver="cholesky", check_input=False)
    else:
        units = _units(np.sum(X**2, axis=0))
        coefficients = (
            LinearRegression(fit_intercept=False, tol=_COLLINEAR).fit(X / units, target).coef_ / units
        )
    coefficients = coefficients * X.any(axis=0)
    return coefficients, float(means[-1] - means[:-1] @ coefficients)


def _classify(design: _Design, y: Floats, weights: Floats | None, alpha: float) -> tuple[Floats, float]:
    # scikit-learn 1.10 takes the penalty itself; the releases for Python 3.11 take its inverse.
    penalty = {"alpha": alpha} if "alpha" in LogisticRegression().get_params() else {"C": 1 / alpha}
    X = design.sample.with_dummies(design.X, design.sectors, design.height).astype(np.float64)
    fitted = LogisticRegression(**penalty, solver="newton-cholesky").fit(X, y, weights)
    return fitted.coef_[0], float(fitted.intercept_[0])


def train_linear(sample: Sample, y: Floats, weights: Floats | None, columns: Ints, spec: ModelSpec) -> Model:
    """Fit on those `columns` of the sample's features."""
    design = _Design.of(sample, columns, spec)
    if spec.classifies:
        coefficients, intercept = _classify(design, y, weights, max(spec.alpha, 1e-6))
    else:
        coefficients, intercept = _regress(design, y, weights, spec.alpha)
    slopes, values = np.split(coefficients, [len(columns)])
    effects = SectorEffects(design.sectors, values * design.height)
    effects = replace(effects, mean=float(effects.of(sample).mean()))
    link: Link = "logistic" if spec.classifies else "identity"
    predictor = Predictor(intercept + effects.mean, slopes, design.centre, None, link)
    return Model(predictor.widened(columns, len(sample.features)), (), effects)


def standard_errors(
    model: Model, sample: Sample, y: Floats, weights: Floats | None, spec: ModelSpec
) -> Floats:
    """Of a regression's factor coefficients, then of its intercept; NaN where there is none.

    The coefficients are B y for some matrix B, so their covariance is s² B B', where s² is the weighted
    squared error over the effective degrees of freedom. At alpha 0 these are the usual errors.
    """
    weights = np.ones(len(y)) if weights is None else weights
    read = np.flatnonzero(model.predictor.coefficients)
    X = _Design.of(sample, read, spec).condensed(y, weights)[0][:, :-1]
    if spec.alpha:
        inverse = np.linalg.inv(X @ X.T + spec.alpha * np.eye(len(X)))
        B, used = X[:, : len(read)].T @ inverse, len(X) - spec.alpha * np.trace(inverse)
    else:
        units = _units(np.sum(X**2, axis=0))
        inverse = np.linalg.pinv(X / units, _COLLINEAR) / units[:, None]
        B, used = inverse[: len(read)], np.vdot(inverse.T, X)
    freedom, misses = len(y) - 1 - used, y - model.margin(sample)
    variance = weights @ misses**2 / freedom if freedom >= 1 else np.nan
    spread = np.full(len(sample.features), np.nan)
    spread[read] = np.sum(B**2, axis=1)
    return np.sqrt(variance * np.append(spread, 1 / weights.sum()))
