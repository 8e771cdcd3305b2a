"""Measures of a stock's own returns and trading."""

from collections.abc import Callable
from functools import cache

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.factors.definition import FactorData, Measure, from_bars, shared
from factorglass.kernels.rolling import (
    rolling_count,
    rolling_max,
    rolling_mean,
    rolling_std,
    rolling_sum,
    rolling_weighted_sum,
)
from factorglass.market.limits import HALF_TICK, limit_prices
from factorglass.market.statements import ratio

MONTH, YEAR = 20, 250
DAYS_IN = {1: MONTH, 3: 60, 6: 125, 12: YEAR, 24: 500}
"""Trading days in a window of so many months."""
MIN_VALID = {20: 10, 60: 30, 125: 60, 250: 120, 500: 240}
"""The days with a value that a window needs."""
TURNOVER = "volume float_shares"


def _over(statistic: Callable[..., Floats], data: FactorData, values: Floats, window: int) -> Floats:
    return statistic(values, window, rows=data.rows, min_valid=MIN_VALID[window])


def mean_over(data: FactorData, values: Floats, window: int) -> Floats:
    """The mean of `values` (days, stocks) over each row's window; NaN if too few days have a value."""
    return _over(rolling_mean, data, values, window)


def _windowed(
    statistic: Callable[..., Floats], daily: Callable[[FactorData], Floats], window: int, columns: str = ""
) -> Measure:
    return from_bars(lambda data: _over(statistic, data, daily(data), window), columns, window - 1)


def _price_change(data: FactorData, since: int, until: int) -> Floats:
    return data.at(data.market.price, until) / data.at(data.market.price, since) - 1


@cache
def past_return(since: int, until: int) -> Measure:
    """The return from `since` trading days ago to `until` days ago."""
    return from_bars(lambda data: _price_change(data, since, until), history=since)


@cache
def volatility(window: int) -> Measure:
    return _windowed(rolling_std, lambda data: data.market.returns, window)


def log_value(shares: str) -> Measure:
    """The log of the close times a column of share counts."""
    return from_bars(lambda data: np.log(market_value(data, shares)), shares)


@shared
def market_value(data: FactorData, shares: str) -> Floats:
    return data.at(data.market.total_mv if shares == "total_shares" else data.market.float_mv)


def _idle_days(data: FactorData) -> Floats:
    """Liu's measure: days without a trade, with ties broken by the inverse of turnover."""
    market = data.market
    idle = MONTH - rolling_count(market.bar("close"), MONTH, rows=data.rows, min_valid=1)
    turnover = rolling_sum(market.turnover, MONTH, rows=data.rows, min_valid=1)
    listed_throughout = ~np.isnan(data.at(market.price, MONTH - 1))
    return np.where(listed_throughout, (idle + 1 / (480_000 * turnover)) * 21 / MONTH, np.nan)


def _share_growth(data: FactorData) -> Floats:
    shares = data.market.carried("float_shares")
    return ratio(data.at(shares), data.at(shares, YEAR)) - 1


def _age(data: FactorData) -> Floats:
    market = data.market
    stocks = market.inputs["stocks"].select("code", pl.col("list_date").cast(pl.Int64)).collect()
    # The spare last place takes the stocks that have no bars.
    listed = np.full(len(market.codes) + 1, np.nan)
    listed[market.columns_of(stocks["code"])] = stocks["list_date"].to_numpy()
    days = market.dates[data.rows, None].astype(np.int64) - listed[:-1]
    return np.where(days >= 0, days / 365.25, np.nan)


def _price_impact(data: FactorData) -> Floats:
    return 1e6 * ratio(np.abs(data.market.returns), data.market.bar("amount"))


MEAN_TURNOVER = _windowed(rolling_mean, lambda data: data.market.turnover, YEAR, TURNOVER)
TURNOVER_SPREAD = _windowed(rolling_std, lambda data: data.market.turnover, MONTH, TURNOVER)
MEAN_AMOUNT = _windowed(rolling_mean, lambda data: data.market.bar("amount"), YEAR, "amount")
AMOUNT_SPREAD = _windowed(rolling_std, lambda data: data.market.bar("amount"), MONTH, "amount")
BEST_DAY = _windowed(rolling_max, lambda data: data.market.returns, MONTH)
PRICE_IMPACT = _windowed(rolling_mean, _price_impact, YEAR, "amount")
IDLE_DAYS = from_bars(_idle_days, TURNOVER, MONTH - 1)
SHARE_GROWTH = from_bars(_share_growth, "float_shares", YEAR)
AGE = Measure(_age, ("stocks.list_date",))
MOMENTUM_CHANGE = from_bars(
    lambda data: _price_change(data, DAYS_IN[6], MONTH) - _price_change(data, YEAR, DAYS_IN[6]), history=YEAR
)


def in_traded_yuan(compute: Callable[[FactorData], Floats], history: int = 0) -> Measure:
    """A measure that follows the price's level, which adjusted prices would leak later splits into.

    Only amount over volume proves a level, so a stock without an amount has no value.
    """
    return from_bars(
        lambda data: np.where(np.isnan(data.at(data.market.carried("amount"))), np.nan, compute(data)),
        "amount volume",
        history,
    )


LOG_PRICE = in_traded_yuan(lambda data: np.log(data.at(data.market.carried("close"))))


@shared
def _return_by_turnover(data: FactorData) -> Floats:
    return data.market.turnover * data.market.returns


def weighted_return(months: int) -> Measure:
    """The plain mean of turnover times return, which is not divided by the mean turnover."""
    return _windowed(rolling_mean, _return_by_turnover, DAYS_IN[months], TURNOVER)


def decayed_return(months: int) -> Measure:
    """`weighted_return` with the day k days back scaled by `exp(-k / (4 * months))`."""
    window = DAYS_IN[months]

    def compute(data: FactorData) -> Floats:
        products, decay = _return_by_turnover(data), np.exp(np.arange(1 - window, 1) / (4 * months))
        total = rolling_weighted_sum(products, decay, rows=data.rows, min_valid=MIN_VALID[window])
        return total / _over(rolling_count, data, products, window)

    return from_bars(compute, TURNOVER, window - 1)


@shared
def _turnover_off_limits(data: FactorData) -> Floats:
    """Daily turnover, NaN on days that close at a price limit, when the limit and not demand sets it."""
    close, (down, up) = data.market.bar("close"), limit_prices(data.market)
    return np.where((close < down + HALF_TICK) | (close > up - HALF_TICK), np.nan, data.market.turnover)


@shared
def _mean_free_turnover(data: FactorData, months: int) -> Floats:
    return mean_over(data, _turnover_off_limits(data), DAYS_IN[months])


def turnover_off_limits(months: int) -> Measure:
    return from_bars(lambda data: _mean_free_turnover(data, months), TURNOVER, DAYS_IN[months] - 1)


def turnover_bias(months: int) -> Measure:
    """`turnover_off_limits` against its own two-year mean."""
    return from_bars(
        lambda data: _mean_free_turnover(data, months) / _mean_free_turnover(data, 24) - 1,
        TURNOVER,
        DAYS_IN[24] - 1,
    )
