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
    description = f"The square of standardised {factor.name}"
    return Square(
        **vars(factor) | {"name": factor.name + SQUARED, "description": description, "direction": 0}
    )


def squared(values: Floats) -> Floats:
    """Each column's z-scores, squared. Gaps stay."""
    return steps.scaled(values, "zscore") ** 2
