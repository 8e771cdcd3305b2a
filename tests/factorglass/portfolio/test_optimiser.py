from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

from factorglass.portfolio.conic import maximise
from factorglass.portfolio.optimiser import optimise, solve
from factorglass.portfolio.problem import Problem

CAPS = [
    {"max_squared_weight": 0.02},
    {"max_deviation": 0.01},
    {"max_deviation": 0.015, "max_squared_weight": 0.015},
    {"max_squared_weight": 0.02, "max_turnover": 0.4},
    {"max_deviation": 0.02, "max_turnover": 0.3},
]


def random_problem(seed, stocks=150, **changes):
    random = np.random.default_rng(seed)
    styles, sectors = random.normal(size=(2, stocks)), np.arange(stocks) % 5
    benchmark = random.dirichlet(np.full(stocks, 2.0))
    held = 0.7 * benchmark + 0.3 * random.dirichlet(np.full(stocks, 0.1))
    problem = Problem(
        scores=random.normal(size=stocks) + styles[0],
        sectors=sectors,
        sector_targets=np.bincount(sectors, benchmark),
        styles=styles,
        style_targets=styles @ benchmark,
        low=np.zeros(stocks),
        high=np.ones(stocks),
        benchmark=benchmark,
        centre=np.zeros(stocks),
        held=held,
    )
    return replace(problem, **changes)


def cvxpy_optimum(problem):
    weights = cp.Variable(len(problem.scores))
    constraints = [
        weights >= problem.low,
        weights <= problem.high,
        problem.exposures @ weights == problem.targets,
    ]
    if problem.max_deviation is not None:
        constraints.append(cp.abs(weights - problem.benchmark) <= problem.max_deviation)
    if problem.max_squared_weight is not None:
        constraints.append(cp.norm(weights - problem.centre) <= problem.max_squared_weight**0.5)
    if problem.max_turnover is not None:
        constraints.append(cp.sum(cp.pos(problem.held - weights)) <= problem.max_turnover)
    return cp.Problem(cp.Maximize(problem.scores @ weights), constraints).solve(solver=cp.CLARABEL)


def assert_optimal(problem, weights):
    np.testing.assert_allclose(problem.exposures @ weights, problem.targets, atol=1e-6)
    assert (weights >= problem.low).all() and (weights <= problem.high).all()
    for name in ("deviation", "squared_weight", "turnover"):
        cap = getattr(problem, f"max_{name}")
        assert cap is None or getattr(problem, name)(weights) <= cap + 1e-6
    assert problem.scores @ weights == pytest.approx(cvxpy_optimum(problem), abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("caps", CAPS)
def test_it_reaches_cvxpys_optimum(caps, seed):
    problem = random_problem(seed, **caps)
    solution = optimise(problem)
    assert solution.relaxed == ()
    assert_optimal(problem, solution.weights)


@pytest.mark.parametrize("caps", CAPS)
def test_clarabel_finds_the_stocks_that_a_poor_guess_left_out(caps):
    problem = random_problem(0, **caps)
    free = np.arange(150) < 75
    found = maximise(problem, free, problem.benchmark)
    assert found.misplaced.any()
    while found.misplaced.any():
        free = free | found.misplaced
        found = maximise(problem, free, problem.benchmark)
    assert_optimal(problem, found.weights)


def test_long_short_weights_are_the_scaled_residual_of_the_scores():
    zero = {"sector_targets": np.zeros(5), "style_targets": np.zeros(2)}
    problem = random_problem(1, low=-np.ones(150), max_squared_weight=0.004, **zero)
    design = problem.exposures.T
    residual = problem.scores - design @ np.linalg.lstsq(design, problem.scores)[0]
    np.testing.assert_allclose(solve(problem), residual * 0.004**0.5 / np.linalg.norm(residual), atol=1e-10)


def test_the_scale_and_level_of_scores_change_nothing():
    problem = random_problem(2, max_squared_weight=0.02)
    np.testing.assert_allclose(
        solve(replace(problem, scores=problem.scores * 1e-4 + 0.5)), solve(problem), atol=1e-9
    )


@pytest.mark.parametrize(
    ("changes", "relaxed"),
    [
        ({"max_squared_weight": 0.004}, ("max_squared_weight",)),
        ({"max_deviation": 0.01, "max_turnover": 0.01}, ("max_turnover",)),
        ({"max_deviation": 0.01, "max_turnover": 0.0}, ("max_turnover",)),
        ({"max_deviation": 0.01, "high": 1.0 * (np.arange(150) >= 50)}, ("max_deviation",)),
        ({"max_squared_weight": 0.02, "high": 1.0 * (np.arange(150) % 5 > 0)}, ("sectors",)),
        ({"max_squared_weight": 0.02, "style_targets": np.array([3.0, 0.0])}, ("styles",)),
    ],
)
def test_an_infeasible_problem_names_the_one_limit_that_gave_way(changes, relaxed):
    problem = random_problem(3, **changes)
    assert solve(problem) is None
    solution = optimise(problem)
    assert solution.relaxed == relaxed
    assert solution.weights.sum() == pytest.approx(1)
    assert_optimal(solution.problem, solution.weights)


def test_a_cap_widens_to_a_quarter_above_the_least_that_is_possible():
    flat = {"sectors": np.zeros(150, dtype=int), "sector_targets": np.ones(1)}
    problem = random_problem(
        0, styles=np.zeros((0, 150)), style_targets=np.zeros(0), max_squared_weight=0.004, **flat
    )
    assert optimise(problem).problem.max_squared_weight == pytest.approx(1.25 / 150)


def test_bounds_that_cannot_sum_to_the_budget_are_a_failure():
    assert optimise(random_problem(0, high=np.full(150, 0.001), max_squared_weight=0.02)).weights is None
