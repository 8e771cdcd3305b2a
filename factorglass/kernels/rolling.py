"""Rolling statistics that skip gaps.

`values` is (days, stocks) with NaN for gaps, and a result is (len(rows), stocks). A window ends on its row,
and days before the array are gaps. With fewer than `min_valid` values (by default the whole window, and at
least one) the result is NaN, as is one that overflows. Each row is computed from its own window alone, so no
bit of it depends on the history loaded or on the other rows.
"""

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.kernels.lanes import pick, root
from factorglass.kernels.layout import (
    WIDTH,
    asked_rows,
    kernel_input,
    lane_input,
    lane_output,
    load,
    spread,
    store,
    tile_width,
)

_COUNT, _SUM, _MEAN, _STD, _MAX, _MIN = range(6)


@njit(nogil=True, cache=True)
def _roll(
    values: Floats, weights: Floats, rows: Ints, statistic: int, min_valid: float, tile: int, out: Floats
) -> None:
    stocks, window = values.shape[1], len(weights)
    for left in range(0, stocks, tile):
        for position in range(len(rows)):
            row = rows[position]
            days = min(window, row + 1)
            whole = min_valid == days == window
            for start in range(left, min(left + tile, stocks), WIDTH):
                column = min(start, stocks - WIDTH)
                count = total = squares = spread(0.0)
                # Where the whole window is required, a gap spoils the sums itself and needs no count.
                if whole and statistic == _STD:
                    anchor, count = load(values, row, column), spread(float(days))
                    for lag in range(days):
                        distance = load(values, row - lag, column) - anchor
                        total, squares = total + distance, squares + distance * distance
                elif whole and statistic in (_SUM, _MEAN):
                    count = spread(float(days))
                    for lag in range(days):
                        total = total + load(values, row - lag, column) * weights[window - 1 - lag]
                elif statistic == _STD:
                    # Distances from the newest value don't cancel, and are all 0 in a constant window.
                    anchor = spread(np.nan)
                    for lag in range(days):
                        x = load(values, row - lag, column)
                        anchor = pick(anchor == anchor, anchor, x)
                        distance = pick(x == x, x - anchor, 0.0)
                        count = count + pick(x == x, 1.0, 0.0)
                        total, squares = total + distance, squares + distance * distance
                elif statistic >= _MAX:
                    largest, sign = spread(-np.inf), weights[0]
                    for lag in range(days):
                        x = load(values, row - lag, column) * sign
                        count, largest = count + pick(x == x, 1.0, 0.0), pick(x > largest, x, largest)
                    total = largest * sign
                else:
                    for lag in range(days):
                        x = load(values, row - lag, column)
                        count = count + pick(x == x, 1.0, 0.0)
                        total = total + pick(x == x, x, 0.0) * weights[window - 1 - lag]
                if statistic == _STD:
                    result = root((squares - total * (total / count)) / (count - 1.0))
                else:
                    result = count if statistic == _COUNT else total / count if statistic == _MEAN else total
                finite = result + (result - result)  # an infinity becomes NaN
                store(out, position, column, pick(count >= min_valid, finite, np.nan))


def _rolling(
    values: Floats, weights: Floats, statistic: int, rows: Ints | None, min_valid: int | None
) -> Floats:
    asked, lanes, tile = asked_rows(rows, len(values)), lane_input(values), tile_width(len(weights))
    needed = len(weights) if min_valid is None else max(min_valid, int(statistic != _COUNT))
    out = np.empty((len(asked), lanes.shape[1]))
    _roll(lanes, kernel_input(weights), asked, statistic, float(needed), tile, out)
    return lane_output(out, values.shape[1])


def rolling_count(
    values: Floats, window: int, *, rows: Ints | None = None, min_valid: int | None = None
) -> Floats:
    """How many values each window holds. Pass `min_valid=0` for a count in every cell."""
    return _rolling(values, np.ones(window), _COUNT, rows, min_valid)


def rolling_sum(
    values: Floats, window: int, *, rows: Ints | None = None, min_valid: int | None = None
) -> Floats:
    """The sum of each window's values."""
    return _rolling(values, np.ones(window), _SUM, rows, min_valid)


def rolling_weighted_sum(
    values: Floats, weights: Floats, *, rows: Ints | None = None, min_valid: int | None = None
) -> Floats:
    """The sum of value times weight, with one weight for each day of the window, oldest first."""
    return _rolling(values, weights, _SUM, rows, min_valid)


def rolling_mean(
    values: Floats, window: int, *, rows: Ints | None = None, min_valid: int | None = None
) -> Floats:
    """The mean of each window's values."""
    return _rolling(values, np.ones(window), _MEAN, rows, min_valid)


def rolling_std(
    values: Floats, window: int, *, rows: Ints | None = None, min_valid: int | None = None
) -> Floats:
    """The sample standard deviation (n - 1): exactly 0 for a constant window, NaN for one value."""
    return _rolling(values, np.ones(window), _STD, rows, min_valid)


def rolling_max(
    values: Floats, window: int, *, rows: Ints | None = None, min_valid: int | None = None
) -> Floats:
    """The largest of each window's values."""
    return _rolling(values, np.ones(window), _MAX, rows, min_valid)


def rolling_min(
    values: Floats, window: int, *, rows: Ints | None = None, min_valid: int | None = None
) -> Floats:
    """The smallest of each window's values."""
    return _rolling(values, -np.ones(window), _MIN, rows, min_valid)
