"""Day-by-day filters from adjusted prices to traded ones. Imported only when such prices are met."""

import numpy as np
from numba import njit

from factorglass.arrays import Flags, Floats

TICK = 0.01
_FARTHEST = 5_000
_SMOOTHING = 0.15
# A day's mean price and the mean of its open, high, low and close differ by about this share of its range.
_SCATTER = 0.12
# As fractions of the price: the daily drift allowed for dividends too small to see, and the largest dividend.
_DRIFT, _LARGEST_DIVIDEND = 0.001, 0.03


@njit(nogil=True, cache=True)
def _on_ticks(prices: Floats, tick: float, rounding: float) -> bool:
    for price in prices:  # noqa: SIM110 (numba compiles no generators)
        if abs(price - np.rint(price / tick) * tick) > rounding + 3e-7 * price:
            return False
    return True


@njit(nogil=True, cache=True)
def traded_closes(starts: Flags, prices: Floats, bounds: Floats, rounding: Floats) -> tuple[Floats, Flags]:
    """Each day's traded close if prices are scaled, and whether it is right to the tick.

    `prices` is (days, 4): close, open, high and low. `bounds` is (days, 3): the least, likeliest and greatest
    factor that the day's mean price allows. `starts` marks each stock's first day. Of the closes within the
    bounds that put all four prices on whole ticks, the one nearest to yesterday's factor is taken.
    """
    closes, exact, factor = np.empty(len(prices)), np.zeros(len(prices), np.bool_), 1.0
    for day in range(len(prices)):
        close, least, likeliest, greatest = prices[day, 0], bounds[day, 0], bounds[day, 1], bounds[day, 2]
        if starts[day] or not 0.99 * least <= factor <= 1.01 * greatest:
            factor = likeliest
        # Rounding this coarse hides the ticks, and only an average of the mean prices is left.
        coarse = rounding[day] > 0.25 * TICK * factor
        if coarse:
            factor += _SMOOTHING * (likeliest - factor)
        near_one = not coarse or abs(factor - 1) < 0.005
        if near_one and least <= 1 <= greatest and _on_ticks(prices[day], TICK, 0.0):
            closes[day], exact[day], factor = close, not coarse, factor if coarse else 1.0
            continue
        factor = min(max(factor, least), greatest)
        closes[day] = close / factor
        nearest = np.rint(closes[day] / TICK)
        for attempt in range(int(min(2 * close * (1 / least - 1 / greatest) / TICK + 3, _FARTHEST))):
            ticks = nearest + (attempt + 1) // 2 * (1 if attempt % 2 else -1)
            allowed = ticks > 0 and (not attempt or least <= close / (ticks * TICK) <= greatest)
            if allowed and _on_ticks(prices[day], close / ticks, rounding[day]):
                closes[day], exact[day] = ticks / 100, rounding[day] < 0.05 * close / ticks
                factor = close / closes[day] if attempt else factor
                break
    return closes, exact


@njit(nogil=True, cache=True)
def slopes_and_shifts(starts: Flags, days: Floats) -> tuple[Floats, Floats]:
    """Each day's slope and shift in adjusted = slope * traded - shift, by a Kalman filter.

    `days` is (days, 5): the typical, lowest and highest adjusted price, the traded mean price and its
    relative rounding. A surprise is an ex-rights day: as much of it as a dividend can be goes to the shift,
    and the rest to the slope.
    """
    slopes, shifts = np.empty(len(days)), np.empty(len(days))
    slope = shift = slope_var = shift_var = covariance = 0.0
    for day in range(len(days)):
        typical, low, high, mean, rounding = (
            days[day, 0],
            days[day, 1],
            days[day, 2],
            days[day, 3],
            days[day, 4],
        )
        if starts[day]:
            ratio = max(typical, high - low) / mean
            # A price near the traded one has probably had no split since.
            unsplit = abs(ratio - 1) < 0.15
            slope = 1.0 if unsplit else max(np.sqrt(ratio), 0.9 * ratio)
            slope_var = (0.05 if unsplit else 0.35 * slope) ** 2
            shift, shift_var, covariance = slope * mean - typical, (10 * slope * mean) ** 2, 0.0
        level, surprise = slope * mean, typical - (slope * mean - shift)
        noise = (_SCATTER * (high - low)) ** 2 + (0.3 * rounding * level) ** 2
        shift_var += (_DRIFT * level) ** 2
        if surprise**2 > 16 * (mean * (mean * slope_var - 2 * covariance) + shift_var + noise):
            dividend = min(abs(surprise), _LARGEST_DIVIDEND * level)
            shift_var += dividend**2
            slope_var += ((abs(surprise) - dividend) / mean) ** 2
        with_slope, with_shift = mean * slope_var - covariance, mean * covariance - shift_var
        variance = mean * with_slope - with_shift + noise
        slope += with_slope * surprise / variance
        shift += with_shift * surprise / variance
        slope_var -= with_slope**2 / variance
        shift_var -= with_shift**2 / variance
        covariance -= with_slope * with_shift / variance
        # The adjusted price that stands for the mean price lies within the day's range.
        fitted = min(max(slope * mean - shift, low), high)
        if slope < (high - low) / mean:
            slope = (high - low) / mean
            shift = slope * mean - fitted
        slopes[day] = 1.0 if abs(slope - 1) < min(0.03 + 2 * np.sqrt(abs(slope_var)), 0.1) else slope
        shifts[day] = slopes[day] * mean - fitted
        if slopes[day] == 1 and abs(shifts[day]) < 0.003 * mean and low <= mean <= high:
            shifts[day] = 0.0
    return slopes, shifts
