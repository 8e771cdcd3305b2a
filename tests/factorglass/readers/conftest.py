from datetime import date

import numpy as np
import polars as pl
import pytest

from factorglass.market.market import Market
from factorglass.readers import merge_inputs, read_inputs
from schemas.inputs import validate_input


@pytest.fixture(scope="session")
def history():
    """300 days of one stock as traded, with two cash dividends and a two-for-one split.

    `adj_factor` is the backward factor; the price with dividends subtracted is `slope * price - shift`.
    """
    rng, days = np.random.default_rng(0), 300
    cash, split = np.zeros(days), np.ones(days)
    cash[[60, 240]], split[150] = (0.9, 0.4), 2
    close, pre_close, last = np.empty(days), np.empty(days), 30.0
    for day in range(days):
        pre_close[day] = round((last - cash[day]) / split[day], 2)
        last = close[day] = round(pre_close[day] * (1 + rng.normal(0, 0.02)), 2)
    opening = (pre_close * (1 + rng.normal(0, 0.005, days))).round(2)
    high = (np.maximum(opening, close) * (1 + rng.uniform(0.001, 0.01, days))).round(2)
    low = (np.minimum(opening, close) * (1 - rng.uniform(0.001, 0.01, days))).round(2)
    volume = 100.0 * rng.integers(10_000, 90_000, days)
    mean_price = np.clip((opening + high + low + close) / 4 * (1 + rng.normal(0, 0.002, days)), low, high)
    slope = split.cumprod() / split.prod()
    paid = (cash * slope).cumsum()
    return pl.DataFrame(
        {
            "code": "600000.SH",
            "date": np.busday_offset("2023-01-02", np.arange(days)),
            **{"open": opening, "high": high, "low": low, "close": close, "pre_close": pre_close},
            "volume": volume,
            "amount": (volume * mean_price).round(),
            "adj_factor": np.cumprod(np.append(1, close[:-1] / pre_close[1:])),
            "slope": slope,
            "shift": paid[-1] - paid,
        }
    )


@pytest.fixture(scope="session")
def raw(history):
    return history.drop("adj_factor", "slope", "shift")


@pytest.fixture(scope="session")
def scaled(history, raw):
    """The stock's bars adjusted by scaling, so that the factor is 1 on the day `base`."""

    def adjust(base, digits):
        factor = history["adj_factor"] / history["adj_factor"][base]
        return raw.with_columns((pl.col("open", "high", "low", "close", "pre_close") * factor).round(digits))

    return adjust


@pytest.fixture(scope="session")
def returns():
    return lambda bars: Market({"bars": bars}).returns[1:, 0]


@pytest.fixture
def save(tmp_path):
    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".parquet":
            content.write_parquet(path)
        else:
            path.write_bytes((content if isinstance(content, str) else content.write_csv()).encode(encoding))
        return path

    return write


@pytest.fixture
def read(save):
    """The one table in a file."""

    def table(content, name="data.csv", vendors=(), encoding="utf-8"):
        ((kind, rows),) = read_inputs([save(name, content, encoding)], vendors).tables.items()
        validate_input(kind, rows)
        return rows

    return table


@pytest.fixture
def store():
    return {}


@pytest.fixture
def ingest(save, store):
    """Merge a file into `store`, and check that merging it again would change nothing."""

    def merge(content, name="data.csv", today=date(2025, 6, 2)):
        reading = read_inputs([save(name, content)])
        merged = merge_inputs({kind: rows.lazy() for kind, rows in store.items()}, reading, today)
        for kind, rows in merged.tables.items():
            validate_input(kind, rows)
        store.update(merged.tables)
        again = merge_inputs({kind: rows.lazy() for kind, rows in store.items()}, reading, date(2026, 1, 5))
        assert not again.tables, again.notes
        return merged

    return merge
