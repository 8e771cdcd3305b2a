"""The last few days' trading, which the month- and year-long factors of the published sets average away."""

from factorglass.arrays import Floats
from factorglass.factors import trading
from factorglass.factors.definition import FactorData, Family, from_bars
from factorglass.factors.trading import DAYS_IN, MONTH, mean_over

recent = Family("recent", "recent trading")


def _surge(data: FactorData) -> Floats:
    amount = data.market.bar("amount")
    return data.at(amount) / mean_over(data, amount, MONTH) - 1


def _close_over(data: FactorData, prices: Floats) -> Floats:
    return data.at(data.market.bar("close")) / data.at(prices) - 1


RECENT_FACTORS = (
    recent("return_1d", "Return over the last day", trading.past_return(1, 0)),
    recent("return_5d", "Return over the past five days", trading.past_return(5, 0)),
    recent("return_3m", "Return over the past three months", trading.past_return(DAYS_IN[3], 0)),
    recent("volatility", "Volatility of daily returns, past month", trading.volatility(MONTH)),
    recent("price", "Log of the traded close", trading.LOG_PRICE),
    recent(
        "surge",
        "The day's traded value over the past month's mean, less 1",
        from_bars(_surge, "amount", MONTH - 1),
    ),
    recent(
        "over_vwap",
        "The close over the day's mean traded price, less 1",
        from_bars(lambda data: _close_over(data, data.market.vwap), "amount volume"),
    ),
    recent(
        "over_low",
        "The close over the day's low, less 1",
        from_bars(lambda data: _close_over(data, data.market.bar("low")), "low"),
    ),
)
