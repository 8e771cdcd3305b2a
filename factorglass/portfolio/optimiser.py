"""The best weights for a problem, with its limits widened one by one if they can't all hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from factorglass.arrays import Floats
from factorglass.portfolio.dual import estimate
from factorglass.portfolio.problem import Problem

# At the least cap that can be met only one portfolio is left, and the scores would count for nothing.
_HEADROOM = 1.25
_TOLERANCE = 1e-7
_MEASURES: dict[str, Callable[[Problem, Floats], float]] = {
    "max_deviation": Problem.deviation,
    "max_squared_weight": Problem.squared_weight,
    "max_turnover": Problem.turnover,
}


@dataclass(frozen=True)
class Solution:
    weights: Floats | None
    """None if no relaxation helped."""
    problem: Problem
    """The problem that was solved, with any widened limits."""
    relaxed: tuple[str, ...] = ()

    @property
    def limits(self) -> dict[str, float | str | None]:
        """The caps in force, and the names of the limits that were relaxed."""
        caps = {name: getattr(self.problem, name) for name in _MEASURES}
        return caps | {"relaxed": ", ".join(self.relaxed) or None}


def solve(problem: Problem) -> Floats | None:
    """The optimal weights, shape (stocks,); None if the problem is infeasible."""
    low, high = problem.bounds
    if (low > high).any():
        return None
    guess = estimate(problem)
    if guess.optimal:
        return guess.weights
    movable = low < high
    if not movable.any():
        return guess.weights if guess.feasible else None
    from factorglass.portfolio.conic import maximise  # SciPy is slow to import and seldom needed.

    free = guess.undecided if guess.feasible and guess.undecided.any() else movable
    while True:
        found = maximise(problem, free, guess.weights)
        if found is None and free is movable:
            return None
        if found is not None and not found.misplaced.any():
            return found.weights
        free = movable if found is None else free | found.misplaced


def optimise(problem: Problem) -> Solution:
    """Solve, and if that is impossible widen only what must give.

    Limits are secured in the order sectors, deviation, squared weight, styles, turnover: each is widened
    only if it can't hold beside those before it.
    """
    if not problem.low.sum() - _TOLERANCE <= problem.sector_targets.sum() <= problem.high.sum() + _TOLERANCE:
        return Solution(None, problem)
    reachable = _reachable_sectors(problem)
    relaxed = [] if reachable is problem else ["sectors"]
    weights = solve(reachable)
    if weights is not None:
        return Solution(weights, reachable, tuple(relaxed))
    no_styles: dict[str, Any] = {"styles": problem.styles[:0], "style_targets": problem.style_targets[:0]}
    secured = replace(reachable, **no_styles, max_deviation=None, max_squared_weight=None, max_turnover=None)
    for limit in ("max_deviation", "max_squared_weight", "styles", "max_turnover"):
        names = list(no_styles) if limit == "styles" else [limit]
        wanted = replace(secured, **{name: getattr(problem, name) for name in names})
        secured = _widened(wanted, secured, limit)
        if secured is not wanted:
            relaxed.append(limit)
    return Solution(solve(secured), secured, tuple(relaxed))


def _reachable_sectors(problem: Problem) -> Problem:
    """Sector targets that the stocks can carry. What a sector can't take goes to the others, pro rata."""
    count, wanted = len(problem.sector_targets), problem.sector_targets
    least, most = (np.bincount(problem.sectors, bound, count) for bound in (problem.low, problem.high))
    targets = np.clip(wanted, least, most)
    if np.abs(targets - wanted).max() < 1e-12:
        return problem
    for _ in range(count):
        missing = wanted.sum() - targets.sum()
        shares = (targets < most if missing > 0 else targets > least) * (np.abs(wanted) + 1e-9)
        if abs(missing) < 1e-14 or not shares.any():
            break
        targets = np.clip(targets + missing * shares / shares.sum(), least, most)
    return replace(problem, sector_targets=targets)


def _widened(wanted: Problem, secured: Problem, limit: Any) -> Problem:
    """`wanted`, which is `secured` plus one limit, with that limit made wide enough to hold."""
    from factorglass.portfolio.conic import closest

    absent = not len(wanted.styles) if limit == "styles" else getattr(wanted, limit) is None
    if absent or estimate(wanted).feasible:
        return wanted
    nearest = closest(wanted, limit) if (wanted.low < wanted.high).any() else wanted.low
    if nearest is None:
        return secured
    if limit != "styles":
        least = _MEASURES[limit](wanted, nearest)
        fits = least < getattr(wanted, limit) * (1 - 1e-4) or least == 0
        return wanted if fits else replace(wanted, **{limit: least * _HEADROOM})  # type: ignore[arg-type]
    if np.abs(wanted.styles @ nearest - wanted.style_targets).max() < _TOLERANCE:
        return wanted
    unmatched = solve(secured)
    if unmatched is None:
        return secured
    # A short step towards the unconstrained optimum leaves the scores some room.
    return replace(wanted, style_targets=wanted.styles @ (0.95 * nearest + 0.05 * unmatched))
