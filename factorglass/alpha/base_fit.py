"""Least squares on the base factors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from factorglass.arrays import Floats, Floats32, Ints
from factorglass.trees.predictor import Predictor


@dataclass(frozen=True, eq=False)
class BaseFit:
    """Slopes of some columns on the base factors. A gap in a base factor counts as its mean."""

    base: Ints
    """The base factors' positions among the features."""
    centre: Floats
    slopes: Floats
    """(base factors, fitted columns)."""

    @classmethod
    def of(cls, values: Floats | Floats32, X: Floats32, base: Ints) -> BaseFit:
        """Each column of `values` (rows, k) is fitted, with an intercept, where it has a value."""
        controls = X[:, base].astype(np.float64)
        centre = np.nansum(controls, axis=0) / np.maximum((~np.isnan(controls)).sum(axis=0), 1)
        controls = np.nan_to_num(controls - centre)
        slopes = np.zeros((len(base), values.shape[1]))
        for column, series in enumerate(values.T):
            if (present := ~np.isnan(series)).any():
                design = controls[present] - controls[present].mean(axis=0)
                slopes[:, column] = np.linalg.lstsq(design.T @ design, design.T @ series[present], 1e-10)[0]
        return cls(base, centre, slopes)

    @classmethod
    def of_inputs(cls, X: Floats32, base: Ints) -> BaseFit:
        """The fit of every feature but the base factors, which stay as they are."""
        fit = cls.of(X, X, base)
        fit.slopes[:, base] = 0
        return fit

    def fitted(self, X: Floats32) -> Floats:
        """(rows, fitted columns), without the intercept."""
        total = np.zeros((len(X), self.slopes.shape[1]), order="F")
        # Not a matrix product, whose last bits change with the number of rows and would move tree splits.
        for column, centre, slopes in zip(self.base, self.centre, self.slopes, strict=True):
            total += np.nan_to_num(X[:, column, None] - centre) * slopes
        return total

    def residual_inputs(self, X: Floats32) -> Floats32:
        return np.asfortranarray(X - self.fitted(X), np.float32)

    def as_predictor(self, width: int) -> Predictor:
        """The first column's fit, as a linear model of `width` features."""
        return Predictor(0.0, self.slopes[:, 0], self.centre).widened(self.base, width)
