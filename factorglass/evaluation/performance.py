"""Return and risk figures of a series of period returns."""

import math

import numpy as np

from factorglass.arrays import Floats
from factorglass.errors import InputError, SettingsError

TRADING_DAYS_A_YEAR = 243
OWN_FIGURES = ("annual_return", "volatility", "sharpe", "max_drawdown", "calmar")
RELATIVE_FIGURES = ("annual_excess", "tracking_error", "information_ratio")


def performance(returns: Floats, benchmark: Floats | None, periods_per_year: float) -> dict[str, float]:
    """Figures of consecutive, non-overlapping simple returns (fractions), oldest first.

    annual_return      compound growth per year; -1 once everything is lost
    volatility         sample standard deviation x sqrt(periods_per_year)
    sharpe             mean x periods_per_year / volatility, with no risk-free rate
    max_drawdown       the deepest fall from a peak, the starting value included, as a positive fraction
    calmar             annual_return / max_drawdown
    and, with a benchmark of the same length:
    annual_excess      annual_return less the benchmark's
    tracking_error     volatility of returns - benchmark
    information_ratio  sharpe of returns - benchmark

    Periods whose return is NaN are skipped. An undefined figure is NaN, never infinite.
    """
    if not 0 < periods_per_year < math.inf:
        raise SettingsError(f"periods_per_year must be a positive number, not {periods_per_year}.")
    returns = np.asarray(returns, dtype=np.float64)
    own = returns[np.isfinite(returns)]
    annual, drawdown = _annual_return(own, periods_per_year), _max_drawdown(own)
    values = (annual, *_risk_and_ratio(own, periods_per_year), drawdown, _ratio(annual, drawdown))
    figures = dict(zip(OWN_FIGURES, values, strict=True))
    if benchmark is None:
        return figures
    benchmark = np.asarray(benchmark, dtype=np.float64)
    if benchmark.shape != returns.shape:
        raise InputError(f"There are {returns.size} returns but {benchmark.size} benchmark returns.")
    both = np.isfinite(returns) & np.isfinite(benchmark)
    own, other = returns[both], benchmark[both]
    excess = _annual_return(own, periods_per_year) - _annual_return(other, periods_per_year)
    relative = (excess, *_risk_and_ratio(own - other, periods_per_year))
    return figures | dict(zip(RELATIVE_FIGURES, relative, strict=True))


def _growth(returns: Floats) -> Floats:
    """What each period multiplies wealth by. Ruin is final."""
    return np.maximum(1 + returns, 0)


def _annual_return(returns: Floats, periods_per_year: float) -> float:
    if not len(returns):
        return math.nan
    with np.errstate(over="ignore"):
        annual = float(_growth(returns).prod() ** (periods_per_year / len(returns)) - 1)
    return annual if math.isfinite(annual) else math.nan


def _max_drawdown(returns: Floats) -> float:
    wealth = _growth(returns).cumprod()
    peaks = np.maximum.accumulate(np.maximum(wealth, 1))
    return 1 - float((wealth / peaks).min()) if len(returns) else math.nan


def _risk_and_ratio(returns: Floats, periods_per_year: float) -> tuple[float, float]:
    if len(returns) < 2:
        return math.nan, math.nan
    mean = float(returns.sum()) / len(returns)
    risk = math.sqrt(float(np.square(returns - mean).sum()) / (len(returns) - 1) * periods_per_year)
    return risk, _ratio(mean * periods_per_year, risk)


def _ratio(gain: float, risk: float) -> float:
    # The spread of a constant series is rounding error, not risk.
    return gain / risk if risk > 1e-12 else math.nan
