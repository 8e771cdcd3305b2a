import math

import numpy as np
import pytest
from scipy.stats import ttest_1samp

from factorglass.errors import SettingsError
from factorglass.evaluation import mean_test


def test_without_overlap_it_is_the_ordinary_t_test():
    values = np.random.default_rng(0).normal(0.6, 0.3, 40)
    found, expected = mean_test(np.append(values, np.nan), chance=0.5), ttest_1samp(values, 0.5)
    assert (found["t_stat"], found["p_value"]) == pytest.approx((expected.statistic, expected.pvalue))
    assert found["ir"] == pytest.approx(expected.statistic / math.sqrt(40))


def test_overlapping_noise_passes_one_time_in_twenty():
    noise = np.random.default_rng(1).normal(size=(1500, 260))
    series = [np.convolve(row, np.ones(20), "valid") for row in noise]
    assert 0.03 < np.mean([mean_test(values, 20)["p_value"] < 0.05 for values in series]) < 0.075
    assert np.mean([mean_test(values, 1)["p_value"] < 0.05 for values in series[:200]]) > 0.5


@pytest.mark.parametrize("values", [[], [0.1], [0.1] * 50, [0.1, 0.2, 0.4]])
def test_too_short_or_constant(values):
    assert math.isnan(mean_test(np.array(values), 5)["t_stat"])


def test_overlap_counts_from_one():
    with pytest.raises(SettingsError, match="at least 1"):
        mean_test(np.zeros(3), 0)
