"""The operators: what each takes, and the kernel that computes it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.formulas.tree import NUMBER, Formula
from factorglass.kernels import elementwise as cells
from factorglass.kernels import rolling, windows
from factorglass.kernels.cross_section import average_ranks, unit_gross


class Operand(NamedTuple):
    """An argument's values, and which of their rows hold the wanted days.

    A window's days lie in the rows just above. For a lag, `earlier` gives the rows of the days it looks at.
    """

    values: Floats
    rows: Ints
    earlier: Ints

    def picked(self) -> Floats:
        return self.values if len(self.rows) == len(self.values) else self.values[self.rows]


Kernel = Callable[[Operand, Operand, float], Floats]
"""(first argument, last argument, number) to the values on the wanted days."""


@dataclass(frozen=True)
class Operator:
    arity: int
    kernel: Kernel
    number: Literal["window", "lag", "exponent"] | None = None
    """What the literal after the arguments means, if there is one."""
    least_days: int = 1
    across_stocks: bool = False


def _cellwise(operation: int, arity: int = 1) -> Operator:
    return Operator(arity, lambda x, y, _: _combined(operation, x, y, cells.SMALLEST_DIVISOR))


def _combined(operation: int, x: Operand, y: Operand, number: float) -> Floats:
    return cells.combine(operation, x.values, x.rows, y.values, y.rows, number)


def _across(kernel: Callable[[Floats], Floats]) -> Operator:
    return Operator(1, lambda x, _, __: kernel(x.picked()), across_stocks=True)


def _window(kernel: Callable[..., Floats], least_days: int = 1) -> Operator:
    return Operator(1, lambda x, _, days: kernel(x.values, int(days), rows=x.rows), "window", least_days)


def _paired_window(kernel: Callable[..., Floats]) -> Operator:
    return Operator(
        2, lambda x, y, days: kernel(x.values, y.values, int(days), rows=x.rows, y_rows=y.rows), "window", 2
    )


def _delay(x: Operand, _: Operand, __: float) -> Floats:
    return cells.combine(cells.COPY, x.values, x.earlier, x.values, x.earlier)


def _delta(x: Operand, _: Operand, __: float) -> Floats:
    return cells.combine(cells.SUBTRACT, x.values, x.rows, x.values, x.earlier)


def _decay_linear(values: Floats, days: int, rows: Ints) -> Floats:
    return rolling.rolling_weighted_sum(values, np.arange(1, days + 1) / (days * (days + 1) / 2), rows=rows)


def _mean_over_std(values: Floats, days: int, rows: Ints) -> Floats:
    mean, std = rolling.rolling_mean(values, days, rows=rows), rolling.rolling_std(values, days, rows=rows)
    every = np.arange(len(rows))
    return cells.combine(cells.DIVIDE, mean, every, std, every)


OPERATORS = {
    "add": _cellwise(cells.ADD, 2),
    "sub": _cellwise(cells.SUBTRACT, 2),
    "mul": _cellwise(cells.MULTIPLY, 2),
    "div": _cellwise(cells.DIVIDE, 2),
    "neg": _cellwise(cells.NEGATE),
    "sign": _cellwise(cells.SIGN),
    "sigmoid": _cellwise(cells.SIGMOID),
    "sqrt": _cellwise(cells.ROOT),
    "log": _cellwise(cells.LOG),
    "abs": _cellwise(cells.ABSOLUTE),
    "inv": _cellwise(cells.DIVIDE),
    "signedpower": Operator(1, lambda x, y, power: _combined(cells.SIGNED_POWER, x, y, power), "exponent"),
    "rank": _across(lambda values: average_ranks(values, as_share=True)),
    "scale": _across(unit_gross),
    "rank_add": _cellwise(cells.ADD, 2),
    "rank_sub": _cellwise(cells.SUBTRACT, 2),
    "rank_mul": _cellwise(cells.MULTIPLY, 2),
    "rank_div": _cellwise(cells.DIVIDE, 2),
    "delay": Operator(1, _delay, "lag"),
    "delta": Operator(1, _delta, "lag"),
    "ts_corr": _paired_window(windows.rolling_correlation),
    "ts_cov": _paired_window(windows.rolling_covariance),
    "ts_min": _window(rolling.rolling_min),
    "ts_max": _window(rolling.rolling_max),
    "ts_sum": _window(rolling.rolling_sum),
    "ts_prod": _window(windows.rolling_product),
    "ts_stddev": _window(rolling.rolling_std, 2),
    "ts_mean": _window(rolling.rolling_mean),
    "ts_argmin": _window(windows.rolling_argmin),
    "ts_argmax": _window(windows.rolling_argmax),
    "ts_rank": _window(windows.rolling_rank),
    "decay_linear": _window(_decay_linear),
    "ts_zscore": _window(_mean_over_std, 2),
}
ALIASES = {"correlation": "ts_corr", "covariance": "ts_cov"}
_COMMUTATIVE = frozenset({"add", "mul", "rank_add", "rank_mul"})
_ONE = Formula(NUMBER, number=1)


def applied(name: str, arguments: tuple[Formula, ...], number: float | None) -> Formula:
    """An operator's formula, with `a + b` and `b + a` made the same."""
    return Formula(name, tuple(sorted(arguments, key=str)) if name in _COMMUTATIVE else arguments, number)


def expanded(formula: Formula) -> Formula:
    """The same formula with `inv` and the `rank_` shorthands spelt out, so that their parts can be shared."""
    if not formula.arguments:
        return formula
    name, arguments = formula.name, tuple(map(expanded, formula.arguments))
    if name == "inv":
        name, arguments = "div", (_ONE, *arguments)
    elif name.startswith("rank_"):
        name, arguments = name.removeprefix("rank_"), tuple(Formula("rank", (one,)) for one in arguments)
    return applied(name, arguments, formula.number)


def reach(formula: Formula) -> int:
    """How many days back the formula's outermost operator looks."""
    kind = OPERATORS[formula.name].number if formula.arguments else None
    days = int(formula.number or 0)
    return days if kind == "lag" else days - 1 if kind == "window" else 0


def lookback(formula: Formula) -> int:
    """How many trading days of history the formula needs before the day that it is computed for."""
    return reach(formula) + max(map(lookback, formula.arguments), default=0)


def is_across_stocks(formula: Formula) -> bool:
    return bool(formula.arguments) and OPERATORS[formula.name].across_stocks
