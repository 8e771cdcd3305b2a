"""Oddities in the bars that a person should look at. They are reported, never repaired."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from factorglass.arrays import Days, Flags, Floats
from factorglass.market.calendar import distinct_days
from factorglass.market.limits import HALF_TICK, limit_prices
from factorglass.market.market import Market

FINDINGS = pl.Schema({"date": pl.Date, "code": pl.String, "check": pl.String, "detail": pl.String})
ROUNDING = 3 * HALF_TICK
"""Vendors' prices are often a tick off; the further half tick keeps float error out of the comparison."""
FACTOR_ROUNDING = 0.002
"""Vendors give adjustment factors to three decimals."""
VWAP_ROUNDING = 0.01
"""Volumes and amounts come rounded to lots and thousands."""
LONGEST_HOLIDAY = np.timedelta64(12, "D")


def _stock_days(market: Market, check: str, found: Flags, template: str, *values: Floats) -> pl.DataFrame:
    """One finding for each True cell, with that cell of each of `values` in the template's braces."""
    rows, columns = np.nonzero(found)
    numbers = [pl.lit(pl.Series(value[rows, columns].round(4))) for value in values]
    cells = pl.DataFrame({"date": market.dates[rows], "code": market.codes.gather(columns)})
    return cells.with_columns(check=pl.lit(check), detail=pl.format(template, *numbers))


def _whole_days(days: Days, detail: str) -> pl.DataFrame:
    return pl.DataFrame([(day, None, "calendar", detail) for day in days.tolist()], FINDINGS, orient="row")


def _cash_dividends(market: Market, wanted: Flags) -> Floats:
    """Cash per share that went ex since the stock's previous trade, on the `wanted` days; 0 on the others."""
    cash = np.zeros(market.shape)
    if not market.has("dividends.cash_per_share") or not wanted.any():
        return cash
    rows, columns = np.nonzero(wanted)
    last_trade = pl.Series(market.previous("date")[rows, columns]).cast(pl.Int32).cast(pl.Date)
    trades = pl.DataFrame(
        {"ex_date": market.dates[rows], "since": last_trade, "row": rows, "column": columns}
    )
    paid = market.inputs["dividends"].drop_nulls("cash_per_share").sort("ex_date").collect()
    paid = (
        paid.with_columns(column=market.columns_of(paid["code"]))
        .join_asof(trades, on="ex_date", by="column", strategy="forward", check_sortedness=False)
        .filter(pl.col("ex_date") > pl.col("since"))
    )
    np.add.at(cash, (paid["row"].to_numpy(), paid["column"].to_numpy()), paid["cash_per_share"].to_numpy())
    return cash


def _pre_close(market: Market) -> Iterator[pl.DataFrame]:
    """A reference price that no corporate action in the inputs can explain."""
    given, previous = market.bar("pre_close"), market.previous("close")

    def mismatches(found: Flags, reason: str, *values: Floats) -> pl.DataFrame:
        template = "pre_close is {} after a close of {}, " + reason
        return _stock_days(market, "pre_close", found, template, given, previous, *values)

    implied = previous * market.previous("adj_factor") / market.bar("adj_factor")
    off = np.abs(given - implied) > ROUNDING + FACTOR_ROUNDING * np.abs(previous - implied)
    yield mismatches(off, "where adj_factor implies {}", implied)

    # Without a factor, a lower price is taken for an ex-rights day unless the inputs can rule that out.
    unproven = np.isnan(implied) & ~np.isnan(given + previous)
    cash = _cash_dividends(market, unproven)
    shares = "total_shares" if market.has("bars.total_shares") else "float_shares"
    share_step = market.bar(shares) / market.previous(shares)
    reverse_split = share_step < 0.99
    too_high = unproven & (given > previous - cash + ROUNDING) & ~reverse_split
    yield mismatches(too_high & (cash == 0), "with no sign of a reverse split")
    yield mismatches(too_high & (cash > 0), "in spite of a dividend of {}", cash)
    if market.has("dividends.cash_per_share", "bars.total_shares"):
        too_low = unproven & (share_step == 1) & (given < previous - cash - ROUNDING)
        yield mismatches(too_low, "with a dividend of {} and no new shares", cash)


def _limits(market: Market) -> Iterator[pl.DataFrame]:
    down, up = limit_prices(market)
    highest, lowest = (
        pick(market.bar(column), market.bar("close"))
        for pick, column in ((np.fmax, "high"), (np.fmin, "low"))
    )
    yield _stock_days(market, "limit", highest > up + ROUNDING, "traded at {}, limit up {}", highest, up)
    yield _stock_days(market, "limit", lowest < down - ROUNDING, "traded at {}, limit down {}", lowest, down)


def _impossible_prices(market: Market) -> Iterator[pl.DataFrame]:
    low, high = market.bar("low"), market.bar("high")
    for column in ("open", "high", "low", "close", "pre_close"):
        price = market.bar(column)
        yield _stock_days(market, "price", price <= 0, column + " is {}", price)
    for name, price, slack in (
        ("open", market.bar("open"), HALF_TICK),
        ("close", market.bar("close"), HALF_TICK),
        ("amount / volume", market.vwap, ROUNDING + VWAP_ROUNDING * high),
    ):
        outside = (price < low - slack) | (price > high + slack)
        yield _stock_days(market, "price", outside, name + " is {}, low {}, high {}", price, low, high)


def _calendar(market: Market) -> Iterator[pl.DataFrame]:
    days, counts = market.dates, market.traded.sum(axis=1)
    earlier = market.calendar[: -len(days)][-1:]
    before = np.concatenate([earlier if len(earlier) else days[:1], days[:-1]])
    yield _whole_days(days[counts == 0], "a trading day without any trade")
    thin = (counts[1:] > 0) & (2 * counts[1:] < counts[:-1])
    yield _whole_days(days[1:][thin], "fewer than half as many stocks as the day before")
    yield _whole_days(days[~np.is_busday(days)], "bars on a weekend")
    if market.has("index.date"):
        missing = np.setdiff1d(distinct_days(market.inputs["index"]), market.calendar)
        yield _whole_days(
            missing[(missing > before[0]) & (missing < days[-1])], "an index closed, but no bars"
        )
    sessions = distinct_days(market.inputs["calendar"]) if market.has("calendar.date") else days[:0]
    covered = (np.searchsorted(sessions, before, side="right") > 0) & (
        np.searchsorted(sessions, days) < len(sessions)
    )
    yield _whole_days(days[covered & np.is_busday(days) & ~np.isin(days, sessions)], "bars on a holiday")
    long_break = ~covered & (days - before > LONGEST_HOLIDAY)
    yield _whole_days(days[long_break], "the first bars after a break longer than any holiday")


def check_bars(market: Market) -> pl.DataFrame:
    """Findings on the market's dates: date, code (null for a whole day), check and detail, in that order.

    `check` is `pre_close`, `limit`, `price` or `calendar`. A check whose columns are absent finds nothing,
    and neither a suspension nor a plausible ex-rights day is a finding.
    """
    findings = [pl.DataFrame(schema=FINDINGS)]
    if market.traded.size:
        # Impossible prices are findings here, and may be divided by on the way.
        with np.errstate(divide="ignore", invalid="ignore"):
            for check in (_pre_close, _limits, _impossible_prices, _calendar):
                findings.extend(check(market))
    return pl.concat(findings).sort(FINDINGS.names())
