"""Shrunk effects of nested sectors, in closed form.

A sector's dummy overlaps only its ancestors' and its descendants'. So a ridge on all the dummies and an
intercept comes down to weighted means, passed up to the market and back down, with no system to solve.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array

from factorglass.arrays import Floats, Ints

# Without a penalty a sector's effect can't be told from its parent's. This one picks the smallest effects.
_LEAST_PENALTY = 1e-30


@dataclass(frozen=True)
class _Level:
    group: Ints
    """For each member, which is a row or a group of the finer level."""
    sector: Ints
    """Each group's sector; -1 for the market, and for members that have none at this level."""
    weight: Floats
    means: Floats
    taken: Floats
    """The share of a group's distance from its parent that becomes its effect."""
    left: Floats
    """1 - taken, kept apart since it may be too small to survive that subtraction."""

    @classmethod
    def of(cls, group: Ints, sector: Ints, values: Floats, weights: Floats, penalty: Floats) -> "_Level":
        weight = np.bincount(group, weights).astype(np.float64, copy=False)
        means = csc_array((weights / weight[group], group, np.arange(len(group) + 1))) @ values
        with np.errstate(divide="ignore"):
            return cls(group, sector, weight, means, 1 / (1 + penalty / weight), 1 / (1 + weight / penalty))


class NestedSectors:
    """The fit of each column of `values` on an intercept and the dummies of `sectors` (rows, levels)."""

    def __init__(self, values: Floats, weights: Floats, sectors: Ints, penalty: float) -> None:
        self._levels: list[_Level] = []
        for depth in range(sectors.shape[1], 0, -1):
            # Positions are distinct across levels, so the finest known sector stands for its whole path.
            known = np.maximum.reduce(list(sectors.T[:depth]))
            _, first, group = np.unique(known, return_index=True, return_inverse=True)
            sectors = sectors[first]
            own = sectors[:, depth - 1]
            penalties = np.where(own < 0, np.inf, max(penalty, _LEAST_PENALTY))
            level = _Level.of(group, own, values, weights, penalties)
            self._levels.append(level)
            values, weights = level.means, level.weight * level.left
        everyone = np.zeros(len(weights), np.int64)
        self._levels.append(_Level.of(everyone, np.array([-1]), values, weights, np.zeros(1)))
        self._members = np.bincount(self._levels[0].group)

    def absorbed(self) -> Floats:
        """What the fit takes off the columns' weighted cross-products, its penalty allowed for."""
        return np.sum([(one.means.T * (one.weight * one.taken)) @ one.means for one in self._levels], axis=0)

    def explained(self) -> Floats:
        """The columns' weighted cross-products less their residuals'."""
        finest = self._levels[0]
        _, fitted = self._descend([level.means for level in self._levels])
        misses = finest.means - fitted
        return (finest.means.T * finest.weight) @ finest.means - (misses.T * finest.weight) @ misses

    def effects(self, mix: Floats) -> tuple[Ints, Floats, float, float]:
        """For `values @ mix`: the sectors in order, their effects, the intercept and the rows' mean fit."""
        effects, fitted = self._descend([level.means @ mix[:, None] for level in self._levels])
        sectors = np.concatenate([level.sector for level in self._levels])
        values, order = np.concatenate(effects)[:, 0], np.argsort(sectors)[np.count_nonzero(sectors < 0) :]
        mean = self._members @ fitted[:, 0] / self._members.sum()
        return sectors[order], values[order], float(values[-1]), float(mean)

    def parameters(self) -> float:
        """The effective number, the intercept included: the trace of the fit's hat matrix."""
        leverage = np.zeros(1)
        for level in reversed(self._levels):
            own = level.taken / level.weight + level.left**2 * leverage
            leverage = own[level.group]
        return float(self._levels[0].weight @ own)

    def _descend(self, means: Sequence[Floats]) -> tuple[list[Floats], Floats]:
        """Each level's effects, the finest first, and the fitted values of the finest groups."""
        fitted = means[-1]
        effects = [fitted]
        for depth in range(len(self._levels) - 2, -1, -1):
            above = fitted[self._levels[depth + 1].group]
            effects.insert(0, self._levels[depth].taken[:, None] * (means[depth] - above))
            fitted = above + effects[0]
        return effects, fitted
