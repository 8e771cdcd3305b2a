import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def small_market():
    """Scores and inputs: 80 stocks in four sectors over 30 days, with suspensions and a 20-stock index."""
    random = np.random.default_rng(7)
    days = np.busday_offset("2021-03-01", np.arange(30))
    codes = np.array([f"{600000 + number}.SH" for number in range(80)])
    close = np.round(20 * np.cumprod(1 + random.normal(0, 0.02, (30, 80)), axis=0), 2)
    shares = np.exp(random.normal(20, 0.5, 80))
    cells = pl.DataFrame(
        {
            "date": np.repeat(days, 80),
            "code": np.tile(codes, 30),
            "close": close.ravel(),
            "volume": 1e7,
            "amount": 1e7 * close.ravel() * random.uniform(0.99, 1.01, 2400),
            "float_shares": np.tile(shares, 30),
            "score": random.normal(size=2400),
        }
    ).filter(random.random(2400) > 0.02)
    inputs = {
        "bars": cells.drop("score"),
        "industry": pl.DataFrame({"code": codes, "level1": [f"sector {n % 4}" for n in range(80)]}),
        "index_weights": pl.concat(
            pl.DataFrame({"index_code": "000300.SH", "date": days[row].item(), "code": codes[row : row + 20]})
            for row in (2, 15)
        ),
    }
    return cells.filter(pl.col("date") >= days[2].item()).select("date", "code", "score"), inputs
