"""Newton's method on the problem's dual, which has one unknown per constraint and none per stock.

Given a price for each exposure, for squared weight and for turnover, every stock's best weight has a closed
form. Where the squared-weight cap binds, prices that meet the constraints prove those weights optimal.
Elsewhere the problem is linear: the price of squared weight then rests on a floor, and the result only tells
the conic solver which stocks are worth its time.
"""

from dataclasses import dataclass

import numpy as np

from factorglass.arrays import Flags, Floats
from factorglass.portfolio.problem import Problem

_TOLERANCE = 1e-11
_MAX_STEPS = 60
# In standard deviations of the score: the gap between a stock left at its lower bound and one at its upper.
_SMOOTHING = 0.2
_LARGE_WEIGHT = 0.02
# A stock stays undecided if a change in its score of this size would move its weight.
_DOUBT = 0.1


@dataclass(frozen=True)
class Estimate:
    weights: Floats
    feasible: bool
    optimal: bool
    undecided: Flags


class _Dual:
    """Prices are one vector: the exposures', then squared weight's, then turnover's."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.low, self.high = problem.bounds
        smoothing = _SMOOTHING / np.clip((self.high - self.low).max(), 1e-6, _LARGE_WEIGHT)
        self.floor = np.concatenate([np.full(len(problem.targets), -np.inf), [smoothing, 0.0]])
        self.present = np.ones(len(self.floor), dtype=bool)
        self.present[-2:] = problem.max_squared_weight is not None, problem.max_turnover is not None
        self.limits = np.append(
            problem.targets, [(problem.max_squared_weight or 0) / 2, problem.max_turnover or 0]
        )
        self.row_sizes = np.square(problem.exposures).sum(axis=1)

    def start(self) -> Floats:
        """The prices that would be right if no bound were reached."""
        problem, rows = self.problem, self.problem.exposures
        loose = np.sqrt(len(problem.scores) / (problem.max_squared_weight or np.inf))
        stiffness = max(loose / 4, self.floor[-2])
        gap = rows @ problem.objective - stiffness * (problem.targets - rows @ problem.centre)
        return np.append(np.linalg.lstsq(rows @ rows.T, gap)[0], [stiffness, 0.0])

    def weights(self, prices: Floats, shift: float = 0.0) -> Floats:
        problem, (stiffness, selling_cost) = self.problem, prices[-2:]
        wanted = problem.centre + (problem.objective + shift - prices[:-2] @ problem.exposures) / stiffness
        if selling_cost:
            wanted = np.maximum(wanted, np.minimum(wanted + selling_cost / stiffness, problem.held))
        return np.minimum(np.maximum(wanted, self.low), self.high)

    def evaluate(self, prices: Floats) -> tuple[float, Floats, Floats]:
        """The dual's value, its gradient (each constraint's slack) and the weights behind them."""
        problem, weights = self.problem, self.weights(prices)
        caps = [problem.squared_weight(weights) / 2, problem.turnover(weights)]
        slack = self.limits - np.append(problem.exposures @ weights, caps)
        return float(problem.objective @ weights + prices @ slack), slack, weights

    def step(self, prices: Floats, slack: Floats, weights: Floats, moving: Flags, damping: float) -> Floats:
        """Newton's step. A cap's price that would overshoot its floor stops short, and the rest adapt."""
        problem = self.problem
        inside = (weights > self.low) & (weights < self.high)
        if prices[-1]:
            inside &= weights != problem.held
        distance, selling = weights - problem.centre, weights < problem.held
        rows = np.vstack([problem.exposures[:, inside], distance[inside], -1.0 * selling[inside]])
        sizes = np.append(self.row_sizes, [distance @ distance, len(weights)])
        curvature = (rows @ rows.T + np.diag(damping * sizes + 1e-14)) / prices[-2]
        least = self.floor - prices
        least[-2] = max(least[-2], -0.7 * prices[-2])
        step = np.zeros(len(prices))
        while True:
            pull = slack + curvature @ np.where(moving, 0, step)
            step[moving] = -np.linalg.solve(curvature[np.ix_(moving, moving)], pull[moving])
            overshot = step < least
            if not overshot.any():
                return step
            step, moving = np.maximum(step, least), moving & ~overshot

    def minimise(self) -> tuple[Floats, bool]:
        """The best prices found, and whether their weights meet every constraint."""
        prices, damping = self.start(), 1e-2
        value, slack, weights = self.evaluate(prices)
        for _ in range(_MAX_STEPS):
            moving = self.present & ((prices > self.floor) | (slack < 0))
            if np.abs(slack[moving]).max() < _TOLERANCE:
                return prices, True
            step = self.step(prices, slack, weights, moving, damping)
            for length in (1, 0.3, 0.1, 0.03):
                trial = np.maximum(prices + length * step, self.floor)
                outcome = self.evaluate(trial)
                if outcome[0] <= value + 1e-13 * (1 + abs(value)):
                    prices, (value, slack, weights) = trial, outcome
                    break
            damping = max(damping / 4, 1e-12) if length == 1 else max(damping, 1e-5) / np.sqrt(length)
            if value < -1e6:  # An infeasible problem's dual falls without end.
                break
        return prices, False


def estimate(problem: Problem) -> Estimate:
    dual = _Dual(problem)
    prices, converged = dual.minimise()
    feasible = converged and bool((dual.low <= dual.high).all())
    return Estimate(
        dual.weights(prices),
        feasible,
        optimal=feasible and bool(prices[-2] > dual.floor[-2] or not problem.objective.any()),
        undecided=dual.weights(prices, _DOUBT) != dual.weights(prices, -_DOUBT),
    )
