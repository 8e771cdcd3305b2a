import numpy as np
import pytest
from scipy.stats import rankdata, spearmanr
from sklearn.metrics import mutual_info_score

from factorglass.kernels.cross_section import average_ranks
from factorglass.mining import round_target, score_formulas
from factorglass.mining.fitness import fitness


def test_both_fitnesses_match_other_libraries_with_gaps_and_ties():
    random = np.random.default_rng(0)
    x = random.normal(size=(4, 1000)).round()
    y = (x**2 + x + random.normal(size=x.shape)).round(1)
    x[random.random(x.shape) < 0.1], y[random.random(x.shape) < 0.1] = np.nan, np.nan
    correlations, informations = [], []
    for a, b in zip(x, y, strict=True):
        both = ~np.isnan(a + b)
        n, a, b = both.sum(), a[both], b[both]
        bins = [((rankdata(one) - 0.5) * (int((n / 30) ** 0.5) / n)).astype(int) for one in (a, b)]
        correlations.append(spearmanr(a, b).statistic)
        informations.append(
            mutual_info_score(*bins) - (len(set(bins[0])) - 1) * (len(set(bins[1])) - 1) / (2 * n)
        )
    assert fitness(x, average_ranks(y))[:2] == pytest.approx((np.mean(correlations), np.mean(informations)))


def test_noise_on_3000_stocks_scores_far_below_the_thresholds():
    x, y = np.random.default_rng(0).normal(size=(2, 50, 3000))
    score = fitness(x, average_ranks(y))
    assert abs(score.information) < 0.001
    assert score.standard_error == pytest.approx((50 * 2999) ** -0.5)
    assert abs(score.rank_ic) < 3 * score.standard_error


def test_only_mutual_information_sees_a_u_shape():
    x, noise = np.random.default_rng(0).normal(size=(2, 30, 1000))
    score = fitness(x, average_ranks(0.3 * x**2 + noise))
    assert score.of("linear") < 0.015 < score.of("nonlinear")


def test_covering_under_half_the_universe_scores_nothing():
    target = average_ranks(np.random.default_rng(0).normal(size=(5, 100)))
    assert fitness(np.where(np.arange(100) < 50, target, np.nan), target).rank_ic == pytest.approx(1)
    assert fitness(np.where(np.arange(100) < 49, target, np.nan), target) == (0, 0, 0)


def test_a_constant_scores_nothing(ground):
    score = score_formulas(ground, round_target(ground, []), ["close - close"])["close - close"]
    assert score[:2] == pytest.approx((0, 0), abs=1e-12)
