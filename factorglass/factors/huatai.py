"""Huatai Securities' 70 factors (2020), except the three on analysts' sentiment.

The suffix `_q` means year to date, not a single quarter.
"""

from collections.abc import Callable

from factorglass.factors import fundamentals, market_risk, technical, trading
from factorglass.factors.definition import Factor, Family, Measure
from factorglass.factors.fundamentals import (
    balance_to_value,
    flow_to_value,
    from_statements,
    gross_profit,
    quotient,
    return_on_equity,
    yearly_growth,
)
from factorglass.factors.trading import DAYS_IN
from factorglass.market.statements import positive, ratio

value = Family("ht", "valuation", +1)
growth = Family("ht", "growth", +1)
quality = Family("ht", "quality", +1)
leverage = Family("ht", "leverage", -1)
size = Family("ht", "size", -1)
momentum = Family("ht", "momentum", -1)
volatility = Family("ht", "volatility", -1)
price = Family("ht", "price", -1)
beta = Family("ht", "beta", -1)
turnover = Family("ht", "turnover", -1)
holders = Family("ht", "holders", +1)
chart = Family("ht", "technical", -1)

TOTAL = "total_shares"
_PERIODS = {1: "past month", 3: "past 3 months", 6: "past 6 months", 12: "past year"}


def _each_period(
    family: Family, stem: str, description: str, measure: Callable[[int], Measure]
) -> list[Factor]:
    return [family(f"{stem}_{n}m", f"{description}, {period}", measure(n)) for n, period in _PERIODS.items()]


HUATAI_FACTORS = (
    value("EP", "Trailing net profit over total value", flow_to_value("net_profit", TOTAL)),
    value(
        "EPcut", "Trailing recurring profit over total value", flow_to_value("net_profit_recurring", TOTAL)
    ),
    value("BP", "Book equity over total value", balance_to_value("equity", TOTAL)),
    value("SP", "Trailing revenue over total value", flow_to_value("revenue", TOTAL)),
    value("NCFP", "Trailing net cash flow over total value", flow_to_value("net_cash_flow", TOTAL)),
    value("OCFP", "Trailing operating cash flow over total value", flow_to_value("ocf", TOTAL)),
    value("DP", "Cash dividends of the past year over total value", fundamentals.DIVIDEND_YIELD),
    value("G/PE", "Growth in trailing net profit over P/E, if profitable", fundamentals.GROWTH_AT_PRICE),
    growth("Sales_G_q", "Growth in revenue, year on year", fundamentals.SALES_GROWTH),
    growth("Profit_G_q", "Growth in net profit, year on year", yearly_growth("net_profit")),
    growth("OCF_G_q", "Growth in operating cash flow, year on year", yearly_growth("ocf")),
    growth(
        "ROE_G_q",
        "Growth in return on equity, year on year",
        from_statements(lambda s: s.yoy(return_on_equity), "net_profit equity"),
    ),
    quality("ROE_q", "Year-to-date net profit over book equity", quotient("net_profit", "equity")),
    quality("ROE_ttm", "Trailing net profit over book equity", fundamentals.TRAILING_ROE),
    quality("ROA_q", "Year-to-date net profit over total assets", quotient("net_profit", "total_assets")),
    quality("ROA_ttm", "Trailing net profit over total assets", fundamentals.TRAILING_ROA),
    quality(
        "grossprofitmargin_q",
        "Year-to-date gross profit over revenue",
        from_statements(lambda s: ratio(gross_profit(s), s["revenue"]), "revenue cogs"),
    ),
    quality(
        "grossprofitmargin_ttm",
        "Trailing gross profit over revenue",
        from_statements(lambda s: ratio(s.ttm(gross_profit), s.ttm("revenue")), "revenue cogs"),
    ),
    quality(
        "profitmargin_q",
        "Year-to-date recurring profit over revenue",
        quotient("net_profit_recurring", "revenue"),
    ),
    quality(
        "profitmargin_ttm",
        "Trailing recurring profit over revenue",
        from_statements(
            lambda s: ratio(s.ttm("net_profit_recurring"), s.ttm("revenue")), "net_profit_recurring revenue"
        ),
    ),
    quality(
        "assetturnover_q",
        "Year-to-date revenue over average assets",
        from_statements(lambda s: ratio(s["revenue"], s.avg("total_assets")), "revenue total_assets"),
    ),
    quality("assetturnover_ttm", "Trailing revenue over average assets", fundamentals.ASSET_TURNOVER),
    quality(
        "operationcashflowratio_q",
        "Year-to-date operating cash flow over net profit, if profitable",
        from_statements(lambda s: s["ocf"] / positive(s["net_profit"]), "ocf net_profit"),
    ),
    quality(
        "operationcashflowratio_ttm",
        "Trailing operating cash flow over net profit, if profitable",
        from_statements(lambda s: s.ttm("ocf") / positive(s.ttm("net_profit")), "ocf net_profit"),
    ),
    leverage("financial_leverage", "Total assets over book equity", quotient("total_assets", "equity")),
    leverage("debtequityratio", "Long-term debt over book equity", quotient("noncurrent_liab", "equity")),
    leverage("cashratio", "Cash over current liabilities", quotient("money", "current_liab"), +1),
    leverage("currentratio", "Current assets over current liabilities", fundamentals.CURRENT_RATIO, +1),
    size("ln_capital", "Log of total market value", trading.log_value(TOTAL)),
    momentum(
        "HAlpha", "Monthly alpha over the Shanghai Composite, past five years", market_risk.MONTHLY_ALPHA
    ),
    *_each_period(momentum, "return", "Return", lambda n: trading.past_return(DAYS_IN[n], 0)),
    *_each_period(momentum, "wgt_return", "Mean of daily return times turnover", trading.weighted_return),
    *_each_period(
        momentum,
        "exp_wgt_return",
        "Mean of daily return times turnover, recent days counting more",
        trading.decayed_return,
    ),
    *_each_period(
        volatility,
        "std_FF3factor",
        "Volatility net of the market, size and value",
        lambda n: market_risk.three_factor_volatility(DAYS_IN[n]),
    ),
    *_each_period(volatility, "std", "Volatility of daily returns", lambda n: trading.volatility(DAYS_IN[n])),
    price("ln_price", "Log of the share price as traded", trading.LOG_PRICE),
    beta("beta", "Monthly beta to the Shanghai Composite, past five years", market_risk.MONTHLY_BETA),
    *_each_period(turnover, "turn", "Mean daily turnover without limit days", trading.turnover_off_limits),
    *_each_period(turnover, "bias_turn", "Turnover against its two-year mean", trading.turnover_bias),
    holders(
        "holder_avgpctchange", "Growth in the average holder's stake, year on year", fundamentals.STAKE_GROWTH
    ),
    chart("DIF", "10-day minus 30-day exponential mean of the price, in yuan", technical.DIF),
    chart("DEA", "15-day exponential mean of DIF", technical.DEA),
    chart("MACD", "Twice the gap between DIF and DEA", technical.MACD),
    chart("RSI", "Rises as a percentage of all price moves, smoothed over 20 days", technical.RSI),
    chart("PSY", "Percentage of days that the price rose, past month", technical.PSY),
    chart("BIAS", "Percentage by which the price is above its 20-day mean", technical.BIAS),
)
