"""Daily price limits of China's exchanges, by board, date and ST status."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import polars as pl

from factorglass.arrays import Flags, Floats, Ints
from factorglass.market.market import Market

HALF_TICK = 0.005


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


def _listing_rows(market: Market) -> Ints:
    """The row of each stock's first day, negative before `start`: from `list_date`, or else its first bar."""
    listed = np.full(len(market.codes), np.datetime64("NaT", "D"))

    def fill(rows: pl.LazyFrame) -> None:
        found = rows.drop_nulls().collect()
        columns = market.columns_of(found["code"])
        wanted = (columns >= 0) & np.isnat(listed[columns])
        listed[columns[wanted]] = found["date"].to_numpy()[wanted]

    opening = market.calendar[0]
    if market.has("stocks.list_date"):
        fill(market.inputs["stocks"].select("code", date="list_date"))
    if np.isnat(listed).any():
        first_bars = market.inputs["bars"].group_by("code").agg(pl.col("date").min())
        fill(first_bars.filter(pl.col("date") > opening.item()))
    # A stock that trades on the data's first day is taken to be old.
    listed[np.isnat(listed)] = opening - np.timedelta64(365, "D")
    days_before_data = np.maximum(np.busday_count(listed, opening), 0)
    skipped = len(market.calendar) - len(market.dates)
    return np.searchsorted(market.calendar, listed) - days_before_data - skipped


def limit_ratio(market: Market) -> Floats:
    """The largest move allowed, as a fraction, shape (days, stocks).

    NaN where the usual limit doesn't apply: a new listing's first days, and other markets' tickers.
    """
    ratio = np.full(market.shape, np.nan)
    if not ratio.size:
        return ratio
    board, listing = boards(market.codes), _listing_rows(market)
    first_limited = listing.copy()
    for name, rules in _RULES.items():
        columns = np.flatnonzero(board == name)
        starts = np.searchsorted(market.dates, np.array([rule.since for rule in rules], "datetime64[D]"))
        for rule, start, stop in zip(rules, starts, [*starts[1:], len(ratio)], strict=True):
            ratio[start:stop, columns] = np.where(market.is_st[start:stop, columns], rule.st, rule.normal)
            # A listing keeps the free days of the rule in force on its first day.
            since = np.searchsorted(market.calendar, np.datetime64(rule.since))
            under_rule = columns[listing[columns] >= since - (len(market.calendar) - len(ratio))]
            if rule is rules[0] or since == 0:
                under_rule = columns
            first_limited[under_rule] = listing[under_rule] + rule.free_days
    ratio[np.arange(len(ratio))[:, None] < first_limited] = np.nan
    return ratio


def limit_prices(market: Market) -> tuple[Floats, Floats]:
    """The lower and the upper limit price, each of shape (days, stocks), NaN where there is none.

    Supplied `limit_down` and `limit_up` come first. Otherwise the limit is `pre_close` (or the previous
    close, moved by any step in `adj_factor`) times 1 ± the ratio, rounded half up to the fen.
    """
    reference = market.bar("pre_close")
    reference = np.where(np.isnan(reference), market.previous("close") / market.adjustment, reference)
    # Whole numbers are exact in a float, which also keeps the NaN.
    fen, percent = np.rint(reference * 100), np.rint(limit_ratio(market) * 100)

    def limit(column: str, share: Floats) -> Floats:
        computed = np.floor((fen * share + 50) / 100) / 100
        if not market.has(f"bars.{column}"):
            return computed
        return np.where(market.bar(column) > 0, market.bar(column), computed)

    return limit("limit_down", 100 - percent), limit("limit_up", 100 + percent)


def locked(market: Market) -> tuple[Flags, Flags]:
    """Where a stock traded all day at its lower limit, and at its upper one; shape (days, stocks).

    Without `high` and `low`, a close at the limit counts as locked.
    """
    down, up = limit_prices(market)
    close = market.bar("close")
    moved = market.bar("high") - market.bar("low") >= HALF_TICK
    return ~moved & (close < down + HALF_TICK), ~moved & (close > up - HALF_TICK)
