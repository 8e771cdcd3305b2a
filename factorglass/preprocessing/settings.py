"""How a date's raw factors become a model's features."""

from dataclasses import dataclass
from typing import Literal

Outliers = Literal["keep", "quantile", "mad", "sigma"]
Gaps = Literal["keep", "mean", "median", "industry", "own", "drop"]
Scale = Literal["keep", "zscore", "minmax", "rank", "normal"]


@dataclass(frozen=True)
class Preprocessing:
    """The steps, in the order in which they run."""

    signed: bool = False
    """Multiply each built-in factor by its direction, so that larger is better."""
    outliers: Outliers = "quantile"
    drop_outliers: bool = False
    """Drop the stock from that date instead of clipping its value."""
    gaps: Gaps = "keep"
    rank_first: bool = False
    """Rank each factor before it is neutralised."""
    neutralise: tuple[str, ...] = ()
    """`industry`, `size`, or names of factors."""
    scale: Scale = "zscore"
    supplied_clean: bool = False
    """Leave the factors of the `exposures` input as they are."""
