"""Ranks and correlations across the stocks of each day."""

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.kernels.layout import kernel_input

_CELLS_PER_SORT = 1 << 15
_TINY, _HUGE = 1e-300, 1e300


@njit(nogil=True, cache=True)
def _pack(values: Floats, mask: int, keys: Floats) -> None:
    """Sort keys: each value with its column in place of its last bits, so that a plain sort is an argsort."""
    bits = keys.view(np.int64)
    for row in range(len(values)):
        for j in range(values.shape[1]):
            x = values[row, j]
            # Keys stay normal numbers: a sort may flush a subnormal one to zero, and lose its column.
            key = _TINY if abs(x) < _TINY else x
            key = _HUGE if key > _HUGE else key
            key = -_HUGE if key < -_HUGE else key
            keys[row, j] = key if x == x else np.inf
        for j in range(values.shape[1]):
            packed = (bits[row, j] & ~mask) | j
            bits[row, j] = packed if keys[row, j] < np.inf else bits[row, j]


@njit(nogil=True, cache=True, inline="always")
def _rank_run(line: Floats, order: Ints, mask: int, first: int, stop: int, ranks: Floats) -> None:
    """Rank a run of keys whose values are equal or differ only in the bits that the keys dropped."""
    value, equal = line[order[first] & mask], True
    for i in range(first + 1, stop):
        equal &= line[order[i] & mask] == value
    gap = 0 if equal else stop - first
    while gap > 1:  # Shell sort
        gap = (gap + 1) // 3
        for i in range(first + gap, stop):
            moved, hole = order[i], i
            while hole - gap >= first and line[order[hole - gap] & mask] > line[moved & mask]:
                order[hole] = order[hole - gap]
                hole -= gap
            order[hole] = moved
    while first < stop:
        end = stop if equal else first + 1
        while end < stop and line[order[end] & mask] == line[order[first] & mask]:
            end += 1
        for i in range(first, end):
            ranks[order[i] & mask] = 0.5 * (first + end + 1)
        first = end


@njit(nogil=True, cache=True, error_model="numpy")
def _unpack(values: Floats, keys: Floats, mask: int, as_share: bool, out: Floats) -> None:
    bits = keys.view(np.int64)
    for row in range(len(values)):
        line, order, ranks = values[row], bits[row], out[row]
        count = 0
        for j in range(len(line)):
            ranks[j] = np.nan
            count += line[j] == line[j]
        for i in range(count):
            ranks[np.uint64(order[i] & mask)] = i + 1
        # Unsigned indices spare numba's test for negative ones, a large part of so short a loop.
        stop = 1
        while stop < count:
            first = stop - 1
            while stop < count and (order[np.uint64(stop)] ^ order[np.uint64(first)]) & ~mask == 0:
                stop += 1
            if stop > first + 1:
                _rank_run(line, order, mask, first, stop, ranks)
            stop += 1
        if as_share:
            for j in range(len(line)):
                ranks[j] /= count


def average_ranks(values: Floats, *, as_share: bool = False) -> Floats:
    """Ranks from 1 along the last axis, ties averaged, NaN kept. `as_share` divides them by their count."""
    out = np.empty(values.shape)
    if not out.size:
        return out
    width = values.shape[-1]
    lines, ranks = kernel_input(values).reshape(-1, width), out.reshape(-1, width)
    mask, step = (1 << width.bit_length()) - 1, max(1, _CELLS_PER_SORT // width)
    space = np.empty((min(step, len(lines)), width))
    for first in range(0, len(lines), step):
        block = lines[first : first + step]
        keys = space[: len(block)]
        _pack(block, mask, keys)
        keys.sort(axis=1)
        _unpack(block, keys, mask, as_share, ranks[first : first + step])
    return out


@njit(nogil=True, cache=True, error_model="numpy")
def _divide_by_gross(values: Floats, out: Floats) -> None:
    for row in range(len(values)):
        # Summed strictly from the left, so that columns of gaps (stocks yet to list) change no bit.
        gross = 0.0
        for x in values[row]:
            gross += abs(x) if x == x else 0.0
        for j in range(values.shape[1]):
            out[row, j] = values[row, j] / (gross if gross < np.inf else np.nan)


def unit_gross(values: Floats) -> Floats:
    """Each row divided by the sum of its absolute values; NaN throughout if that is 0 or overflows."""
    out = np.empty(values.shape)
    _divide_by_gross(kernel_input(values), out)
    return out


@njit(nogil=True, cache=True, error_model="numpy")
def _correlate(x: Floats, y: Floats, out: Floats) -> None:
    for row in range(len(x)):
        n = anchor_x = anchor_y = mean_x = mean_y = xx = yy = xy = 0.0
        for j in range(x.shape[1]):
            a, b = x[row, j], y[row, j]
            if a == a and b == b:
                if n == 0:  # distances from one member are exactly 0 in a constant row
                    anchor_x, anchor_y = a, b
                n, mean_x, mean_y = n + 1, mean_x + (a - anchor_x), mean_y + (b - anchor_y)
        mean_x, mean_y = anchor_x + mean_x / n, anchor_y + mean_y / n
        for j in range(x.shape[1]):
            a, b = x[row, j] - mean_x, y[row, j] - mean_y
            if a == a and b == b:
                xx, yy, xy = xx + a * a, yy + b * b, xy + a * b
        spread = np.sqrt(xx * yy) if _TINY < xx * yy < _HUGE else np.sqrt(xx) * np.sqrt(yy)
        out[row] = max(-1.0, min(1.0, xy / spread)) if 0 < spread < np.inf else np.nan


def row_correlation(x: Floats, y: Floats) -> Floats:
    """Pearson correlation along the last axis, over the cells where both have a value.

    NaN where either side is constant there. The two shapes broadcast, and the result lacks the last axis.
    """
    x, y = np.broadcast_arrays(x, y)
    out = np.empty(x.shape[:-1])
    lines = (out.size, x.shape[-1])
    _correlate(kernel_input(x).reshape(lines), kernel_input(y).reshape(lines), out.reshape(-1))
    return out


def row_rank_correlation(x: Floats, y: Floats) -> Floats:
    """Spearman correlation: `row_correlation` of the ranks among the cells where both have a value."""
    gaps = np.isnan(x) | np.isnan(y)
    return row_correlation(average_ranks(np.where(gaps, np.nan, x)), average_ranks(np.where(gaps, np.nan, y)))
