from dataclasses import replace

import numpy as np
import pytest

from factorglass.kernels.cross_section import average_ranks
from factorglass.mining import score_formulas
from factorglass.mining.admission import admitted
from factorglass.mining.fitness import formula_ranks

PLANTED = "return1 + delay(return1, 2)"


@pytest.fixture
def signal(ground):
    return formula_ranks(ground, [PLANTED])[0] - 0.5


@pytest.fixture
def noise(signal):
    return np.random.default_rng(0).normal(size=signal.shape)


def admit(ground, returns, formulas, pool=()):
    target = average_ranks(returns)
    return admitted(ground, target, score_formulas(ground, target, formulas), pool, 1)


def test_of_copies_one_is_kept_and_a_constant_is_rejected(ground, signal, noise):
    formulas = [
        PLANTED,
        "delay(return1, 2) + return1",
        f"2 * ({PLANTED})",
        f"-({PLANTED}) + turn / 1e4",
        "return1 - return1",
    ]
    (kept,) = admit(ground, noise - signal, formulas[:3] + formulas[4:])
    assert (kept.sign, kept.kind, len(kept.formula)) == (-1, "linear", len(PLANTED))
    assert kept.fitness == -kept.rank_ic > 0.2
    assert kept.held_back_fitness == -kept.held_back_rank_ic > 0.2
    assert admit(ground, noise - signal, formulas, [kept]) == []


@pytest.mark.parametrize("later", [0, -1])
def test_an_effect_that_fades_or_turns_on_the_held_back_dates_is_rejected(ground, signal, noise, later):
    signal[ground.held_back] *= later
    assert admit(ground, signal + noise, [PLANTED]) == []


def test_a_curve_is_admitted_but_a_mere_change_in_scatter_is_not(ground, signal, noise):
    (kept,) = admit(ground, 5 * signal**2 + noise, [PLANTED])
    assert kept.kind == "nonlinear"
    scattered = (signal + 0.6) * noise
    assert score_formulas(ground, average_ranks(scattered), [PLANTED])[PLANTED].information > 0.02
    assert admit(ground, scattered, [PLANTED]) == []


def test_a_round_admits_no_more_than_its_quota(ground, signal, noise):
    formulas, linear = ["return1", "delay(return1, 2)"], replace(ground.settings, kinds=("linear",))
    for quota in (1, 2):
        limited = replace(ground, settings=replace(linear, admit_per_round=quota))
        assert len(admit(limited, 2 * signal + noise, formulas)) == quota
