"""One rebalance as a convex problem."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from factorglass.arrays import Floats, Ints


@dataclass(frozen=True)
class Problem:
    """Maximise `scores @ w` over weights w of shape (stocks,), subject to:

    - each sector's total weight equals `sector_targets`, and `styles @ w` equals `style_targets`;
    - `low <= w <= high`, which is never relaxed;
    - `|w - benchmark| <= max_deviation` for every stock;
    - `sum((w - centre)**2) <= max_squared_weight`;
    - `sum(max(held - w, 0)) <= max_turnover`.

    A cap of None is absent. Every array is finite.
    """

    scores: Floats
    sectors: Ints
    """Each stock's position in `sector_targets`."""
    sector_targets: Floats
    styles: Floats
    """Shape (styles, stocks)."""
    style_targets: Floats
    low: Floats
    high: Floats
    benchmark: Floats
    centre: Floats
    held: Floats
    max_deviation: float | None = None
    max_squared_weight: float | None = None
    max_turnover: float | None = None

    @cached_property
    def objective(self) -> Floats:
        """The scores with mean 0 and deviation 1, which have the same optimum; all 0 if they are equal."""
        if not np.ptp(self.scores):
            return np.zeros_like(self.scores)
        return (self.scores - self.scores.mean()) / self.scores.std()

    @cached_property
    def exposures(self) -> Floats:
        """The equality constraints' matrix: a row per sector, then a row per style."""
        return np.vstack([self.sectors == np.arange(len(self.sector_targets))[:, None], self.styles])

    @cached_property
    def targets(self) -> Floats:
        return np.concatenate([self.sector_targets, self.style_targets])

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """`low` and `high`, narrowed by the deviation cap."""
        if self.max_deviation is None:
            return self.low, self.high
        return (
            np.maximum(self.low, self.benchmark - self.max_deviation),
            np.minimum(self.high, self.benchmark + self.max_deviation),
        )

    def deviation(self, weights: Floats) -> float:
        return float(np.abs(weights - self.benchmark).max())

    def squared_weight(self, weights: Floats) -> float:
        return float(np.square(weights - self.centre).sum())

    def turnover(self, weights: Floats) -> float:
        return float(np.maximum(self.held - weights, 0).sum())
