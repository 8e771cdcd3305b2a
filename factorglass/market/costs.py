"""Stamp duty and board lots of China's exchanges. Other tickers pay no duty and trade by the share."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from factorglass.arrays import Days, Floats, Ints
from factorglass.market.limits import Board, boards

# From this day: the buyer's rate, the seller's rate.
_STAMP_DUTY = {
    "1998-06-12": (0.004, 0.004),
    "2001-11-16": (0.002, 0.002),
    "2005-01-24": (0.001, 0.001),
    "2007-05-30": (0.003, 0.003),
    "2008-04-24": (0.001, 0.001),
    "2008-09-19": (0.0, 0.001),
    "2023-08-28": (0.0, 0.0005),
}

# The smallest order, and the step above it.
_LOTS = {
    Board.OTHER: (1, 1),
    Board.MAIN: (100, 100),
    Board.CHINEXT: (100, 100),
    Board.STAR: (200, 1),
    Board.BEIJING: (100, 1),
}


def stamp_duty(days: Days) -> tuple[Floats, Floats]:
    """The buyer's and the seller's rate on each day. Days before June 1998 get that month's rate."""
    periods = np.searchsorted(np.array(list(_STAMP_DUTY), "datetime64[D]"), days, side="right") - 1
    rates = np.array(list(_STAMP_DUTY.values()))[np.maximum(periods, 0)]
    return rates[:, 0], rates[:, 1]


@dataclass(frozen=True)
class Lots:
    """Each stock's smallest order and the step above it, in shares."""

    smallest: Ints
    step: Ints

    @classmethod
    def of(cls, codes: pl.Series) -> Self:
        sizes = np.array([_LOTS[board] for board in Board])[boards(codes)]
        return cls(sizes[:, 0], sizes[:, 1])

    def round_down(self, shares: Floats, stocks: Ints) -> Floats:
        """The largest valid order of at most `shares` (not negative) for each of `stocks`."""
        step = self.step[stocks]
        # The nudge keeps 299.99999999999994 shares at three lots.
        rounded = np.floor(shares / step + 1e-9) * step
        return np.where(rounded >= self.smallest[stocks], rounded, 0.0)
