"""How well a formula's values foretell the target: RankIC, and bias-corrected mutual information."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.evaluation.ranks import ranks_beside
from factorglass.formulas.engine import evaluate
from factorglass.formulas.parser import parse
from factorglass.kernels.cross_section import average_ranks
from factorglass.mining.ground import LEAST_STOCKS, Ground
from factorglass.mining.settings import Kind

BATCH = 32
"""Formulas whose values are held at once."""
_LEAST_COVERAGE = 0.5
_FEWEST_BINS, _MOST_BINS, _STOCKS_PER_CELL = 3, 20, 30


class Fitness(NamedTuple):
    """Means over dates. All 0 for a formula that covers under half the universe."""

    rank_ic: float
    """With its sign. A date on which the formula is constant counts as 0."""
    information: float
    """In nats."""
    standard_error: float
    """Of `rank_ic`, were the labels shuffled within each date."""

    def of(self, kind: Kind) -> float:
        return abs(self.rank_ic) if kind == "linear" else self.information


@njit(nogil=True, cache=True, error_model="numpy")
def _measure(x: Floats, y: Floats, counts: Ints, bins: Ints, correlations: Floats, tables: Floats) -> None:
    """For each row of two rankings of the same stocks: their correlation, and counts by pair of bins."""
    for row in range(len(x)):
        middle, per_rank = (counts[row] + 1) / 2, bins[row] / counts[row]
        xx = yy = xy = 0.0
        for j in range(x.shape[1]):
            a, b = x[row, j], y[row, j]
            if a == a:
                xx, yy, xy = xx + (a - middle) ** 2, yy + (b - middle) ** 2, xy + (a - middle) * (b - middle)
                tables[row, int((a - 0.5) * per_rank), int((b - 0.5) * per_rank)] += 1
        correlations[row] = xy / np.sqrt(xx * yy) if xx * yy > 0 else 0.0


def _information(tables: Floats) -> Floats:
    """Each table's mutual information, less the (Bx - 1)(By - 1) / 2n that chance alone gives."""
    down, across = tables.sum(axis=2), tables.sum(axis=1)
    counts = down.sum(axis=1)

    def spread(cells: Floats) -> Floats:
        return (cells * np.log(np.maximum(cells, 1))).reshape(len(cells), -1).sum(axis=1)

    plain = (spread(tables) - spread(down) - spread(across)) / counts + np.log(counts)
    return plain - (np.count_nonzero(down, axis=1) - 1) * (np.count_nonzero(across, axis=1) - 1) / (
        2 * counts
    )


def fitness(values: Floats, target: Floats) -> Fitness:
    """The fitness of `values` against the ranks `target`, both (dates, stocks), where neither is NaN."""
    outside = np.isnan(target)
    ranks = average_ranks(np.where(outside, np.nan, values))
    counts = ranks.shape[1] - np.isnan(ranks).sum(axis=1)
    usable = counts >= LEAST_STOCKS
    if not usable.any() or counts.sum() < _LEAST_COVERAGE * (outside.size - np.count_nonzero(outside)):
        return Fitness(0.0, 0.0, 0.0)
    bins = np.clip(np.sqrt(counts / _STOCKS_PER_CELL).astype(np.int64), _FEWEST_BINS, _MOST_BINS)
    correlations, tables = np.empty(len(ranks)), np.zeros((len(ranks), bins.max(), bins.max()))
    _measure(ranks, ranks_beside(target, ranks), counts, bins, correlations, tables)
    return Fitness(
        float(correlations[usable].mean()),
        float(_information(tables[usable]).mean()),
        float(np.sqrt((1 / (counts[usable] - 1)).sum()) / usable.sum()),
    )


def score_formulas(ground: Ground, target: Floats, formulas: Sequence[str]) -> dict[str, Fitness]:
    """Each formula's fitness on the searched dates, whatever else is in the batch.

    Safe to call from several threads at once: its kernels release the GIL.
    """
    rows, searched = ground.rows[ground.searched], target[ground.searched]
    scores = {}
    for first in range(0, len(formulas), BATCH):
        batch = formulas[first : first + BATCH]
        for text, values in zip(batch, evaluate([*map(parse, batch)], ground.panel, rows), strict=True):
            scores[text] = fitness(values, searched)
    return scores


def formula_ranks(ground: Ground, formulas: Sequence[str]) -> Floats:
    """Percentiles within the universe on every fitness date, of shape (formulas, dates, stocks)."""
    values = evaluate([*map(parse, formulas)], ground.panel, ground.rows)
    values[:, np.isnan(ground.returns)] = np.nan
    return average_ranks(values, as_share=True)
