import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def panel():
    """Twelve dates across a new year, with ties, gaps, absent rows, and no label on the newest date."""
    rng = np.random.default_rng(0)
    days, stocks = 12, 90
    n = days * stocks
    size, alpha = np.tile(rng.normal(size=stocks), days), rng.normal(size=n)
    label = 0.01 * (alpha + size + rng.normal(size=n))
    label[(rng.random(n) < 0.05) | (np.arange(n) >= n - stocks)] = np.nan
    frame = pl.DataFrame(
        {
            "date": np.repeat(np.datetime64("2020-12-26") + np.arange(days), stocks),
            "code": [f"{i:06}" for i in range(stocks)] * days,
            "full": alpha + size,
            "gappy": np.where(rng.random(n) < 0.1, np.nan, (alpha + size).round(1)),
            "label": label.round(3),
            "holding_return": label,
            "tradable": rng.random(n) > 0.1,
            "level1": [("bank", "coal", "steel", None)[i % 4] for i in range(stocks)] * days,
            "log_size": size,
            "style": rng.normal(size=n),
        }
    )
    return frame.fill_nan(None).filter(rng.random(n) > 0.05)


@pytest.fixture(scope="session")
def grid():
    """A long table from columns given as one list per date."""

    def build(**columns):
        days, stocks = np.shape(next(iter(columns.values())))
        return pl.DataFrame(
            {
                "date": np.repeat(np.datetime64("2020-01-01") + np.arange(days), stocks),
                "code": [f"{i:06}" for i in range(stocks)] * days,
                **{name: np.ravel(values) for name, values in columns.items()},
            }
        )

    return build
