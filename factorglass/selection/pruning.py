"""Which factors don't earn their place: on one date, or over a period."""

from dataclasses import dataclass

import numpy as np

from factorglass.arrays import Flags, Floats, Ints
from factorglass.kernels.cross_section import average_ranks


def harmful(rises: Floats, shuffles: int) -> Flags:
    """The factors whose first `shuffles` shuffles all lowered the error. `rises` is (factors, repeats)."""
    return np.asarray((rises[:, :shuffles] < 0).all(axis=1) & (shuffles > 0))


def _lowest(values: Floats | Ints, count: int) -> Flags:
    """The `count` lowest values; of equals, the earlier."""
    return np.argsort(np.argsort(values, kind="stable")) < count


@dataclass(frozen=True)
class PeriodRecord:
    """One model's importances over a period, each (dates, factors)."""

    permutation: Floats
    shap: Floats
    splits: Floats

    def useless(self, count: int) -> Flags:
        """The factors among both the `count` with most negative days and the `count` with lowest sums."""
        negative_days = (self.permutation < 0).sum(axis=0)
        return (
            _lowest(-negative_days, count)
            & _lowest(self.permutation.sum(axis=0), count)
            & (negative_days > 0)
        )

    def worst(self, count: int) -> Flags:
        """The `count` lowest by their mean rank in that sum, that count, mean absolute SHAP and splits."""
        merits = (
            self.permutation.sum(axis=0),
            -(self.permutation < 0).sum(axis=0),
            self.shap.mean(axis=0),
            self.splits.sum(axis=0),
        )
        return _lowest(average_ranks(np.array(merits, np.float64)).mean(axis=0), count)
