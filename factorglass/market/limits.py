"""Daily price limits of China's exchanges, by board, date and ST status."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from factorglass.arrays import Days, Flags, Floats, Ints
from factorglass.market.market import Market

HALF_TICK = 0.005
# Where prices are estimates, a day at one price is locked if it moves by this much of the limit.
_SHARE_OF_LIMIT = 0.45


class Board(IntEnum):
    OTHER = 0
    MAIN = 1
    CHINEXT = 2
    STAR = 3
    BEIJING = 4


_CODE_PATTERNS = {
    Board.MAIN: r"^(60\d{4}(\.SH)?|00\d{4}(\.SZ)?)$",
    Board.CHINEXT: r"^30\d{4}(\.SZ)?$",
    Board.STAR: r"^68[89]\d{3}(\.SH)?$",
    Board.BEIJING: r"^([48]\d{5}|920\d{3})(\.BJ)?$",
}


@dataclass(frozen=True)
class _Rule:
    since: str
    normal: float
    st: float
    free_days: int
    """How many days of a new listing are outside the limit."""


_RULES = {
    Board.MAIN: (
        _Rule("1996-12-16", 0.1, 0.05, 1),
        _Rule("2023-04-10", 0.1, 0.05, 5),
        _Rule("2026-07-06", 0.1, 0.1, 5),
    ),
    Board.CHINEXT: (_Rule("2009-10-30", 0.1, 0.05, 1), _Rule("2020-08-24", 0.2, 0.2, 5)),
    Board.STAR: (_Rule("2019-07-22", 0.2, 0.2, 5),),
    Board.BEIJING: (_Rule("2021-11-15", 0.3, 0.3, 1),),
}


def boards(codes: pl.Series) -> Ints:
    """The `Board` of each code; OTHER for anything but an A-share."""
    board = np.zeros(len(codes), dtype=np.int64)
    for name, pattern in _CODE_PATTERNS.items():
        board[codes.str.contains(pattern).to_numpy()] = name
    return board


def stock_days(market: Market, rows: pl.LazyFrame) -> Days:
    """The `date` of `rows` (code, date) for each of the market's stocks; NaT where there is none."""
    found = market.codes.to_frame().join(rows.collect(), on="code", how="left", maintain_order="left")
    return found["date"].to_numpy(writable=True)


def _listing_days(market: Market) -> Days:
    """Each stock's first day: its `list_date`, or else its first bar."""
    listed: Days = np.full(len(market.codes), np.datetime64("NaT", "D"))
    if market.has("stocks.list_date"):
        listed = stock_days(market, market.inputs["stocks"].select("code", date="list_date"))
    if np.isnat(listed).any():
        first = stock_days(market, market.inputs["bars"].group_by("code").agg(pl.col("date").min()))
        # A stock that trades on the data's first day is taken to be old.
        first[first == market.calendar[0]] -= np.timedelta64(365, "D")
        listed = np.where(np.isnat(listed), first, listed)
    return listed


def limit_ratio(market: Market) -> Floats:
    """The largest move allowed, as a fraction, shape (days, stocks).

    NaN where the usual limit doesn't apply: a new listing's first days, and other markets' tickers.
    """
    ratio = np.full(market.shape, np.nan)
    if not ratio.size:
        return ratio
    board, listed = boards(market.codes), _listing_days(market)
    free_days = np.zeros(len(board), dtype=np.int64)
    for name, rules in _RULES.items():
        columns = np.flatnonzero(board == name)
        since = np.array([rule.since for rule in rules], "datetime64[D]")
        starts = np.searchsorted(market.dates, since)
        for rule, start, stop in zip(rules, starts, [*starts[1:], len(ratio)], strict=True):
            ratio[start:stop, columns] = np.where(market.is_st[start:stop, columns], rule.st, rule.normal)
        at_listing = np.maximum(np.searchsorted(since, listed[columns], side="right") - 1, 0)
        free_days[columns] = np.array([rule.free_days for rule in rules])[at_listing]
    days_before_data = np.maximum(np.busday_count(listed, market.calendar[0]), 0)
    first_limited = np.searchsorted(market.calendar, listed) - days_before_data + free_days
    ratio[np.arange(len(market.calendar))[-len(ratio) :, None] < first_limited] = np.nan
    return ratio


def _is_rough(market: Market) -> Flags:
    """Where the close isn't the traded one to the tick: it is marked as estimated, or lies between ticks."""
    fen = market.bar("close") * 100
    between_ticks = np.abs(fen - np.rint(fen)) > 1e-6 * fen
    return between_ticks | (market.bar("estimated") == 1) if market.has("bars.estimated") else between_ticks


def limit_prices(market: Market) -> tuple[Floats, Floats]:
    """The lower and the upper limit price, each of shape (days, stocks), NaN where there is none.

    Supplied `limit_down` and `limit_up` come first. Otherwise the limit is `pre_close` (or the previous
    close, moved by any step in `adj_factor`) times 1 ± the ratio, rounded half up to the fen. Estimated
    prices are too rough for that, and have none.
    """
    reference = market.bar("pre_close")
    reference = np.where(np.isnan(reference), market.previous("close") / market.adjustment, reference)
    # Whole numbers are exact in a float, which also keeps the NaN.
    fen, percent = np.rint(reference * 100), np.rint(limit_ratio(market) * 100)
    fen[_is_rough(market)] = np.nan

    def limit(column: str, share: Floats) -> Floats:
        computed = np.floor((fen * share + 50) / 100) / 100
        if not market.has(f"bars.{column}"):
            return computed
        return np.where(market.bar(column) > 0, market.bar(column), computed)

    return limit("limit_down", 100 - percent), limit("limit_up", 100 + percent)


def locked(market: Market) -> tuple[Flags, Flags]:
    """Where a stock traded all day at its lower limit, and at its upper one; shape (days, stocks).

    Without `high` and `low`, a close at the limit counts as locked. Estimated prices have no limit
    price, so their return is set against the limit.
    """
    down, up = limit_prices(market)
    close = market.bar("close")
    moved = market.bar("high") - market.bar("low") >= HALF_TICK
    # An adjustment too small to have been noticed shows in a one-price day's mean, and costs a tick.
    is_off = ~np.isnan(market.bar("high")) & (np.abs(market.vwap - close) > HALF_TICK)
    slack = np.where(is_off, 3 * HALF_TICK, HALF_TICK)
    at_lower, at_upper = close < down + slack, close > up - slack
    if (rough := _is_rough(market) & np.isnan(up)).any():
        share = market.returns / limit_ratio(market)
        # Without a range, a day that merely closes near the limit would pass too.
        needed = np.where(np.isnan(market.bar("high") - market.bar("low")), 0.98, _SHARE_OF_LIMIT)
        at_lower |= rough & (share < -needed)
        at_upper |= rough & (share > needed)
    return ~moved & at_lower, ~moved & at_upper
