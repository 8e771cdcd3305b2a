"""What is planted in simulated returns."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from factorglass.arrays import Floats


@dataclass(frozen=True)
class Effect:
    """A planted effect. `size` is the return that one standard deviation of it adds in a period."""

    shape: Literal["linear", "u", "sector"]
    size: float

    def returns(self, values: Floats) -> Floats:
        """What a cross-section of a factor adds to the next return; 0 where the factor is NaN.

        With z the rank scaled to mean 0 and variance 1: `size * z`, or `size * (z² - 1) / √0.8` for a U.
        """
        known = np.flatnonzero(~np.isnan(values))
        z = ((np.arange(len(known)) + 0.5) / max(len(known), 1) - 0.5) * np.sqrt(12)
        added = np.zeros(len(values))
        in_order = known[np.argsort(values[known], kind="stable")]
        added[in_order] = self.size * (z if self.shape == "linear" else (z**2 - 1) / np.sqrt(0.8))
        return added


LINEAR_FORMULA = "ts_corr(close,turn,20)"
U_FORMULA = "ts_sum(turn,10)"

MARKET_EFFECTS = {
    "wp.lagretn": Effect("linear", -0.0025),
    "wp.size": Effect("linear", -0.0012),
    "wp.EP": Effect("linear", 0.0015),
    "wp.cash": Effect("u", 0.0025),
    "level1": Effect("sector", 0.006),
    "level2": Effect("sector", 0.004),
    "level3": Effect("sector", 0.003),
}
FORMULA_EFFECTS = {LINEAR_FORMULA: Effect("linear", -0.004), U_FORMULA: Effect("u", 0.003)}


def scaled(effects: dict[str, Effect], signal: float) -> dict[str, Effect]:
    """The effects at `signal` times their size; none at all for a signal of 0."""
    return {name: replace(effect, size=effect.size * signal) for name, effect in effects.items() if signal}
