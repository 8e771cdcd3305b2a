"""The terminals: the market's columns that formulas read."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from factorglass.arrays import Floats
from factorglass.errors import InputError
from factorglass.formulas.rights import ExRights
from factorglass.formulas.tree import Formula
from factorglass.market.market import Market


@dataclass(frozen=True)
class Terminal:
    read: Callable[[Market], Floats]
    columns: tuple[str, ...]
    """The columns of `bars` that it needs."""
    is_price: bool = False


def _price(column: str) -> Terminal:
    return Terminal(lambda market: market.bar(column), (column,), is_price=True)


def _turnover(shares: str) -> Terminal:
    return Terminal(lambda market: 100 * market.bar("volume") / market.carried(shares), ("volume", shares))


TERMINALS = {
    **{column: _price(column) for column in ("open", "high", "low", "close")},
    "vwap": Terminal(lambda market: market.vwap, ("amount", "volume"), is_price=True),
    "volume": Terminal(lambda market: market.bar("volume"), ("volume",)),
    "return1": Terminal(lambda market: market.returns, ("close",)),
    "turn": _turnover("float_shares"),
    "free_turn": _turnover("free_shares"),
}


def terminals_of(formulas: Iterable[Formula]) -> list[str]:
    """The terminals that the formulas use, sorted."""
    return sorted({part.name for formula in formulas for part in formula.walk()} & TERMINALS.keys())


def inputs_of(terminals: Iterable[str]) -> tuple[str, ...]:
    """The columns behind these terminals, each named `bars.column`."""
    return tuple(sorted({f"bars.{column}" for name in terminals for column in TERMINALS[name].columns}))


def available_terminals(market: Market) -> list[str]:
    return [name for name in TERMINALS if market.has(*inputs_of([name]))]


@dataclass(frozen=True)
class Panel:
    """What formulas read: terminals of shape (days, stocks), finite or NaN, with prices as traded."""

    terminals: Mapping[str, Floats]
    rights: ExRights
    stocks: int


def _values(market: Market, terminal: str) -> Floats:
    with np.errstate(all="ignore"):
        values = TERMINALS[terminal].read(market)
    return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values


def _rights(market: Market, terminals: Sequence[str]) -> ExRights:
    adjusts = market.has("bars.adj_factor") or market.has("bars.pre_close")
    needed = adjusts and any(TERMINALS[name].is_price for name in terminals)
    with np.errstate(all="ignore"):
        return ExRights.of(market.adjustment if needed else np.ones((0, 1)))


def read_panel(market: Market, terminals: Iterable[str], threads: int = 1) -> Panel:
    """These terminals of a market."""
    names = list(terminals)
    for name in names:
        if absent := [column for column in inputs_of([name]) if not market.has(column)]:
            raise InputError(f"The terminal `{name}` needs {' and '.join(absent)}, which the inputs lack.")
    with ThreadPoolExecutor(threads) as pool:
        rights = pool.submit(_rights, market, names)
        # Those that read the close come last, by when finding the ex-rights days has loaded it.
        in_turn = sorted(names, key=lambda name: "close" in TERMINALS[name].columns)
        arrays = {name: pool.submit(_values, market, name) for name in in_turn}
    return Panel({name: arrays[name].result() for name in names}, rights.result(), len(market.codes))
