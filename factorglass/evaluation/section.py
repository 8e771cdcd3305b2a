"""One date's stocks as arrays, with what several measures share computed once."""

from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from factorglass.arrays import Flags, Floats, Ints
from factorglass.evaluation.ranks import ranks_beside
from factorglass.kernels.cross_section import average_ranks
from factorglass.preprocessing.neutralise import residuals

Measured = dict[str, NDArray]
"""A date's rows of a table: columns that broadcast to (signals, rows per signal)."""


@dataclass
class Section:
    """Stocks run along the last axis, in order of code. NaN is a gap; None is an absent column."""

    day: date
    stocks: Ints
    """A number for each stock, the same on every date."""
    signals: Floats
    label: Floats
    """Shape (1, stocks); all NaN if the date has none."""
    holding_return: Floats | None
    tradable: Flags
    sectors: Ints | None
    """Positions in `sector_names`; -1 for none."""
    sector_names: NDArray
    log_size: Floats | None
    controls: Floats | None
    """Log size and the styles, shape (stocks, controls)."""

    @cached_property
    def ranks(self) -> Floats:
        return average_ranks(self.signals)

    @cached_property
    def label_ranks(self) -> Floats:
        return average_ranks(self.label)

    @cached_property
    def paired_ranks(self) -> tuple[Floats, Floats]:
        """The ranks of each signal and of the label, among the stocks that have both."""
        return ranks_beside(self.ranks, self.label), ranks_beside(self.label_ranks, self.ranks)

    @cached_property
    def neutral(self) -> "Section | None":
        """This date with each signal's residual on sectors and controls; None if there are neither."""
        if self.sectors is None and self.controls is None:
            return None
        left = residuals(self.signals.T, self.sectors, self.controls)
        return replace(self, signals=np.ascontiguousarray(left.T))

    def slim(self) -> "Section":
        """This date with its signals and label ranked, and the other cached arrays freed."""
        light = replace(self)
        light.ranks, light.label_ranks = self.ranks, self.label_ranks
        return light


def positions_in(earlier: Ints, stocks: Ints) -> Ints:
    """Where each of `stocks` stands among an earlier date's; one past the last if it was not there."""
    lookup = np.full(max(earlier.max(initial=0), stocks.max()) + 1, len(earlier))
    lookup[earlier] = np.arange(len(earlier))
    return lookup[stocks]
