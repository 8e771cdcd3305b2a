"""Chart indicators, from the adjusted close carried over suspensions."""

from collections.abc import Callable

import numpy as np

from factorglass.arrays import Flags, Floats
from factorglass.factors.definition import FactorData, Measure, from_bars, shared
from factorglass.factors.trading import MONTH, in_traded_yuan, mean_over

_MIN_TRADED_DAYS = 60
# After this many days the slowest mean keeps under 1e-11 of its starting value.
_WARM_UP = 499
# An unchanged price on an ex-rights day gives a return of rounding error, which is no rise.
_SMALLEST_RISE = 1e-9


def _exponential_mean(values: Floats, alpha: float) -> Floats:
    """`mean += alpha * (value - mean)` down each column, starting at its first value."""
    means = values.copy()
    for day in range(1, len(means)):
        before = means[day - 1]
        np.copyto(means[day], before + alpha * (values[day] - before), where=~np.isnan(before))
    return means


def _ema(values: Floats, span: int) -> Floats:
    return _exponential_mean(values, 2 / (span + 1))


@shared
def _trend_lines(data: FactorData) -> tuple[Floats, Floats]:
    """DIF and DEA, in each row's own yuan."""
    gap = _ema(data.market.price, 10) - _ema(data.market.price, 30)
    scale = data.at(data.market.adj_factor)
    return data.at(gap) / scale, data.at(_ema(gap, 15)) / scale


def _relative_strength(data: FactorData) -> Floats:
    moves = np.diff(data.market.price, axis=0, prepend=np.nan)
    rises = data.at(_exponential_mean(np.maximum(moves, 0), 1 / MONTH))
    return 100 * rises / data.at(_exponential_mean(np.abs(moves), 1 / MONTH))


def _rising_share(data: FactorData) -> Floats:
    returns = data.market.returns
    return 100 * mean_over(data, np.where(np.isnan(returns), np.nan, returns > _SMALLEST_RISE), MONTH)


def _distance_from_mean(data: FactorData) -> Floats:
    return 100 * (data.at(data.market.price) / mean_over(data, data.market.price, MONTH) - 1)


@shared
def _seasoned(data: FactorData) -> Flags:
    return np.cumsum(data.market.traded, axis=0, dtype=np.int32)[data.rows] >= _MIN_TRADED_DAYS


def _indicator(
    compute: Callable[[FactorData], Floats], measure: Callable[..., Measure] = from_bars
) -> Measure:
    return measure(lambda data: np.where(_seasoned(data), compute(data), np.nan), history=_WARM_UP)


DIF = _indicator(lambda data: _trend_lines(data)[0], in_traded_yuan)
DEA = _indicator(lambda data: _trend_lines(data)[1], in_traded_yuan)
MACD = _indicator(lambda data: 2 * np.subtract(*_trend_lines(data)), in_traded_yuan)
RSI = _indicator(_relative_strength)
PSY = _indicator(_rising_share)
BIAS = _indicator(_distance_from_mean)
