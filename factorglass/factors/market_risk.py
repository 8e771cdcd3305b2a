"""Measures from regressing each stock's return on the market's, and on size and value portfolios'."""

from collections.abc import Callable
from datetime import date
from itertools import pairwise

import numpy as np
import polars as pl

from factorglass.arrays import Flags, Floats, Ints
from factorglass.factors.definition import FactorData, Measure, from_bars, shared
from factorglass.factors.fundamentals import statements_of
from factorglass.factors.trading import MIN_VALID, MONTH, YEAR
from factorglass.kernels.regression import RollingMoments, windows_of
from factorglass.market.market import Market

SSE_COMPOSITE = "000001.SH"
_LONGEST_MONTH = 23


def _row_means(values: Floats, weights: Floats | Flags) -> Floats:
    """The weighted mean of each row, skipping NaN.

    Summed from left to right: `np.sum` groups its terms by the row's width, so a stock that lists later
    would change the last bits of today's result.
    """
    products = values * weights
    present = ~np.isnan(products)
    top, bottom = (np.cumsum(np.where(present, part, 0.0), axis=1)[:, -1] for part in (products, weights))
    return top / bottom


@shared
def _opening_value(data: FactorData) -> Floats:
    return data.market.previous("close") * data.market.previous("float_shares")


@shared
def _market_return(data: FactorData) -> Floats:
    """The mean return of the stocks that traded, weighted by the day before's float value; shape (days,)."""
    return _row_means(data.market.returns, _opening_value(data))


def _against_market(data: FactorData, min_valid: int, include: Flags | None = None) -> RollingMoments:
    return RollingMoments(
        data.market.returns, {"m": _market_return(data)}, data.rows, YEAR, min_valid, include
    )


@shared
def _whole_year(data: FactorData) -> RollingMoments:
    return _against_market(data, MIN_VALID[YEAR])


def _downside_beta(data: FactorData) -> Floats:
    market = windows_of(_market_return(data), data.rows, YEAR)
    below_mean = market < _row_means(market, np.ones_like(market))[:, None]
    slope = _against_market(data, 50, below_mean).fit("m").slopes[0]
    return np.where(np.isnan(_whole_year(data).count), np.nan, slope)


def _residual_momentum(data: FactorData) -> Floats:
    """The sum of `r - slope * m`, which is the intercept times the number of days."""
    before_last_month = np.tile(np.arange(YEAR) < YEAR - MONTH, (len(data.rows), 1))
    moments = _against_market(data, 110, before_last_month)
    return moments.fit("m").intercept * moments.count


def _skew(data: FactorData) -> Floats:
    return RollingMoments(data.market.returns, {}, data.rows, YEAR, MIN_VALID[YEAR]).skew()


def _yearly(compute: Callable[[FactorData], Floats]) -> Measure:
    return from_bars(compute, "float_shares", YEAR - 1)


BETA = _yearly(lambda data: _whole_year(data).fit("m").slopes[0])
DOWNSIDE_BETA = _yearly(_downside_beta)
RESIDUAL_VOLATILITY = _yearly(lambda data: _whole_year(data).residual_std("m"))
RESIDUAL_SKEW = _yearly(lambda data: _whole_year(data).skew("m"))
COSKEW = _yearly(lambda data: _whole_year(data).fit("m", "mm").slopes[1])
RESIDUAL_MOMENTUM = _yearly(_residual_momentum)
SKEW = from_bars(_skew, history=YEAR - 1)


def _size_value_portfolios(size: Floats, equity: Floats, traded: Flags) -> list[Flags]:
    """Who is in each of six portfolios: small then big stocks, each at low, middle and high book to price."""
    book_to_price = equity / size
    sized = traded & (size > 0)
    valued = sized & (book_to_price > 0)
    if not valued.any():
        return [valued] * 6
    small = size <= np.median(size[sized])
    grade = np.searchsorted(np.quantile(book_to_price[valued], [0.3, 0.7]), book_to_price)
    return [valued & half & (grade == third) for half in (small, ~small) for third in range(3)]


@shared
def _three_factors(data: FactorData) -> dict[str, Floats]:
    """Daily returns of the market (m), SMB (s) and HML (h); the last two are NaN if a portfolio is empty."""
    market, statements = data.market, statements_of(data)
    months = market.dates.astype("datetime64[M]")
    month_ends = np.flatnonzero(months[1:] != months[:-1])
    equities = statements.spread("equity", statements.in_force(market.dates[month_ends]))
    six = np.full((6, len(months)), np.nan)
    for (formed, last), equity in zip(pairwise([*month_ends, len(months) - 1]), equities, strict=True):
        held = slice(formed + 1, last + 1)
        returns, values = market.returns[held], _opening_value(data)[held]
        for i, members in enumerate(
            _size_value_portfolios(market.total_mv[formed], equity, market.traded[formed])
        ):
            if members.any():
                six[i, held] = _row_means(returns[:, members], values[:, members])
    small_minus_big = ((six[0] + six[1] + six[2]) - (six[3] + six[4] + six[5])) / 3
    high_minus_low = ((six[2] + six[5]) - (six[0] + six[3])) / 2
    return {"m": _market_return(data), "s": small_minus_big, "h": high_minus_low}


def three_factor_volatility(window: int) -> Measure:
    """The standard deviation of the daily return that the market, size and value leave unexplained."""

    def compute(data: FactorData) -> Floats:
        moments = RollingMoments(
            data.market.returns, _three_factors(data), data.rows, window, MIN_VALID[window]
        )
        return moments.residual_std("m", "s", "h")

    inputs = ("bars.close", "bars.float_shares", "bars.total_shares", "statements.equity")
    return Measure(compute, inputs, window - 1 + _LONGEST_MONTH)


def _index_closes(market: Market) -> Floats:
    """The Shanghai Composite on each of the market's days; NaN where the `index` table lacks it."""
    index = market.inputs["index"].filter(pl.col("index_code") == SSE_COMPOSITE)
    days = pl.LazyFrame({"date": market.dates})
    return days.join(index, on="date", how="left", maintain_order="left").collect()["close"].to_numpy()


def _prices_since(market: Market, start: date) -> Market:
    """The same stocks from another start, prices only, so that other factors don't load five years."""
    wanted = ("code", "date", "close", "pre_close", "adj_factor", "volume")
    bars = market.inputs["bars"].select(name for name in wanted if market.has(f"bars.{name}"))
    return Market({**market.inputs, "bars": bars}, start)


def _period_returns(market: Market, ends: Ints) -> tuple[Floats, Floats]:
    """The stocks' and the index's returns between successive rows; NaN for a stock that didn't trade."""
    close, index_close = market.carried("close"), _index_closes(market)
    stocks, index = np.full((len(ends), len(market.codes)), np.nan), np.full(len(ends), np.nan)
    for period, (before, end) in enumerate(pairwise(ends), start=1):
        if before >= 0:
            days = slice(before + 1, end + 1)
            change = close[end] * market.adjustment[days].prod(axis=0) / close[before] - 1
            stocks[period] = np.where(market.traded[days].any(axis=0), change, np.nan)
            index[period] = index_close[end] / index_close[before] - 1
    return stocks, index


@shared
def _against_index(data: FactorData) -> tuple[Floats, Floats]:
    """Intercept and slope of the last 60 complete months' returns on the index's; needs 24 of them.

    A month is complete from its last weekday on. Its last trading day won't do, because on that day the
    bars can't yet tell that only holidays remain.
    """
    days = data.market.dates[data.rows]
    first, last = days[[0, -1]].astype("datetime64[M]")
    month = np.timedelta64(1, "M")
    month_starts = np.arange(first - 61 * month, last + 2 * month, month).astype("datetime64[D]")
    last_weekdays = np.busday_offset(month_starts[1:], -1, roll="forward")
    prices = _prices_since(data.market, month_starts[0].item())
    stocks, index = _period_returns(prices, prices.rows_of(last_weekdays))
    months, month_of_row = np.unique(np.searchsorted(last_weekdays, days, "right") - 1, return_inverse=True)
    fit = RollingMoments(stocks, {"m": index}, months, 60, 24).fit("m")
    return fit.intercept[month_of_row], fit.slopes[0][month_of_row]


MONTHLY_ALPHA = Measure(lambda data: _against_index(data)[0], ("bars.close", "index.close"))
MONTHLY_BETA = Measure(lambda data: _against_index(data)[1], MONTHLY_ALPHA.inputs)
