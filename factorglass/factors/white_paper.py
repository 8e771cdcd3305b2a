"""The 56 factors of Tsinghua's A-share factor white paper (2018). The set carries no directions."""

import numpy as np

from factorglass.factors import fundamentals, market_risk, trading
from factorglass.factors.definition import Family
from factorglass.factors.fundamentals import (
    accruals,
    balance_to_value,
    current_ratio,
    flow_to_value,
    from_statements,
    gross_profit,
    overheads,
    quick_ratio,
    quotient,
    to_value,
    trailing_quotient,
    yearly_growth,
)
from factorglass.market.statements import ratio

friction = Family("wp", "trading frictions")
momentum = Family("wp", "momentum")
value = Family("wp", "value")
growth = Family("wp", "growth")
profit = Family("wp", "profitability")
liquidity = Family("wp", "financial liquidity")

FLOAT = "float_shares"
QUICK_ITEMS = "current_assets inventory current_liab"

WHITE_PAPER_FACTORS = (
    friction("size", "Log of float market value", trading.log_value(FLOAT)),
    friction("beta", "Sensitivity to the market's daily return, past year", market_risk.BETA),
    friction("betad", "Beta on the market's below-average days, past year", market_risk.DOWNSIDE_BETA),
    friction("idvol", "Volatility net of the market, past year", market_risk.RESIDUAL_VOLATILITY),
    friction("total_vol", "Volatility of daily returns, past year", trading.volatility(250)),
    friction("idskew", "Skew of daily returns net of the market, past year", market_risk.RESIDUAL_SKEW),
    friction("skew", "Skew of daily returns, past year", market_risk.SKEW),
    friction("coskew", "Sensitivity to the square of the market's return, past year", market_risk.COSKEW),
    friction("turn", "Mean daily turnover, past year", trading.MEAN_TURNOVER),
    friction("std_turn", "Volatility of daily turnover, past month", trading.TURNOVER_SPREAD),
    friction("volumed", "Mean daily traded value, past year", trading.MEAN_AMOUNT),
    friction("std_dvol", "Volatility of daily traded value, past month", trading.AMOUNT_SPREAD),
    friction("retnmax", "Best daily return, past month", trading.BEST_DAY),
    friction("illq", "Price move per million yuan traded (Amihud), past year", trading.PRICE_IMPACT),
    friction("LM", "Days without a trade, adjusted for turnover, past month", trading.IDLE_DAYS),
    friction("sharechg", "Growth in float shares over a year, splits included", trading.SHARE_GROWTH),
    friction("age", "Years since listing", trading.AGE),
    momentum("mom12", "Return over the past year, skipping the last month", trading.past_return(250, 20)),
    momentum("mom6", "Return over six months, skipping the last month", trading.past_return(125, 20)),
    momentum("momchg", "Six-month momentum minus the six months before's return", trading.MOMENTUM_CHANGE),
    momentum("imom", "Past year's return net of the market, skipping a month", market_risk.RESIDUAL_MOMENTUM),
    momentum("lagretn", "Return over the past month", trading.past_return(20, 0)),
    value("BM", "Book equity over float value", balance_to_value("equity", FLOAT)),
    value("AM", "Total assets over float value", balance_to_value("total_assets", FLOAT)),
    value("LEV", "Total liabilities over float value", balance_to_value("total_liab", FLOAT)),
    value("EP", "Trailing net profit over float value", flow_to_value("net_profit", FLOAT)),
    value("CFP", "Trailing net cash flow over float value", flow_to_value("net_cash_flow", FLOAT)),
    value("OCFP", "Trailing operating cash flow over float value", flow_to_value("ocf", FLOAT)),
    value("DP", "Cash dividends of the past year over total value", fundamentals.DIVIDEND_YIELD),
    value("SP", "Trailing revenue over float value", flow_to_value("revenue", FLOAT)),
    growth("AG", "Growth in total assets, year on year", yearly_growth("total_assets")),
    growth("LG", "Growth in total liabilities, year on year", yearly_growth("total_liab")),
    growth("BVEG", "Growth in book equity, year on year", yearly_growth("equity")),
    growth("INVG", "Growth in inventory, year on year", yearly_growth("inventory")),
    growth(
        "INVchg",
        "A year's change in inventory over average assets",
        from_statements(
            lambda s: ratio(s["inventory"] - s.earlier(4)["inventory"], s.avg("total_assets")),
            "inventory total_assets",
        ),
    ),
    growth("SG", "Growth in revenue, year on year", fundamentals.SALES_GROWTH),
    growth(
        "SgINVg",
        "Revenue growth minus inventory growth",
        from_statements(lambda s: s.yoy("revenue") - s.yoy("inventory"), "revenue inventory"),
    ),
    growth("PMG", "Growth in operating profit, year on year", yearly_growth("operating_profit")),
    growth("TAXchg", "Growth in income tax, year on year", yearly_growth("income_tax")),
    growth(
        "ACC",
        "Accruals (pre-tax profit not backed by operating cash) over average assets",
        from_statements(
            lambda s: ratio(accruals(s), s.avg("total_assets")), "pretax_profit ocf total_assets"
        ),
    ),
    growth(
        "ACCP",
        "Accruals over the size of trailing net profit",
        from_statements(
            lambda s: ratio(accruals(s), np.abs(s.ttm("net_profit"))), "pretax_profit ocf net_profit"
        ),
    ),
    profit("ROE", "Trailing net profit over book equity", fundamentals.TRAILING_ROE),
    profit("ROA", "Trailing net profit over total assets", fundamentals.TRAILING_ROA),
    profit(
        "PA",
        "Trailing gross profit over average assets",
        from_statements(
            lambda s: ratio(s.ttm(gross_profit), s.avg("total_assets")), "revenue cogs total_assets"
        ),
    ),
    profit("CT", "Trailing revenue over average assets", fundamentals.ASSET_TURNOVER),
    profit("cash", "Cash over total assets", quotient("money", "total_assets")),
    profit(
        "cashpr", "Float value plus long-term debt less assets, over cash", fundamentals.CASH_PRODUCTIVITY
    ),
    profit(
        "RD",
        "Trailing administrative and research expense over float value",
        to_value(lambda s: s.ttm(overheads), "admin_exp", FLOAT),
    ),
    profit(
        "RDsales",
        "Trailing administrative and research expense over revenue",
        from_statements(lambda s: ratio(s.ttm(overheads), s.ttm("revenue")), "admin_exp revenue"),
    ),
    liquidity("CR", "Current assets over current liabilities", fundamentals.CURRENT_RATIO),
    liquidity(
        "QR",
        "Current assets less inventory, over current liabilities",
        from_statements(quick_ratio, QUICK_ITEMS),
    ),
    liquidity(
        "CFdebt",
        "Trailing operating cash flow over average liabilities",
        from_statements(lambda s: ratio(s.ttm("ocf"), s.avg("total_liab")), "ocf total_liab"),
    ),
    liquidity("salecash", "Trailing revenue over cash", trailing_quotient("revenue", "money")),
    liquidity("saleinv", "Trailing revenue over inventory", trailing_quotient("revenue", "inventory")),
    liquidity(
        "CRG",
        "Growth in the current ratio, year on year",
        from_statements(lambda s: s.yoy(current_ratio), "current_assets current_liab"),
    ),
    liquidity(
        "QRG",
        "Growth in the quick ratio, year on year",
        from_statements(lambda s: s.yoy(quick_ratio), QUICK_ITEMS),
    ),
)
