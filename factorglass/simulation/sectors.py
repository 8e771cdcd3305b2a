"""Three nested levels of simulated sectors, and their returns."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.random import Generator

from factorglass.arrays import Floats, Ints
from factorglass.market.industry import LEVELS
from factorglass.simulation.effects import Effect
from factorglass.simulation.listings import Listings
from factorglass.simulation.marking import MARK
from factorglass.simulation.randomness import pick, wander

# Each sector splits in two at the next level, so these many level-3 sectors make up one of each level.
LEAVES = dict(zip(LEVELS, (4, 2, 1), strict=True))
TREND_SHARE = 0.05
"""The part of a sector's variance that persists, and so can be forecast."""


@dataclass(frozen=True)
class Sectors:
    """Each stock's level-3 sector (-1 for none) before and from the row on which it changes."""

    count: int
    before: Ints
    after: Ints
    change_row: Ints

    def on(self, row: int) -> Ints:
        return np.where(row < self.change_row, self.before, self.after)

    def returns(self, rng: Generator, days: int, planted: dict[str, Effect]) -> Floats:
        """Shape (days, level-3 sectors + 1), all levels summed. The last column, for no sector, is 0."""
        total = np.zeros((days, self.count + 1))
        for level, leaves in LEAVES.items():
            shape = (days, self.count // leaves)
            trend, shock = wander(rng, shape, 0.97), rng.standard_normal(shape)
            moves = np.sqrt(TREND_SHARE) * trend + np.sqrt(1 - TREND_SHARE) * shock
            if level in planted:
                total[:, :-1] += planted[level].size * moves.repeat(leaves, axis=1)
        return total

    def table(self, listings: Listings) -> pl.DataFrame:
        moved = pl.Series(self.before != self.after)
        stocks = listings.table.with_columns(change=pl.when(moved).then(listings.dates[self.change_row]))
        first = stocks.select("code", start="list_date", end="change", leaf=self.before)
        second = stocks.select("code", start="change", end=pl.lit(None, pl.Date), leaf=self.after)
        parts = [pl.col("leaf") // 4 + 1, pl.col("leaf") // 2 % 2 + 1, pl.col("leaf") % 2 + 1]
        names = {
            level: f"{MARK} sector " + pl.concat_str(parts[: depth + 1], separator=".")
            for depth, level in enumerate(LEVELS)
        }
        rows = pl.concat([first, second.filter(moved)]).filter(pl.col("leaf") >= 0)
        return rows.select("code", "start", "end", **names).sort("code", "start")


def simulate_sectors(rng: Generator, listings: Listings) -> Sectors:
    days, stocks = listings.traded.shape
    count = LEAVES["level1"] * min(max(stocks // 50, 2), 28)
    before = rng.permutation(stocks) % count
    before[pick(rng, stocks, 0.02)] = -1
    settled = np.flatnonzero((before >= 0) & (listings.first_row < 0) & (listings.delist_row > days))
    movers = settled[pick(rng, len(settled), 0.04)]
    after = before.copy()
    after[movers] = (before[movers] + rng.integers(1, count, len(movers))) % count
    return Sectors(count, before, after, rng.integers(1, days, size=before.shape))
