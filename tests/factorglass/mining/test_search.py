from dataclasses import replace

import numpy as np
import pytest

from factorglass.kernels.cross_section import row_correlation
from factorglass.market.market import Market
from factorglass.market.tables import known_by
from factorglass.mining import (
    MiningSettings,
    SearchState,
    advance,
    mine,
    mining_market,
    pending,
    prepare,
    round_target,
    run_round,
    score_formulas,
)
from factorglass.mining.fitness import formula_ranks

FULLER = MiningSettings(population=300, rounds=3, horizon=5)


def likeness(ground, formulas):
    ranks = formula_ranks(ground, formulas)
    return abs(np.nanmean(row_correlation(ranks[:, None], ranks[None]), axis=2))


def test_planted_linear_and_nonlinear_formulas_are_recovered(simulation, market):
    pool, ground = mine(market, FULLER, threads=1), prepare(market, FULLER)
    planted = {effect.shape: name for name, effect in simulation.planted.items() if "(" in name}
    alike = likeness(ground, [planted["linear"], planted["u"], *(member.formula for member in pool)])
    linear, curved = (pool[row.argmax()] for row in alike[:2, 2:])
    assert alike[:2, 2:].max(axis=1).min() > 0.8
    assert (linear.kind, curved.kind) == ("linear", "nonlinear")
    assert np.triu(alike[2:, 2:], 1).max() < FULLER.most_correlation


@pytest.mark.parametrize("seed", range(2))
def test_shuffled_labels_admit_nothing(market, seed):
    ground, random = prepare(market, replace(FULLER, seed=seed)), np.random.default_rng(seed)
    for returns in ground.returns:
        known = ~np.isnan(returns)
        returns[known] = random.permutation(returns[known])
    state = run_round(ground, SearchState())
    assert (state.pool, state.finished) == ((), True)


def test_saving_batching_and_threads_change_nothing(market, ground):
    state = SearchState()
    while not state.finished:
        target, waiting = round_target(ground, state.formulas), pending(ground, state)
        scores = score_formulas(ground, target, waiting[1::2][::-1]) | score_formulas(
            ground, target, waiting[::2]
        )
        following = advance(ground, target, state, scores)
        state = SearchState.from_json(following.to_json())
        assert state == following
    assert {member.round for member in state.pool} == {1, 2}
    assert mine(market, ground.settings, threads=3) == list(state.pool)


def test_the_seed_changes_the_draws(ground):
    other = replace(ground, settings=replace(ground.settings, seed=1))
    assert pending(ground, SearchState()) != pending(other, SearchState())


def test_breeding_never_sees_the_held_back_dates(ground):
    target, waiting = round_target(ground, []), pending(ground, SearchState())
    changed = replace(ground, returns=ground.returns.copy())
    changed.returns[ground.held_back] *= -1
    assert score_formulas(changed, round_target(changed, []), waiting) == score_formulas(
        ground, target, waiting
    )


def test_later_rows_and_row_order_change_nothing(simulation, market, ground):
    day, settings = market.dates[250].item(), replace(ground.settings, rounds=1)
    cut = {
        name: rows.collect().sample(fraction=1, shuffle=True, seed=0)
        for name, rows in known_by(simulation.tables, day).items()
    }
    pool = mine(mining_market(simulation.tables, day, settings), settings)
    assert pool
    assert pool == mine(Market(cut), settings)
