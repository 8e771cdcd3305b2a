import math

import numpy as np
import pytest

from factorglass.errors import InputError, SettingsError
from factorglass.evaluation.performance import performance


def test_figures_worked_by_hand():
    figures = performance(np.array([-0.2, 0.5, np.nan]), np.array([0.0, 0.1, 0.3]), 2)
    assert figures == pytest.approx(
        {
            "annual_return": 0.2,
            "volatility": 0.7,
            "sharpe": 0.3 / 0.7,
            "max_drawdown": 0.2,
            "calmar": 1.0,
            "annual_excess": 0.1,
            "tracking_error": 0.6,
            "information_ratio": 0.2 / 0.6,
        }
    )


@pytest.mark.parametrize("returns", [[], [0.01], [0.01] * 7])
def test_a_ratio_without_risk_is_undefined(returns):
    figures = performance(np.array(returns), None, 12)
    assert math.isnan(figures["sharpe"])
    assert math.isnan(figures["calmar"])


def test_ruin_is_final():
    figures = performance(np.array([-1.5, -3.0, 0.5]), None, 12)
    assert (figures["annual_return"], figures["max_drawdown"]) == (-1, 1)


def test_bad_input():
    with pytest.raises(InputError, match="3 returns but 2"):
        performance(np.zeros(3), np.zeros(2), 12)
    with pytest.raises(SettingsError, match="periods_per_year"):
        performance(np.zeros(3), None, 0)
