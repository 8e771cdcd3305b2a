"""Least squares, ridge and logistic regression on factors and sector dummies."""

import numpy as np
import scipy.linalg
from sklearn import config_context
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge

from factorglass.arrays import Floats, Floats32, Ints
from factorglass.models.model import Model, SectorEffects
from factorglass.models.sample import Sample
from factorglass.models.settings import ModelSpec
from factorglass.trees.predictor import Predictor


def _design(
    sample: Sample, columns: Ints, spec: ModelSpec
) -> tuple[Floats32, Floats, tuple[str, ...], float]:
    """Centred factors with gaps at their mean, then dummies; the centres, the sectors, a dummy's height."""
    X = sample.X[:, columns]
    centre = np.nansum(X, axis=0, dtype=np.float64) / np.maximum((~np.isnan(X)).sum(axis=0), 1)
    X -= centre.astype(np.float32)
    X[np.isnan(X)] = 0
    # Taller dummies need smaller coefficients, so one penalty acts on them as `sector_alpha` would.
    height = float(np.sqrt(spec.alpha / spec.sector_alpha)) if spec.sector_alpha else 1.0
    names = sample.sectors_at(spec.sectors)
    return sample.with_dummies(X, names, height), centre, names, height


def _logistic_penalty(alpha: float) -> dict[str, float]:
    """scikit-learn 1.10 takes the penalty itself; the releases for Python 3.11 take its inverse."""
    return {"alpha": alpha} if "alpha" in LogisticRegression().get_params() else {"C": 1 / alpha}


def _precise_enough(design: Floats32, alpha: float) -> Floats32 | Floats:
    """Single precision takes half the time, and will do where the penalty conditions the system well."""
    cells = design.ravel(order="K")
    return design if alpha > 1e-4 * float(cells @ cells) else design.astype(np.float64)


def train_linear(sample: Sample, y: Floats, weights: Floats | None, columns: Ints, spec: ModelSpec) -> Model:
    """Fit on those `columns` of the sample's features."""
    design, centre, names, height = _design(sample, columns, spec)
    if spec.classifies:
        estimator = LogisticRegression(**_logistic_penalty(max(spec.alpha, 1e-6)), solver="newton-cholesky")
        estimator.fit(design.astype(np.float64), y, weights)
    elif spec.alpha:
        estimator = Ridge(spec.alpha, solver="cholesky", copy_X=False)
        with config_context(assume_finite=True, skip_parameter_validation=True):
            estimator.fit(_precise_enough(design, spec.alpha), y, weights)
    else:
        estimator = LinearRegression(copy_X=False).fit(design.astype(np.float64), y, weights)
    slopes, values = np.split(np.ravel(estimator.coef_).astype(np.float64), [len(columns)])
    mean_effect = float(SectorEffects(names, values * height).of(sample).mean())
    intercept = float(np.ravel(estimator.intercept_)[0]) + mean_effect
    predictor = Predictor(intercept, slopes, centre, None, "logistic" if spec.classifies else "identity")
    effects = SectorEffects(names, values * height, mean_effect)
    return Model(predictor.widened(columns, len(sample.features)), (), effects)


def standard_errors(model: Model, sample: Sample, y: Floats, spec: ModelSpec) -> Floats:
    """Of a regression's factor coefficients, then of its intercept; NaN where there is none.

    With G = X'X and A = G + alpha I, the covariance is s² A⁻¹ G A⁻¹, and s² is the squared error over the
    effective degrees of freedom. At alpha 0 these are the usual least-squares errors.
    """
    read = np.flatnonzero(model.predictor.coefficients)
    design = _precise_enough(_design(sample, read, spec)[0], spec.alpha)
    design -= design.mean(axis=0)
    gram = design.T @ design
    penalised = gram + spec.alpha * np.eye(len(gram), dtype=gram.dtype)
    inverse = scipy.linalg.inv(penalised, assume_a="pos") if spec.alpha else np.linalg.pinv(gram, 1e-12, True)
    freedom = len(y) - 1 - np.vdot(inverse, gram)
    variance = np.sum((y - model.margin(sample)) ** 2) / freedom if freedom >= 1 else np.nan
    spread = np.full(len(sample.features), np.nan)
    spread[read] = np.sum(inverse[: len(read)] @ gram * inverse[: len(read)], axis=1)
    return np.sqrt(variance * np.append(spread, 1 / len(y)))
