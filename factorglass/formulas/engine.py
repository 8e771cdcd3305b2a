"""Computes formulas on chosen days: shared parts once, each only on the days needed, a block at a time."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.formulas.operators import OPERATORS, Operand, expanded, is_across_stocks, lookback, reach
from factorglass.formulas.rights import ExRights, Strips
from factorglass.formulas.terminals import TERMINALS, Panel
from factorglass.formulas.tree import NUMBER, Formula

_CELLS_PER_BLOCK = 1 << 19
_FORMULAS_AT_ONCE = 32


class _Held(NamedTuple):
    """A subformula's values, one row for each of `days`."""

    values: Floats
    days: Ints


class _Plan:
    """The distinct parts of some formulas, each after its arguments. Parts that are `given` aren't opened."""

    def __init__(self, roots: Sequence[Formula], given: Callable[[Formula], bool]) -> None:
        self.roots = roots
        self.arguments: dict[Formula, tuple[Formula, ...]] = {}
        for root in roots:
            self._add(root, given)

    def _add(self, part: Formula, given: Callable[[Formula], bool]) -> None:
        if part not in self.arguments:
            arguments = () if given(part) else part.arguments
            for argument in arguments:
                self._add(argument, given)
            self.arguments[part] = arguments

    def leaves(self) -> list[Formula]:
        return [part for part, arguments in self.arguments.items() if not arguments]

    def days_needed(self, days: Ints) -> dict[Formula, Ints]:
        """The days on which each part must be known for the roots to be known on `days`."""
        needed = dict.fromkeys(self.roots, days)
        for part, arguments in reversed(self.arguments.items()):
            looked_at = _days_looked_at(part, needed[part]) if arguments else days
            for argument in arguments:
                others = needed.setdefault(argument, looked_at)
                if others is not looked_at:
                    needed[argument] = _distinct(np.concatenate([others, looked_at]))
        return needed


def _distinct(days: Ints) -> Ints:
    return np.flatnonzero(np.bincount(days[days >= 0]))


def _days_looked_at(part: Formula, days: Ints) -> Ints:
    back = reach(part)
    if not back:
        return days
    lags = [back] if part.name == "delay" else [0, back] if part.name == "delta" else np.arange(back + 1)
    return _distinct(np.subtract.outer(days, lags))


def _operand(part: Formula, argument: Formula, held: _Held, days: Ints) -> Operand:
    if argument.name == NUMBER:
        rows = np.zeros(len(days), np.int64)
        return Operand(held.values, rows, rows)
    rows = earlier = np.searchsorted(held.days, days)
    if OPERATORS[part.name].number == "lag":
        lagged = days - reach(part)
        earlier = np.where(lagged < 0, -1, np.searchsorted(held.days, lagged))
    return Operand(held.values, rows, earlier)


def _computed(part: Formula, held: dict[Formula, _Held], days: Ints, stocks: int) -> _Held:
    if part.name == NUMBER:
        return _Held(np.full((1, stocks), part.number), days)
    operands = [_operand(part, argument, held[argument], days) for argument in part.arguments]
    return _Held(OPERATORS[part.name].kernel(operands[0], operands[-1], part.number or 0), days)


def _is_price(part: Formula) -> bool:
    return part.name in TERMINALS and TERMINALS[part.name].is_price


def _price_lookback(part: Formula) -> int:
    """How far back `part` reads a price, other than through a ranking or scaling; -1 if it reads none."""
    if not part.arguments or is_across_stocks(part):
        return 0 if _is_price(part) else -1
    deepest = max(map(_price_lookback, part.arguments))
    return deepest + reach(part) if deepest >= 0 else -1


def _outermost_windows(part: Formula) -> Iterator[Formula]:
    if reach(part):
        yield part
    elif not is_across_stocks(part):
        for argument in part.arguments:
            yield from _outermost_windows(argument)


def _holds_no_price(part: Formula) -> bool:
    return part.name != NUMBER and _price_lookback(part) < 0 and any(p.name in TERMINALS for p in part.walk())


class _Program:
    """A plan, and for each window over prices a smaller one that computes it again on restated strips."""

    def __init__(self, roots: Sequence[Formula]) -> None:
        self.plan = _Plan(roots, lambda _: False)
        self.lookback = max(map(lookback, roots))
        ranked = [part.arguments[0] for part in self.plan.arguments if is_across_stocks(part)]
        self.restated = {
            window: _Plan([window], _holds_no_price)
            for top in (*roots, *ranked)
            for window in _outermost_windows(top)
            if _price_lookback(window) > 0
        }
        self.reads = {
            part: [*arguments, *(self.restated[part].leaves() if part in self.restated else ())]
            for part, arguments in self.plan.arguments.items()
        }

    def run(self, panel: Panel, days: Ints) -> Iterator[tuple[Formula, Floats]]:
        needed = self.plan.days_needed(days)
        rights = panel.rights.between(days[0] - self.lookback, days[-1])
        readers = Counter(read for reads in self.reads.values() for read in reads)
        held: dict[Formula, _Held] = {}
        for part, reads in self.reads.items():
            if part.name in TERMINALS:
                held[part] = _Held(panel.terminals[part.name], np.arange(days[-1] + 1))
            else:
                held[part] = _computed(part, held, needed[part], panel.stocks)
            if part in self.restated and len(needed[part]):
                self._restate(part, held, rights)
            if part in self.plan.roots:
                rows = np.searchsorted(held[part].days, days)
                yield part, Operand(held[part].values, rows, rows).picked()
            readers.subtract(reads)
            for done in {part, *reads}:
                if not readers[done]:
                    del held[done]

    def _restate(self, window: Formula, held: dict[Formula, _Held], rights: ExRights) -> None:
        for strips in rights.strips(held[window].days, _price_lookback(window), lookback(window)):
            wanted = strips.wanted()
            strips.paste(_on_strips(self.restated[window], strips, wanted, held), wanted, held[window].values)


def _on_strips(plan: _Plan, strips: Strips, wanted: Ints, whole: dict[Formula, _Held]) -> Floats:
    needed = plan.days_needed(wanted)
    held: dict[Formula, _Held] = {}
    for part, arguments in plan.arguments.items():
        if arguments or part.name == NUMBER:
            held[part] = _computed(part, held, needed[part], len(strips.events))
        else:
            held[part] = _Held(strips.cut(*whole[part], needed[part], restate=_is_price(part)), needed[part])
    return held[plan.roots[0]].values


def blocks_of(rows: Ints, formulas: Sequence[Formula], stocks: int, threads: int = 1) -> list[slice]:
    """`rows` cut into runs whose arrays stay small, yet long enough that little warm-up is repeated.

    The runs are of equal span, and a multiple of `threads` in number where the rows allow it.
    """
    if not len(rows):
        return []
    days = int(rows[-1] - rows[0]) + 1
    longest = max(_CELLS_PER_BLOCK // max(stocks, 1), 2 * max(map(lookback, formulas), default=0), 1)
    count = math.ceil(days / longest / threads) * threads
    starts = np.flatnonzero(np.diff((rows - rows[0]) * count // days, prepend=-1)).tolist()
    return [slice(start, stop) for start, stop in zip(starts, [*starts[1:], len(rows)], strict=True)]


class Engine:
    """Formulas made ready to compute. It holds no data, so threads can share one."""

    def __init__(self, formulas: Sequence[Formula]) -> None:
        self._positions: dict[Formula, list[int]] = {}
        for position, formula in enumerate(formulas):
            self._positions.setdefault(expanded(formula), []).append(position)
        roots, step = list(self._positions), _FORMULAS_AT_ONCE
        self._programs = [_Program(roots[first : first + step]) for first in range(0, len(roots), step)]

    def run(self, panel: Panel, rows: Ints) -> Iterator[tuple[int, Floats]]:
        """Each formula's position and its values on one block of `rows`, which the caller must not change."""
        for program in self._programs:
            for root, values in program.run(panel, rows):
                for position in self._positions[root]:
                    yield position, values


def evaluate(formulas: Sequence[Formula], panel: Panel, rows: Ints) -> Floats:
    """Values of shape (formulas, rows, stocks), finite or NaN. `rows` must ascend."""
    rows = np.asarray(rows, dtype=np.int64)
    if len(rows) and (rows[0] < 0 or (np.diff(rows) <= 0).any()):
        raise ValueError("Rows must be distinct, ascending and not negative.")
    engine, out = Engine(formulas), np.empty((len(formulas), len(rows), panel.stocks))
    for block in blocks_of(rows, formulas, panel.stocks):
        for position, values in engine.run(panel, rows[block]):
            out[position, block] = values
    return out
