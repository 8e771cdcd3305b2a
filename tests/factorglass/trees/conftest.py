import numpy as np
import pytest


@pytest.fixture(scope="session")
def panel():
    """300 rows of 6 float32 factors with gaps and ties, the last constant; a label with an interaction."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 6)).round(2).astype(np.float32)
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.abs(X[:, 3]) + 0.3 * rng.normal(size=300)
    X[:, :3][rng.random((300, 3)) < 0.1] = np.nan
    X[:, 5] = 1
    return np.asfortranarray(X), y
