"""How much a signal still says some dates later."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.evaluation.ranks import count_and_correlation
from factorglass.evaluation.section import Measured, Section


@njit(nogil=True, cache=True)
def _by_number(ranks: Floats, stocks: Ints, size: int, line: Floats) -> None:
    for j in range(len(line)):
        line[j] = np.nan
    for j in range(size):
        line[np.uint64(stocks[j])] = ranks[j]


@njit(nogil=True, cache=True)
def _look_back(
    ranks: Floats, labels: Floats, stocks: Ints, sizes: Ints, lags: Ints, past: int, ring: Floats, out: Floats
) -> None:
    """`ring` has each signal's latest ranks by stock number, and last of all this date's label ranks."""
    label, kept = ring[-1, 0], ring.shape[1]
    for day in range(len(sizes)):
        _by_number(labels[0, day], stocks[day], sizes[day], label)
        for signal in range(len(ranks)):
            now = ring[signal, (past + day) % kept]
            _by_number(ranks[signal, day], stocks[day], sizes[day], now)
            for k in range(len(lags)):
                earlier = ring[signal, (past + day - lags[k]) % kept]
                out[0, signal, day, k] = count_and_correlation(earlier, label)[1]
                out[1, signal, day, k] = count_and_correlation(earlier, now)[1]


class Decay:
    """Called on each section in turn: earlier dates' ranks against each date's label ranks and signal ranks.

    Each date is ranked once, among all of its stocks, and correlated over the stocks common to both dates.
    """

    def __init__(self, signals: int, lags: Sequence[int]) -> None:
        self._lags = np.array(sorted(set(lags)), np.int64)
        self._ring: Floats = np.empty((signals + 1, max(lags, default=0) + 1, 0))
        self._past = 0

    def __call__(self, section: Section) -> Measured:
        if new := section.numbered - self._ring.shape[2]:
            self._ring = np.pad(self._ring, ((0, 0), (0, 0), (0, new)), constant_values=np.nan)
        out = np.empty((2, *section.ranks.shape[:2], len(self._lags)))
        dates = section.ranks, section.label_ranks, section.stocks, section.sizes
        _look_back(*dates, self._lags, self._past, self._ring, out)
        earlier_dates = self._past + np.arange(len(section.days))[:, None]
        self._past += len(section.days)
        return {
            "lag": self._lags,
            "rank_ic": out[0],
            "autocorrelation": out[1],
            "kept": self._lags <= earlier_dates,
        }
