"""Ranks among part of a date's stocks, counted from ranks that are already known instead of sorted again."""

import numpy as np
from numba import njit

from factorglass.arrays import Floats
from factorglass.kernels.layout import kernel_input


@njit(nogil=True, cache=True)
def _recount(ranks: Floats, partner: Floats, tally: Floats, out: Floats) -> None:
    for row in range(len(out)):
        own, other = ranks[row % len(ranks)], partner[row % len(partner)]
        # Ties share a rank and distinct ranks are at least 1 apart, so the whole part tells them apart.
        for slot in range(len(tally)):
            tally[slot] = 0.0
        for j in range(len(own)):
            if own[j] == own[j] and other[j] == other[j]:
                tally[int(own[j])] += 1.0
        below = 0.5
        for slot in range(len(tally)):
            tied = tally[slot]
            tally[slot] = below + 0.5 * tied
            below += tied
        for j in range(len(own)):
            out[row, j] = tally[int(own[j])] if own[j] == own[j] and other[j] == other[j] else np.nan


def ranks_beside(ranks: Floats, partner: Floats) -> Floats:
    """`average_ranks` of the same values among the cells where `partner` is not NaN; NaN elsewhere.

    `ranks` came from `average_ranks`. The arguments and the result have shape (signals, stocks), or
    (1, stocks) for a row that all signals share.
    """
    if not np.isnan(partner).any():
        return ranks
    out = np.empty((max(len(ranks), len(partner)), ranks.shape[1]))
    _recount(kernel_input(ranks), kernel_input(partner), np.empty(ranks.shape[1] + 1), out)
    return out
