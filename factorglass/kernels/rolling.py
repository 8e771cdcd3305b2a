"""Rolling statistics that skip gaps.

`values` is (days, stocks) with NaN for gaps, and a result is (len(rows), stocks). A window ends on its row,
and days before the array are gaps. With fewer than `min_valid` values (by default the whole window, and at
least one) the result is NaN. Each row is computed from its own window alone, so no bit of it depends on the
history loaded or on the other rows.
"""

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.kernels.layout import asked_rows, kernel_input, tile_width

_COUNT, _SUM, _MEAN, _STD, _MAX, _MIN = range(6)


@njit(nogil=True, cache=True, error_model="numpy")
def _roll(
    values: Floats, weights: Floats, rows: Ints, statistic: int, min_valid: int, tile: int, out: Floats
) -> None:
    stocks, window = values.shape[1], len(weights)
    count, total, squares, kept = np.empty(tile), np.empty(tile), np.empty(tile), np.empty(tile)
    for left in range(0, stocks, tile):
        width = min(tile, stocks - left)
        for position in range(len(rows)):
            for j in range(width):
                count[j], total[j], squares[j], kept[j] = 0.0, 0.0, 0.0, np.nan
            for lag in range(min(window, rows[position] + 1)):
                line, weight = values[rows[position] - lag, left:], weights[window - 1 - lag]
                if statistic == _STD:
                    # Distances from the newest value don't cancel, and are all 0 in a constant window.
                    for j in range(width):
                        x = line[j]
                        anchor = kept[j] if kept[j] == kept[j] else x
                        distance = x - anchor if x == x else 0.0
                        kept[j] = anchor
                        count[j] += 1.0 if x == x else 0.0
                        total[j] += distance
                        squares[j] += distance * distance
                elif statistic >= _MAX:
                    for j in range(width):
                        x = line[j] * weight
                        count[j] += 1.0 if x == x else 0.0
                        kept[j] = x if (x > kept[j]) | (kept[j] != kept[j]) else kept[j]
                else:
                    for j in range(width):
                        x = line[j]
                        count[j] += 1.0 if x == x else 0.0
                        total[j] += x * weight if x == x else 0.0
            result = out[position, left:]
            for j in range(width):
                n = count[j]
                if statistic == _COUNT:
                    value = n
                elif statistic == _SUM:
                    value = total[j]
                elif statistic == _MEAN:
                    value = total[j] / n
                elif statistic == _STD:
                    value = np.sqrt((squares[j] - total[j] * (total[j] / n)) / (n - 1))
                else:
                    value = kept[j] * weights[0]
                result[j] = value if n >= min_valid else np.nan


def _rolling(
    values: Floats, weights: Floats, statistic: int, rows: Ints | None, min_valid: int | None
) -> Floats:
    if not len(weights):
        raise ValueError("A window needs at least one day.")
    asked = asked_rows(rows, len(values))
    needed = len(weights) if min_valid is None else max(int(min_valid), int(statistic != _COUNT))
    out = np.empty((len(asked), values.shape[1]))
    _roll(
        kernel_input(values), kernel_input(weights), asked, statistic, needed, tile_width(len(weights)), out
    )
    return out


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
