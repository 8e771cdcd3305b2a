from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from scipy.stats import rankdata


def _correlation(x, y):
    x, y = x - x[:1], y - y[:1]
    x, y = x - x.mean(0), y - y.mean(0)
    return (x * y).sum(0) / (np.linalg.norm(x, axis=0) * np.linalg.norm(y, axis=0))


def _rank(x):
    return rankdata(x, nan_policy="omit") / np.isfinite(x).sum()


CELLS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": lambda x, y: np.where(abs(y) < 1e-12, np.nan, x / y),
    "inv": lambda x: np.where(abs(x) < 1e-12, np.nan, 1 / x),
    "neg": np.negative,
    "sign": np.sign,
    "sigmoid": expit,
    "sqrt": lambda x: np.sqrt(abs(x)),
    "log": lambda x: np.log(abs(x)),
    "abs": np.abs,
}
WINDOWS = {
    "ts_corr": _correlation,
    "ts_cov": lambda x, y: np.array(
        [np.cov(a - a[0], b - b[0])[0, 1] for a, b in zip(x.T, y.T, strict=True)]
    ),
    "ts_min": lambda x: x.min(0),
    "ts_max": lambda x: x.max(0),
    "ts_sum": lambda x: x[::-1].cumsum(0)[-1],
    "ts_prod": lambda x: x[::-1].prod(0),
    "ts_stddev": lambda x: (x - x[:1]).std(0, ddof=1),
    "ts_mean": lambda x: x[::-1].cumsum(0)[-1] / len(x),
    "ts_argmin": lambda x: len(x) - x[::-1].argmin(0),
    "ts_argmax": lambda x: len(x) - x[::-1].argmax(0),
    "ts_rank": lambda x: rankdata(x, axis=0)[-1] / len(x),
    "decay_linear": lambda x: np.average(x, axis=0, weights=np.arange(1, len(x) + 1)),
    "ts_zscore": lambda x: x.mean(0) / (x - x[:1]).std(0, ddof=1),
}


def _reference(formula, terminals, steps=None):
    """The documented meaning, one day at a time: `today` is the day whose yuan prices are stated in."""
    days, stocks = next(iter(terminals.values())).shape
    seen = {}

    def value(part, day, today):
        if (part, day, today) not in seen:
            result = np.asarray(unguarded(part, day, today) if day >= 0 else np.full(stocks, np.nan), float)
            seen[part, day, today] = np.where(np.isfinite(result), result, np.nan)
        return seen[part, day, today]

    def unguarded(part, day, today):
        name, number, first = part.name, part.number, part.arguments[:1]
        if name == "number":
            return np.full(stocks, number)
        if name in terminals:
            is_price = steps is not None and name in ("open", "high", "low", "close", "vwap")
            return terminals[name][day] / (steps[day + 1 : today + 1].prod(0) if is_price else 1)
        if name in CELLS:
            return CELLS[name](*(value(one, day, today) for one in part.arguments))
        if name.startswith("rank_"):
            return CELLS[name[5:]](*(_rank(value(one, day, day)) for one in part.arguments))
        if name in ("rank", "scale"):
            x = value(*first, day, day)
            return _rank(x) if name == "rank" else x / np.nansum(abs(x))
        if name == "signedpower":
            return np.sign(value(*first, day, today)) * abs(value(*first, day, today)) ** number
        if name in ("delay", "delta"):
            earlier = value(*first, day - int(number), today)
            return earlier if name == "delay" else value(*first, day, today) - earlier
        span = range(day - int(number) + 1, day + 1)
        windows = [np.array([value(one, each, today) for each in span]) for one in part.arguments]
        return np.where(np.isnan(windows).any((0, 1)), np.nan, WINDOWS[name](*windows))

    with np.errstate(all="ignore"):
        return np.array([value(formula, day, day) for day in range(days)])


@pytest.fixture(scope="session")
def reference():
    return _reference


@pytest.fixture(scope="session")
def bars():
    """Seventy days of 19 stocks, with frequent ex-rights days, suspensions, and late listings."""
    random, shape = np.random.default_rng(0), (70, 19)
    factor = np.where(random.random(shape) < 0.08, random.uniform(1.01, 2, shape), 1).cumprod(0)
    close = random.uniform(5, 50, shape[1]) * np.exp(random.normal(0, 0.02, shape).cumsum(0)) / factor
    volume = random.uniform(1e5, 1e6, shape)
    listed = np.arange(shape[0])[:, None] >= np.where(np.arange(shape[1]) % 6, 0, np.arange(shape[1]) * 3)
    columns = {
        "date": np.repeat(np.busday_offset(date(2020, 1, 1), np.arange(shape[0])), shape[1]),
        "code": np.tile([f"{600000 + stock}.SH" for stock in range(shape[1])], shape[0]),
        "open": close * random.uniform(0.98, 1.02, shape),
        "high": close * random.uniform(1.02, 1.04, shape),
        "low": close * random.uniform(0.96, 0.98, shape),
        "close": close,
        "volume": volume,
        "amount": volume * close * random.uniform(0.99, 1.01, shape),
        "adj_factor": factor,
        "float_shares": 2e7 * factor,
        "free_shares": 1e7 * factor,
    }
    table = pl.DataFrame({name: values.ravel() for name, values in columns.items()})
    return table.filter((listed & (random.random(shape) > 0.02)).ravel())
