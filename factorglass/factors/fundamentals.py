"""Measures from financial statements, dividends and holder counts."""

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.factors.definition import FactorData, Measure, shared
from factorglass.factors.trading import market_value
from factorglass.market.statements import Item, Statements, positive, ratio


@shared
def statements_of(data: FactorData) -> Statements:
    return Statements.latest(data.market)


@shared
def _in_force(data: FactorData) -> Ints:
    return statements_of(data).in_force(data.market.dates[data.rows])


def reported(data: FactorData, item: Item) -> Floats:
    """A figure from each stock's latest statements as known on each row, shape (rows, stocks)."""
    return statements_of(data).spread(item, _in_force(data))


def from_statements(item: Item, columns: str) -> Measure:
    """A measure that needs only these `columns` of `statements`, separated by spaces."""
    return Measure(lambda data: reported(data, item), tuple(f"statements.{name}" for name in columns.split()))


def to_value(item: Item, columns: str, shares: str) -> Measure:
    """A figure over market value: the close times `shares`, a column of `bars`."""
    inputs = (*from_statements(item, columns).inputs, "bars.close", f"bars.{shares}")
    return Measure(lambda data: ratio(reported(data, item), market_value(data, shares)), inputs)


def balance_to_value(column: str, shares: str) -> Measure:
    return to_value(column, column, shares)


def flow_to_value(column: str, shares: str) -> Measure:
    return to_value(lambda s: s.ttm(column), column, shares)


def yearly_growth(column: str) -> Measure:
    return from_statements(lambda s: s.yoy(column), column)


def _divisor(statements: Statements, column: str) -> Floats:
    """Dividing by negative equity would turn a loss into a return."""
    return positive(statements[column]) if column == "equity" else statements[column]


def quotient(top: str, bottom: str) -> Measure:
    """One line over another, both as reported."""
    return from_statements(lambda s: ratio(s[top], _divisor(s, bottom)), f"{top} {bottom}")


def trailing_quotient(flow: str, balance: str) -> Measure:
    """A flow of the last twelve months over a closing balance."""
    return from_statements(lambda s: ratio(s.ttm(flow), _divisor(s, balance)), f"{flow} {balance}")


def gross_profit(statements: Statements) -> Floats:
    return statements["revenue"] - statements["cogs"]


def overheads(statements: Statements) -> Floats:
    """Research was part of administrative expense until 2018, so only their sum has no break."""
    return statements["admin_exp"] + np.nan_to_num(statements["rd_exp"])


def accruals(statements: Statements) -> Floats:
    return statements.ttm("pretax_profit") - statements.ttm("ocf")


def current_ratio(statements: Statements) -> Floats:
    return ratio(statements["current_assets"], statements["current_liab"])


def quick_ratio(statements: Statements) -> Floats:
    return ratio(statements["current_assets"] - statements["inventory"], statements["current_liab"])


def return_on_equity(statements: Statements) -> Floats:
    """Year-to-date profit over closing equity."""
    return statements["net_profit"] / positive(statements["equity"])


def _cash_productivity(data: FactorData) -> Floats:
    premium = market_value(data, "float_shares") + reported(
        data, lambda s: s["noncurrent_liab"] - s["total_assets"]
    )
    return ratio(premium, reported(data, "money"))


def _growth_at_price(statements: Statements) -> Floats:
    """Over market value, this is the growth of trailing profit divided by a positive P/E."""
    return statements.yoy(lambda s: s.ttm("net_profit")) * positive(statements.ttm("net_profit"))


def _dividend_yield(data: FactorData) -> Floats:
    """NaN while the year holds a payment from before the stock's first bar, whose share count is unknown."""
    market = data.market
    paid = market.inputs["dividends"].sort("ex_date").collect()
    paid = paid.filter(market.columns_of(paid["code"]) >= 0)
    ex_dates, stocks = paid["ex_date"].to_numpy(), market.columns_of(paid["code"])
    ex_rows = np.minimum(np.searchsorted(market.dates, ex_dates), len(market.dates) - 1)
    cash = paid["cash_per_share"].to_numpy() * market.previous("total_shares")[ex_rows, stocks]
    days = market.dates[data.rows]
    year_before = days - np.timedelta64(365, "D")
    starts, ends = (np.searchsorted(ex_dates, edge, side="right") for edge in (year_before, days))
    totals = [
        np.bincount(stocks[a:b], cash[a:b], len(market.codes)) for a, b in zip(starts, ends, strict=True)
    ]
    return ratio(np.array(totals), market_value(data, "total_shares"))


def _stake_growth(data: FactorData) -> Floats:
    holders = Statements.latest(data.market, "holders")
    return holders.spread(
        lambda s: ratio(s.earlier(4)["holder_count"], s["holder_count"]) - 1,
        holders.in_force(data.market.dates[data.rows]),
    )


SALES_GROWTH = yearly_growth("revenue")
TRAILING_ROE = trailing_quotient("net_profit", "equity")
TRAILING_ROA = trailing_quotient("net_profit", "total_assets")
ASSET_TURNOVER = from_statements(
    lambda s: ratio(s.ttm("revenue"), s.avg("total_assets")), "revenue total_assets"
)
CURRENT_RATIO = from_statements(current_ratio, "current_assets current_liab")
GROWTH_AT_PRICE = to_value(_growth_at_price, "net_profit", "total_shares")
CASH_PRODUCTIVITY = Measure(
    _cash_productivity,
    (
        "statements.noncurrent_liab",
        "statements.total_assets",
        "statements.money",
        "bars.close",
        "bars.float_shares",
    ),
)
# 365 calendar days hold at most 261 weekdays.
DIVIDEND_YIELD = Measure(
    _dividend_yield, ("dividends.cash_per_share", "bars.close", "bars.total_shares"), 261
)
STAKE_GROWTH = Measure(_stake_growth, ("holders.holder_count",))
