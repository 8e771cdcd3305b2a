"""`NAME^2`: the square of a factor that has been standardised over the date's stocks."""

from dataclasses import dataclass

from factorglass.arrays import Floats
from factorglass.factors.definition import Factor
from factorglass.preprocessing import steps

SQUARED = "^2"


@dataclass(frozen=True)
class Square(Factor):
    """`compute` gives the factor itself: it can be standardised only once the universe is known."""


def square_of(factor: Factor) -> Square:
    name, description = factor.name + SQUARED, f"The square of standardised {factor.name}"
    return Square(name, factor.family, description, 0, factor.inputs, factor.history, factor.compute)


def squared(values: Floats) -> Floats:
    """Each column's z-scores, squared. Gaps stay."""
    return steps.scaled(values, "zscore") ** 2
