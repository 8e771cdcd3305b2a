"""A few dates' stocks as arrays, with what several measures share computed once."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from factorglass.arrays import Days, Flags, Floats, Ints
from factorglass.evaluation.ranks import ranks_beside
from factorglass.kernels.cross_section import average_ranks
from factorglass.preprocessing.neutralise import residuals

Measured = dict[str, NDArray]
"""A section's rows of a table: columns that broadcast to (signals, dates, rows per signal and date).

The column `kept`, if there is one, says which of those rows exist.
"""


@dataclass
class Section:
    """Consecutive dates, so that one call of a kernel has enough work to run beside another thread's.

    Arrays end in the axes (dates, stocks). A date's stocks come first, in order of code, and gaps fill the
    rest of its line. NaN is a gap; None is an absent column.
    """

    days: Days
    sizes: Ints
    """How many stocks each date has."""
    stocks: Ints
    """A number for each stock, the same on every date and less than `numbered`."""
    numbered: int
    signals: Floats
    label: Floats
    """Shape (1, dates, stocks)."""
    holding_return: Floats | None
    tradable: Flags
    sectors: Ints | None
    """Places in `sector_names`, from 1; 0 for none."""
    sector_names: NDArray
    log_size: Floats | None
    controls: Floats | None
    """Log size and the styles."""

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
        """These dates with each signal's residual on sectors and controls; None if there are neither."""
        if self.sectors is None and self.controls is None:
            return None
        neutral = replace(self, signals=np.full(self.signals.shape, np.nan))
        for day, size in enumerate(self.sizes):
            sectors = None if self.sectors is None else self.sectors[day, :size] - 1
            controls = None if self.controls is None else self.controls[:, day, :size].T
            neutral.signals[:, day, :size] = residuals(self.signals[:, day, :size].T, sectors, controls).T
        neutral.label_ranks = self.label_ranks
        return neutral

    def slim(self) -> "Section":
        """These dates with their signals and label ranked, and the other cached arrays freed."""
        light = replace(self)
        light.ranks, light.label_ranks = self.ranks, self.label_ranks
        return light
