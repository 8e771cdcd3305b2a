"""Each strategy's target weights on one date."""

from dataclasses import dataclass

import numpy as np

from factorglass.arrays import Flags, Floats, Ints
from factorglass.portfolio.optimiser import Solution, optimise
from factorglass.portfolio.problem import Problem
from factorglass.portfolio.risk import Exposures
from factorglass.portfolio.strategy import Strategy


@dataclass(frozen=True)
class Candidates:
    """The stocks that are scored, held or in the benchmark at one close. Arrays have shape (stocks,)."""

    scores: Floats
    """NaN without a score."""
    trading: Flags
    benchmark: Floats
    held: Floats
    exposures: Exposures

    @property
    def choosable(self) -> Flags:
        return self.trading & ~np.isnan(self.scores)


def top_weights(candidates: Candidates, count: int) -> Floats:
    """Equal weights on the best scores, of what suspended holdings leave. Ties go to the lower code."""
    weights = np.where(candidates.trading, 0.0, candidates.held)
    stocks = np.flatnonzero(candidates.choosable)
    scores = candidates.scores[stocks]
    if len(stocks) > count:
        contenders = scores >= np.partition(scores, -count)[-count]
        stocks, scores = stocks[contenders], scores[contenders]
    best = stocks[np.argsort(-scores, kind="stable")[:count]]
    weights[best] = max(1 - weights.sum(), 0) / len(best)
    return weights


def optimised_weights(candidates: Candidates, strategy: Strategy) -> Solution:
    benchmark, exposures, held = candidates.benchmark, candidates.exposures, candidates.held
    sectors = exposures.sectors if strategy.match_sectors else np.zeros_like(exposures.sectors)
    choosable, cap = candidates.choosable, strategy.max_squared_weight
    low, high = _bounds(candidates, sectors, strategy)
    return optimise(
        Problem(
            scores=np.where(choosable, candidates.scores, np.median(candidates.scores[choosable])),
            sectors=sectors,
            sector_targets=np.bincount(sectors, benchmark).astype(np.float64),
            styles=exposures.styles,
            style_targets=exposures.styles @ benchmark,
            low=low,
            high=high,
            benchmark=benchmark,
            # An index is itself too concentrated for a cap on plain weights.
            centre=benchmark if strategy.index_code else np.zeros_like(benchmark),
            held=held,
            max_deviation=strategy.max_deviation,
            max_squared_weight=2 * cap if cap and strategy.kind == "long-concentrated" else cap,
            max_turnover=strategy.max_turnover if held.any() else None,
        )
    )


def _bounds(candidates: Candidates, sectors: Ints, strategy: Strategy) -> tuple[Floats, Floats]:
    """A stock without a score gets its benchmark weight, and a suspended one keeps the weight that it has.

    Where a suspended stock would break the deviation cap or its sector's match, its target is one that
    doesn't, and the order waits for trading to resume.
    """
    benchmark, choosable = candidates.benchmark, candidates.choosable
    low, high = np.where(choosable, -1.0 * strategy.on_paper, benchmark), np.where(choosable, 1.0, benchmark)
    if strategy.kind in ("long", "long-concentrated"):
        high[choosable] = _expected_to_gain(candidates.scores[choosable])
    reach = np.inf if strategy.max_deviation is None else strategy.max_deviation
    stuck = np.where(candidates.trading, 0.0, np.clip(candidates.held - benchmark, -reach, reach))
    imbalance = np.bincount(sectors, stuck)
    can_shed = np.bincount(sectors, np.minimum(benchmark - low, reach))
    can_take = np.bincount(sectors, np.minimum(high - benchmark, reach))
    stuck[((imbalance > can_shed) | (-imbalance > can_take))[sectors]] = 0
    return low + stuck, high + stuck


def _expected_to_gain(scores: Floats) -> Flags:
    """Scores above both the date's mean and zero; failing that, above the mean; failing that, all.

    Ranks and probabilities are all positive, so only the mean tells which should beat equal weight.
    """
    for hurdle in (max(scores.mean(), 0), scores.mean()):
        if np.ptp(scores) and (scores > hurdle).any():
            return scores > hurdle
    return np.ones(len(scores), dtype=bool)
