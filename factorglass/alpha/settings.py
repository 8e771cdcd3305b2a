"""The base that a study measures new alpha against."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Gt, MinLen

BASE = "base"
"""In a model's `factors`: the base factors."""
UNDECORRELATED = "-raw"
WITH_BASE = " + base"
"""In a portfolio's name, after the model whose scores are summed with the base model's."""


@dataclass(frozen=True)
class Alpha:
    base: Annotated[tuple[str, ...], MinLen(1)]
    """The base factors, written as in `factors`. The study's other factors are the new family."""
    base_model: str = "base"
    base_weight: Annotated[float, Gt(0)] = 1.0
    new_weight: Annotated[float, Gt(0)] = 1.0
    """With `base_weight`, how a model's expected return and the base model's are summed."""
    compare: bool = True
    """Fit each decorrelated model without decorrelation too, as `NAME-raw`."""
