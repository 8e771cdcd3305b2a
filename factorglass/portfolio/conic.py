"""The problem in Clarabel's form, over a subset of the stocks while the others stay fixed."""

from dataclasses import dataclass
from typing import Any, Literal

import clarabel
import numpy as np
from scipy import sparse

from factorglass.arrays import Flags, Floats
from factorglass.portfolio.problem import Problem

Limit = Literal["max_deviation", "max_squared_weight", "styles", "max_turnover"]

_DUST = 1e-8


@dataclass(frozen=True)
class Optimum:
    weights: Floats
    misplaced: Flags
    """Fixed stocks that would improve the result if they could move. With none, the optimum is global."""


class _Program:
    """Named blocks of rows `right - matrix @ x` in a cone; x is (weights, weight sold, one slack)."""

    def __init__(self, problem: Problem, free: Flags, fixed: Floats, loosen: Limit | None) -> None:
        self.problem, self.free, self.loosen = problem, free, loosen
        self.fixed = np.where(free, 0.0, fixed)
        self.count = int(free.sum())
        self.eye = sparse.eye_array(self.count, format="csr")
        sellable = (problem.held > problem.low) & (problem.max_turnover is not None)
        self.sellers = np.flatnonzero(sellable[free])
        self.blocks: dict[str, tuple[Any, Any, Floats]] = {}
        self._add_exposures()
        self._add_bounds()
        if problem.max_squared_weight is not None:
            self._add_squared_weight(problem.max_squared_weight)
        if problem.max_turnover is not None:
            self._add_turnover(problem.max_turnover)

    def _add(self, name: str, cone: Any, right: Any, weights: Any, sold: Any = None, slack: Any = 0) -> None:
        rows = len(right)
        sold = (rows, len(self.sellers)) if sold is None else sold
        parts = [weights, sold] + [-1.0 * np.broadcast_to(slack, rows)[:, None]] * (self.loosen is not None)
        self.blocks[name] = cone(rows), sparse.hstack([sparse.csr_array(part) for part in parts]), right

    def _add_exposures(self) -> None:
        rows = self.problem.exposures[:, self.free]
        gaps = self.problem.targets - self.problem.exposures @ self.fixed
        exact = len(self.problem.sector_targets) if self.loosen == "styles" else len(gaps)
        self._add("exposures", clarabel.ZeroConeT, gaps[:exact], rows[:exact])
        if exact < len(gaps):
            misses = np.vstack([np.zeros(self.count), rows[exact:]])
            first = np.arange(len(misses)) == 0
            self._add("styles", clarabel.SecondOrderConeT, np.append(0, gaps[exact:]), misses, slack=first)

    def _add_bounds(self) -> None:
        problem, both = self.problem, sparse.vstack([-self.eye, self.eye])
        low, high = (problem.low, problem.high) if self.loosen == "max_deviation" else problem.bounds
        self.low, self.high = low, high
        self._add("bounds", clarabel.NonnegativeConeT, np.append(-low[self.free], high[self.free]), both)
        if self.loosen == "max_deviation":
            benchmark = problem.benchmark[self.free]
            self._add("deviation", clarabel.NonnegativeConeT, np.append(-benchmark, benchmark), both, slack=1)

    def _add_squared_weight(self, cap: float) -> None:
        loose = self.loosen == "max_squared_weight"
        elsewhere = np.linalg.norm((self.fixed - self.problem.centre)[~self.free])
        right = np.append([0 if loose else np.sqrt(cap), elsewhere], self.problem.centre[self.free])
        rows = sparse.vstack([sparse.csr_array((2, self.count)), self.eye])
        self._add(
            "squares", clarabel.SecondOrderConeT, right, rows, slack=loose & (np.arange(len(right)) == 0)
        )

    def _add_turnover(self, cap: float) -> None:
        loose, cone = self.loosen == "max_turnover", clarabel.NonnegativeConeT
        held, sellers = self.problem.held, len(self.sellers)
        elsewhere = np.maximum(held - self.fixed, 0)[~self.free].sum()
        room = np.array([(0 if loose else cap) - elsewhere])
        self._add("turnover", cone, room, (1, self.count), np.ones((1, sellers)), slack=loose)
        minus = -sparse.eye_array(sellers)
        self._add("sales", cone, -held[self.free][self.sellers], -self.eye[self.sellers], minus)
        self._add("no purchases", cone, np.zeros(sellers), (sellers, self.count), minus)

    def solve(self) -> tuple[Floats, dict[str, Floats]] | None:
        """All stocks' weights and each block's dual prices, or None if Clarabel finds no optimum."""
        cones, matrices, rights = zip(*self.blocks.values(), strict=True)
        matrix = sparse.vstack(matrices, format="csc")
        cost = np.zeros(matrix.shape[1])
        if self.loosen is None:
            cost[: self.count] = -self.problem.objective[self.free]
        else:
            cost[-1] = 1
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads, settings.direct_solve_method = False, 1, "qdldl"
        no_curvature = sparse.csc_array((len(cost), len(cost)))
        found = clarabel.DefaultSolver(
            no_curvature, cost, matrix, np.concatenate(rights), list(cones), settings
        ).solve()
        nearly = found.status == clarabel.SolverStatus.AlmostSolved and found.r_prim < 1e-7
        if found.status != clarabel.SolverStatus.Solved and not nearly:
            return None
        weights = self.fixed.copy()
        weights[self.free] = found.x[: self.count]
        # An interior-point solver stops just short of a bound, which would be read as a tiny position.
        weights = np.where(weights < self.low + _DUST, self.low, np.minimum(weights, self.high))
        duals = np.split(np.array(found.z), np.cumsum([len(right) for right in rights])[:-1])
        return weights, dict(zip(self.blocks, duals, strict=True))


def maximise(problem: Problem, free: Flags, fixed: Floats) -> Optimum | None:
    """The best weights when only `free` stocks may leave their `fixed` weights; None if there are none."""
    solved = _Program(problem, free, fixed, loosen=None).solve()
    if solved is None:
        return None
    weights, duals = solved
    gain = problem.objective - duals["exposures"] @ problem.exposures
    if problem.max_squared_weight is not None:
        gain -= duals["squares"][0] / np.sqrt(problem.max_squared_weight) * (weights - problem.centre)
    selling_cost = duals["turnover"][0] if "turnover" in duals else 0.0
    low, high = problem.bounds
    would_rise = (weights < high) & (gain + selling_cost * (weights < problem.held) > 1e-7)
    would_fall = (weights > low) & (gain + selling_cost * (weights <= problem.held) < -1e-7)
    return Optimum(weights, ~free & (would_rise | would_fall))


def closest(problem: Problem, limit: Limit) -> Floats | None:
    """The weights that come closest to one limit while they keep all the others."""
    solved = _Program(problem, problem.low < problem.high, problem.low, loosen=limit).solve()
    return None if solved is None else solved[0]
