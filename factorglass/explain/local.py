"""LIME: a sparse linear model of the predictions around one row."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.errors import SettingsError
from factorglass.explain.subject import moments, subject_of
from factorglass.trees.nodes import Columns


@dataclass(frozen=True, eq=False)
class LocalFit:
    """prediction ≈ intercept + weights @ (the step from the row, in each factor's standard deviations)."""

    names: list[str]
    weights: Floats
    intercept: float  # the local model's prediction for the row itself
    prediction: float  # the model's own
    r2: float  # the weighted share of the model's local variance that the fit explains
    sampled: Floats  # the model's prediction for each sample
    fitted: Floats  # and the local model's

    def ranking(self) -> list[tuple[str, float]]:
        """The factors that the Lasso kept, with their weights, largest in size first."""
        order = np.argsort(-np.abs(self.weights), kind="stable")
        return [(self.names[at], float(self.weights[at])) for at in order if self.weights[at]]


class _Cloud(NamedTuple):
    steps: Floats  # (features, samples), standard normal
    typed_steps: Columns  # the same numbers in float32
    weights: Floats  # by distance; they sum to 1
    mean: Floats
    covariance: Floats


class Lime:
    """Explains rows of X, each by a Lasso fitted to predictions or probabilities on samples around it.

    The model is read once, here. Samples are Gaussian, spread by each factor's standard deviation in X, and
    weigh exp(-distance² / (2 * kernel_width²)); the width defaults to 0.75 * sqrt(features). The penalty is a
    share of the predictions' standard deviation. A gap, a category and a constant stay as they are, and get
    no weight. Every row gets the same draws, so a result doesn't depend on what was explained before.
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        *,
        n_samples: int = 5000,
        penalty: float = 1e-3,
        kernel_width: float | None = None,
        random_state: int = 0,
        output: int | None = None,
    ) -> None:
        self._subject = subject = subject_of(model, X, least_rows=2)
        width, self._output, self._penalty = subject.X.shape[1], subject.model.chosen(output), penalty
        kernel_width = 0.75 * width**0.5 if kernel_width is None else kernel_width
        if n_samples < 2 * (width + 1) or penalty <= 0 or kernel_width <= 0:
            raise SettingsError(
                f"LIME needs {2 * (width + 1)} or more samples, and a positive penalty and width."
            )
        self._scale = moments(subject.X)[1]
        self._scale[list(subject.levels)] = 0
        self._cloud = _cloud(width, n_samples, kernel_width, random_state)
        self._steps = self._cloud.typed_steps * self._scale.astype(subject.X.dtype)[:, None]

    def explain(self, row: int) -> LocalFit:
        subject, cloud = self._subject, self._cloud
        if not -len(subject.X) <= row < len(subject.X):
            raise SettingsError(f"There is no row {row} among X's {len(subject.X)}.")
        point = subject.X[row]
        samples = self._steps + point[:, None]
        predictions = subject.model.response(subject.model.margins(samples.T))[self._output]
        varied = np.flatnonzero(np.isfinite(point) & (self._scale > 0))
        weights, intercept = _lasso(cloud, predictions, varied, self._penalty)
        fitted = intercept + weights @ cloud.steps
        total = cloud.weights @ (predictions - cloud.weights @ predictions) ** 2
        r2 = 1 - cloud.weights @ (predictions - fitted) ** 2 / total if np.ptp(predictions) else 1.0
        own = float(predictions[0])  # the first sample is the row itself
        return LocalFit(subject.names, weights, intercept, own, float(r2), predictions, fitted)


def lime(model: Any, X: Any, row: int, **options: Any) -> LocalFit:
    """Explain X[row]. It takes the options of `Lime`, which is quicker for several rows."""
    return Lime(model, X, **options).explain(row)


@lru_cache(maxsize=2)
def _cloud(width: int, n_samples: int, kernel_width: float, seed: int) -> _Cloud:
    draws = np.random.default_rng(seed).standard_normal((width, n_samples), np.float32)
    draws[:, 0] = 0
    steps = draws.astype(np.float64)
    weights = np.exp(-np.einsum("ij,ij->j", steps, steps) / (2 * kernel_width**2))
    weights /= weights.sum()
    if 1 / (weights @ weights) < 2:
        raise SettingsError(f"A kernel_width of {kernel_width:g} gives weight to the row alone; widen it.")
    mean, scaled = steps @ weights, steps * np.sqrt(weights)
    return _Cloud(steps, draws, weights, mean, scaled @ scaled.T - np.outer(mean, mean))


def _lasso(cloud: _Cloud, predictions: Floats, varied: Ints, penalty: float) -> tuple[Floats, float]:
    """The weights and the intercept. A Cholesky factor with the samples' covariance stands in for them."""
    from sklearn.linear_model import lasso_path

    mean, weights = cloud.weights @ predictions, np.zeros(len(cloud.steps))
    if varied.size and np.ptp(predictions):
        deviation = np.sqrt(cloud.weights @ (predictions - mean) ** 2)
        covariances = cloud.steps @ (cloud.weights * (predictions - mean) / deviation)
        lower = np.linalg.cholesky(cloud.covariance[np.ix_(varied, varied)])
        target = np.linalg.solve(lower, covariances[varied])
        alphas = np.array([penalty / varied.size])
        path = lasso_path(lower.T, target, alphas=alphas, precompute=False, check_input=False, tol=1e-8)
        weights[varied] = path[1][:, 0] * deviation
    return weights, float(mean - weights @ cloud.mean)
