"""What a factor is, and the data that it is computed from."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.market.market import Market

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class FactorData:
    """A market, the ascending rows of it that are wanted, and the working that factors share."""

    market: Market
    rows: Ints
    cache: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def at(self, values: Floats, lag: int = 0) -> Floats:
        """`values` (days, stocks) as of `lag` trading days before each wanted row; NaN before the first."""
        picked = values[np.maximum(self.rows - lag, 0)]
        picked[self.rows < lag] = np.nan
        return picked


def shared(function: Callable[..., Result]) -> Callable[..., Result]:
    """Makes `function(data, *arguments)` run once per `FactorData`. Nobody may write to its result."""

    @wraps(function)
    def remembered(data: FactorData, *arguments: Hashable) -> Result:
        key = (function, *arguments)
        if key not in data.cache:
            data.cache[key] = function(data, *arguments)
        return data.cache[key]

    return remembered


@dataclass(frozen=True)
class Factor:
    """One built-in factor. Two names that share one `compute` are the same quantity."""

    name: str
    family: str
    description: str
    direction: int
    """+1 if its source expects larger values to earn more, -1 if less, 0 if the source doesn't say."""
    inputs: tuple[str, ...]
    """The columns that it can't do without, each named `table.column`."""
    history: int
    """Trading days of bars needed before the first row."""
    compute: Callable[[FactorData], Floats]
    """Raw, unsigned values of shape (rows, stocks)."""


@dataclass(frozen=True)
class Measure:
    """A calculation with the columns and the history that it needs, ready to be given a name."""

    compute: Callable[[FactorData], Floats]
    inputs: tuple[str, ...]
    history: int = 0


@dataclass(frozen=True)
class Family:
    """Names the factors of one family: `Family("wp", "value")("BM", description, measure)`."""

    prefix: str
    name: str
    direction: int = 0

    def __call__(self, name: str, description: str, measure: Measure, direction: int | None = None) -> Factor:
        return Factor(
            name=f"{self.prefix}.{name}",
            family=self.name,
            description=description,
            direction=self.direction if direction is None else direction,
            inputs=measure.inputs,
            history=measure.history,
            compute=measure.compute,
        )


def from_bars(compute: Callable[[FactorData], Floats], columns: str = "", history: int = 0) -> Measure:
    """A measure that needs the close and the other `columns` of `bars`, separated by spaces."""
    return Measure(compute, tuple(f"bars.{column}" for column in ("close", *columns.split())), history)
