import numpy as np
import pytest

from factorglass.models.sample import Sample
from factorglass.models.train import Examples


@pytest.fixture(scope="module")
def examples():
    """600 stocks with gaps, a linear, a bent and a sector effect; some have no sector."""
    chance = np.random.default_rng(0)
    X = chance.normal(size=(600, 4)).astype(np.float32)
    sector = chance.integers(-1, 5, 600)
    y = X[:, 0] + np.abs(X[:, 1]) + 0.5 * sector + chance.normal(size=600)
    X[chance.random(X.shape) < 0.05] = np.nan
    sectors = np.c_[sector, np.full((600, 2), -1)]
    return Examples(Sample(tuple("abcd"), X, tuple(f"1:{n}" for n in range(5)), sectors), y)
