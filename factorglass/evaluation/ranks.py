"""What can be counted from a date's ranks without sorting again.

Ranks come from `average_ranks`. Their first axis runs over signals, or has length 1 for what all signals
share, and their last over stocks. Ties share a rank and distinct ranks are at least 1 apart, so a rank's
whole part tells them apart.
"""

import numpy as np
from numba import njit

from factorglass.arrays import Flags, Floats, Ints
from factorglass.kernels.layout import kernel_input


def lines(values: Floats) -> Floats:
    """As the kernels take it: a line of stocks for each signal and date."""
    return kernel_input(values).reshape(-1, values.shape[-1])


@njit(nogil=True, cache=True)
def slot_of(rank: float) -> np.uint64:
    """Unsigned, which spares each look-up a test for counting from the end."""
    return np.uint64(np.int64(rank))


@njit(nogil=True, cache=True)
def _recount(ranks: Floats, partner: Floats, tally: Floats, out: Floats) -> None:
    for row in range(len(out)):
        own, other = ranks[row % len(ranks)], partner[row % len(partner)]
        for slot in range(len(tally)):
            tally[slot] = 0.0
        for j in range(len(own)):
            if own[j] == own[j] and other[j] == other[j]:
                tally[slot_of(own[j])] += 1.0
        below = 0.5
        for slot in range(len(tally)):
            tied = tally[slot]
            tally[slot] = below + 0.5 * tied
            below += tied
        for j in range(len(own)):
            out[row, j] = tally[slot_of(own[j])] if own[j] == own[j] and other[j] == other[j] else np.nan


def ranks_beside(ranks: Floats, partner: Floats) -> Floats:
    """The ranks of the same values among the cells where `partner` is not NaN; NaN elsewhere."""
    if not (np.isnan(partner) & ~np.isnan(ranks)).any():
        return ranks
    out, width = np.empty(np.broadcast_shapes(ranks.shape, partner.shape)), ranks.shape[-1]
    _recount(lines(ranks), lines(partner), np.empty(width + 1), out.reshape(-1, width))
    return out


@njit(nogil=True, cache=True, error_model="numpy")
def _pearson(n: float, x: float, y: float, xx: float, yy: float, xy: float) -> float:
    """Sums of ranks are exact, so the textbook one-pass formula loses nothing."""
    spread = np.sqrt((n * xx - x * x) * (n * yy - y * y))
    return max(-1.0, min(1.0, (n * xy - x * y) / spread)) if spread > 0 else np.nan


# Exact sums are the same in any order, so the compiler may add several stocks at a time.
@njit(nogil=True, cache=True, fastmath={"reassoc", "nsz"})
def count_and_correlation(own: Floats, other: Floats) -> tuple[float, float]:
    n = x = y = xx = yy = xy = 0.0
    for j in range(len(own)):
        both = (own[j] == own[j]) & (other[j] == other[j])
        a, b = own[j] if both else 0.0, other[j] if both else 0.0
        n, x, y, xx, yy, xy = n + (1.0 if both else 0.0), x + a, y + b, xx + a * a, yy + b * b, xy + a * b
    return n, _pearson(n, x, y, xx, yy, xy)


@njit(nogil=True, cache=True)
def _correlate(ranks: Floats, partner: Floats, out: Floats) -> None:
    for row in range(len(ranks)):
        out[0, row], out[1, row] = count_and_correlation(ranks[row], partner[row % len(partner)])


def correlate_ranks(ranks: Floats, partner: Floats) -> Floats:
    """Shape (2, signals, dates): the number of stocks that have both ranks, and the correlation over them.

    It is NaN where either side is constant on those stocks.
    """
    out = np.empty((2, *ranks.shape[:-1]))
    _correlate(lines(ranks), lines(partner), out.reshape(2, -1))
    return out


@njit(nogil=True, cache=True, error_model="numpy")
def _by_group(
    ranks: Floats, partner: Floats, signals: Floats, label: Floats, groups: Ints, out: Floats
) -> None:
    for row in range(len(ranks)):
        own, other, group, sums = ranks[row], partner[row % len(partner)], groups[row % len(groups)], out[row]
        for j in range(len(own)):
            a, b, k = own[j], other[j], np.uint64(group[j])
            if a == a and b == b:
                sums[k, 0] += 1.0
                sums[k, 1] += signals[row, j]
                sums[k, 2] += label[row % len(label), j]
                sums[k, 3] += a * b
                sums[k, 4] += a
                sums[k, 5] += b
                sums[k, 6] += a * a
                sums[k, 7] += b * b
        for g in range(len(sums)):
            sums[g, 3] = _pearson(sums[g, 0], sums[g, 4], sums[g, 5], sums[g, 6], sums[g, 7], sums[g, 3])
            sums[g, 1] /= sums[g, 0]
            sums[g, 2] /= sums[g, 0]


def by_group(
    ranks: Floats, partner: Floats, signals: Floats, label: Floats, groups: Ints, count: int
) -> Floats:
    """Shape (4, signals, dates, count): each group's stocks, mean signal, mean label and rank correlation.

    `groups` run from 1 to `count`, with 0 for none. A stock needs both ranks to be counted.
    """
    out, numbers = np.zeros((*ranks.shape[:-1], count + 1, 8)), groups.reshape(-1, groups.shape[-1])
    _by_group(
        lines(ranks), lines(partner), lines(signals), lines(label), numbers, out.reshape(-1, count + 1, 8)
    )
    return np.moveaxis(out[..., 1:, :4], -1, 0)


@njit(nogil=True, cache=True, error_model="numpy")
def _separate(ranks: Floats, sides: Ints, tally: Floats, out: Floats) -> None:
    for row in range(len(ranks)):
        for slot in range(tally.shape[1]):
            tally[0, slot] = tally[1, slot] = 0.0
        side, highs, lows = sides[row % len(sides)], 0.0, 0.0
        for j in range(len(side)):
            if ranks[row, j] == ranks[row, j]:
                tally[np.uint64(side[j]), slot_of(ranks[row, j])] += 1.0
                highs, lows = highs + (side[j] == 1), lows + (side[j] == 0)
        below = lows_below = ordered = right = 0.0
        for slot in range(tally.shape[1]):
            low, high = tally[0, slot], tally[1, slot]
            past_middle = 2 * below + low + high - highs - lows
            right += high if past_middle > 0 else low if past_middle < 0 else 0.5 * (low + high)
            ordered += high * (lows_below + 0.5 * low)
            below, lows_below = below + low + high, lows_below + low
        out[0, row], out[1, row] = below, ordered / (highs * lows)
        out[2, row] = right / below if highs * lows else np.nan


def separation(ranks: Floats, high: Flags, low: Flags) -> Floats:
    """Shape (3, signals, dates): the ranked stocks that are `high` or `low`, and the AUC and the accuracy.

    For accuracy, a stock is called high if its rank is in the upper half of these stocks' ranks. A tie, or a
    rank exactly in the middle, counts as half right.
    """
    out, sides = np.empty((3, *ranks.shape[:-1])), np.where(high, 1, np.where(low, 0, 2)).astype(np.int64)
    _separate(lines(ranks), sides, np.zeros((3, ranks.shape[-1] + 1)), out.reshape(3, -1))
    return out
