from dataclasses import replace

import numpy as np
import pytest

from factorglass.mining import round_target
from factorglass.mining.fitness import fitness, formula_ranks

FOUND = ["ts_corr(high, volume, 7)"]


@pytest.mark.parametrize("residual", ["linear", "kernel_pca"])
def test_linear_residuals_remove_a_slope_and_kernel_pca_a_curve_too(ground, residual):
    (factor,) = formula_ranks(ground, FOUND) - 0.5
    noise = np.random.default_rng(0).normal(0, 0.2, factor.shape)
    ground = replace(
        ground, returns=factor + 4 * factor**2 + noise, settings=replace(ground.settings, residual=residual)
    )
    before, after = round_target(ground, []), round_target(ground, FOUND)
    assert fitness(factor, before).rank_ic > 0.4
    assert abs(fitness(factor, after).rank_ic) < 0.03
    assert (fitness(factor**2, after).rank_ic < 0.25 * fitness(factor**2, before).rank_ic) == (
        residual == "kernel_pca"
    )


@pytest.mark.parametrize("target", ["return", "rank"])
def test_styles_and_sectors_are_taken_out(ground, target):
    size, noise = ground.controls[:, :, 2], np.random.default_rng(0).normal(size=ground.returns.shape)
    returns = ground.returns * 0 + 0.5 * size + ground.sectors % 2 + noise
    left = round_target(
        replace(ground, returns=returns, settings=replace(ground.settings, target=target)), []
    )
    assert abs(fitness(size, left).rank_ic) < 0.03
    assert abs(fitness(ground.sectors % 2.0, left).rank_ic) < 0.03
    assert fitness(noise, left).rank_ic > 0.85
