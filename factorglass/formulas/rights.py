"""Restating earlier prices in the yuan of the day that a formula is computed for.

Most windows hold no ex-rights day, and are right on prices as traded. The others are computed again on a
small array of *strips*: one column for each ex-rights day, with that stock's nearby days restated.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from factorglass.arrays import Flags, Floats, Ints
from factorglass.kernels.layout import kernel_input

_CELLS_OF_STRIPS = 1 << 19


@dataclass(frozen=True)
class ExRights:
    """The steps in the adjustment factor, sorted by stock and then by day."""

    stocks: Ints
    days: Ints
    steps: Floats

    @classmethod
    def of(cls, steps: Floats) -> "ExRights":
        """From each day's step, of shape (days, stocks)."""
        days, stocks = np.divmod(np.flatnonzero(steps != 1), steps.shape[1])
        order = np.argsort(stocks, kind="stable")
        return cls(stocks[order], days[order], steps[days, stocks][order])

    def between(self, first: int, last: int) -> "ExRights":
        kept = (self.days >= first) & (self.days <= last)
        return ExRights(self.stocks[kept], self.days[kept], self.steps[kept])

    def strips(self, rows: Ints, sight: int, lookback: int) -> Iterator["Strips"]:
        """Strips with `lookback` days of history, a bounded number at a time.

        They serve each of `rows` whose price `sight` days ago is in other yuan than its own.
        """
        ends = self.days + sight
        # From a stock's next ex-rights day on, that day's strip takes over.
        followed = np.flatnonzero(self.stocks[1:] == self.stocks[:-1])
        ends[followed] = np.minimum(ends[followed], self.days[followed + 1])
        first, stop = np.searchsorted(rows, self.days), np.searchsorted(rows, ends)
        events, step = np.flatnonzero(first < stop), max(1, _CELLS_OF_STRIPS // (2 * lookback))
        for start in range(0, len(events), step):
            some = events[start : start + step]
            yield Strips(self, some, rows, first[some], stop[some], lookback)


@dataclass(frozen=True)
class Strips:
    """Strip k serves rows[first[k] : stop[k]] of one stock. Its own row `lookback` is the first of those."""

    rights: ExRights
    events: Ints
    rows: Ints
    first: Ints
    stop: Ints
    lookback: int

    def wanted(self) -> Ints:
        """The strips' rows that stand for one of `rows` in some strip."""
        marks = np.zeros(self.lookback, dtype=bool)
        _mark(self.rows, self.first, self.stop, marks)
        return np.flatnonzero(marks) + self.lookback

    def cut(self, values: Floats, held: Ints, strip_rows: Ints, *, restate: bool) -> Floats:
        """These rows of the strips, from `values`, whose rows are the days `held`; NaN for any other day."""
        rights, out = self.rights, np.empty((len(strip_rows), len(self.events)))
        row_of_day = np.full(self.rows[-1] + 1, -1)
        known = np.searchsorted(held, len(row_of_day))
        row_of_day[held[:known]] = np.arange(known)
        origins = self.rows[self.first] - self.lookback
        steps = rights.steps if restate else np.ones(len(rights.steps))
        _cut(
            kernel_input(values),
            row_of_day,
            origins,
            strip_rows,
            self.events,
            rights.stocks,
            rights.days,
            steps,
            out,
        )
        return out

    def paste(self, results: Floats, wanted: Ints, out: Floats) -> None:
        """Write the strips' `results`, on their `wanted` rows, over the cells of `out` that they serve."""
        row_of_offset = np.searchsorted(wanted, np.arange(self.lookback) + self.lookback)
        _paste(results, row_of_offset, self.rows, self.first, self.stop, self.rights.stocks[self.events], out)


@njit(nogil=True, cache=True)
def _mark(rows: Ints, first: Ints, stop: Ints, marks: Flags) -> None:
    for strip in range(len(first)):
        for position in range(first[strip], stop[strip]):
            marks[rows[position] - rows[first[strip]]] = True


@njit(nogil=True, cache=True, error_model="numpy")
def _cut(
    values: Floats,
    row_of_day: Ints,
    origins: Ints,
    strip_rows: Ints,
    events: Ints,
    stocks: Ints,
    days: Ints,
    steps: Floats,
    out: Floats,
) -> None:
    for strip in range(len(events)):
        event, divisor = events[strip], 1.0
        stock = stocks[event]
        # Steps are multiplied from the newest back, so the product is the same whatever history is loaded.
        for position in range(len(strip_rows) - 1, -1, -1):
            day = origins[strip] + strip_rows[position]
            while event >= 0 and stocks[event] == stock and days[event] > day:
                divisor *= steps[event]
                event -= 1
            row = row_of_day[day] if 0 <= day < len(row_of_day) else -1
            out[position, strip] = values[row, stock] / divisor if row >= 0 else np.nan


@njit(nogil=True, cache=True)
def _paste(
    results: Floats, row_of_offset: Ints, rows: Ints, first: Ints, stop: Ints, stocks: Ints, out: Floats
) -> None:
    for strip in range(len(first)):
        for position in range(first[strip], stop[strip]):
            out[position, stocks[strip]] = results[row_of_offset[rows[position] - rows[first[strip]]], strip]
