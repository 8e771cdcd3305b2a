"""Rolling statistics of complete windows: one gap, or a result that overflows, gives NaN.

Shapes and `rows` are those of `rolling`, and here too each row is computed from its own window alone.
"""

import numpy as np
from numba import njit

from factorglass.arrays import Floats, Ints
from factorglass.kernels.lanes import Lanes, pick, root
from factorglass.kernels.layout import (
    WIDTH,
    asked_rows,
    lane_input,
    lane_output,
    load,
    spread,
    store,
    tile_width,
)

_PRODUCT, _RANK, _ARGMAX, _ARGMIN, _COVARIANCE, _CORRELATION = range(6)
_NEARLY_ONE = 1 - 1e-14


@njit(nogil=True, cache=True, inline="always")
def _correlation(xy: Lanes, xx: Lanes, yy: Lanes) -> Lanes:
    scale = root(xx) * root(yy)
    r = pick(scale > 0.0, xy / scale, np.nan) + (scale - scale)
    # Perfect correlations must tie exactly, or a rank of them would sort rounding errors.
    return pick(r > _NEARLY_ONE, 1.0, pick(0.0 - r > _NEARLY_ONE, -1.0, r))


@njit(nogil=True, cache=True)
def _slide(
    x: Floats, rows: Ints, y: Floats, y_rows: Ints, window: int, statistic: int, tile: int, out: Floats
) -> None:
    stocks, days = x.shape[1], float(window)
    for left in range(0, stocks, tile):
        for position in range(len(rows)):
            row, y_row = rows[position], y_rows[position]
            for start in range(left, min(left + tile, stocks), WIDTH):
                column = min(start, stocks - WIDTH)
                if min(row, y_row) < window - 1:
                    store(out, position, column, spread(np.nan))
                    continue
                result = today = load(x, row, column)
                if statistic == _PRODUCT:
                    for lag in range(1, window):
                        result = result * load(x, row - lag, column)
                elif statistic == _RANK:
                    halves = today - today + 2.0
                    for lag in range(1, window):
                        a = load(x, row - lag, column)
                        halves = halves + (pick(today > a, 1.0, 0.0) + pick(today >= a, 1.0, a - a))
                    result = halves / (2.0 * days)
                elif statistic <= _ARGMIN:
                    sign = 1.0 if statistic == _ARGMAX else -1.0
                    best, place, gaps = today * sign, spread(days), today - today
                    for lag in range(1, window):
                        a = load(x, row - lag, column) * sign
                        place, best = pick(a > best, days - lag, place), pick(a > best, a, best)
                        gaps = gaps + (a - a)
                    result = place + gaps
                else:
                    y_today = load(y, y_row, column)
                    sum_x = sum_y = xx = yy = xy = spread(0.0)
                    for lag in range(1, window):
                        a, b = load(x, row - lag, column) - today, load(y, y_row - lag, column) - y_today
                        sum_x, sum_y, xx, yy, xy = sum_x + a, sum_y + b, xx + a * a, yy + b * b, xy + a * b
                    mean_x, mean_y = sum_x / days, sum_y / days
                    xy = xy - sum_x * mean_y
                    if statistic == _COVARIANCE:
                        result = xy / (days - 1.0)
                    else:
                        result = _correlation(xy, xx - sum_x * mean_x, yy - sum_y * mean_y)
                store(out, position, column, result + (result - result))  # an infinity becomes NaN


def _sliding(
    statistic: int, x: Floats, y: Floats, window: int, rows: Ints | None, y_rows: Ints | None = None
) -> Floats:
    asked, y_asked = asked_rows(rows, len(x)), asked_rows(rows if y_rows is None else y_rows, len(y))
    if x.shape[1] != y.shape[1] or len(asked) != len(y_asked):
        raise ValueError(f"Shapes {x.shape} and {y.shape} don't match.")
    out = np.empty((len(asked), max(x.shape[1], WIDTH)))
    _slide(lane_input(x), asked, lane_input(y), y_asked, int(window), statistic, tile_width(window), out)
    return lane_output(out, x.shape[1])


def rolling_product(values: Floats, window: int, *, rows: Ints | None = None) -> Floats:
    """The product of each window."""
    return _sliding(_PRODUCT, values, values, window, rows)


def rolling_rank(values: Floats, window: int, *, rows: Ints | None = None) -> Floats:
    """The rank of the newest value in its window, ties averaged, divided by `window`."""
    return _sliding(_RANK, values, values, window, rows)


def rolling_argmax(values: Floats, window: int, *, rows: Ints | None = None) -> Floats:
    """Where the largest value lies, from 1 (oldest) to `window` (newest). The newest wins a tie."""
    return _sliding(_ARGMAX, values, values, window, rows)


def rolling_argmin(values: Floats, window: int, *, rows: Ints | None = None) -> Floats:
    """Where the smallest value lies, counted as in `rolling_argmax`."""
    return _sliding(_ARGMIN, values, values, window, rows)


def rolling_covariance(
    x: Floats, y: Floats, window: int, *, rows: Ints | None = None, y_rows: Ints | None = None
) -> Floats:
    """The sample covariance (n - 1). Give `y_rows` if `y` holds the same days in other rows than `x`."""
    return _sliding(_COVARIANCE, x, y, window, rows, y_rows)


def rolling_correlation(
    x: Floats, y: Floats, window: int, *, rows: Ints | None = None, y_rows: Ints | None = None
) -> Floats:
    """Pearson's correlation; NaN if either window is constant. `y_rows` as in `rolling_covariance`."""
    return _sliding(_CORRELATION, x, y, window, rows, y_rows)
