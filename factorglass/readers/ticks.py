"""Find the factor between scaled prices and traded ones. Imported only when such prices are met."""

import numpy as np
from numba import njit

from factorglass.arrays import Flags, Floats

TICK = 0.01
_FARTHEST = 5_000
_SMOOTHING = 0.15


@njit(nogil=True, cache=True)
def _on_ticks(prices: Floats, tick: float, rounding: float) -> bool:
    for price in prices:  # noqa: SIM110 (numba compiles no generators)
        if abs(price - np.rint(price / tick) * tick) > rounding + 3e-7 * price:
            return False
    return True


@njit(nogil=True, cache=True)
def traded_closes(starts: Flags, prices: Floats, bounds: Floats, rounding: Floats) -> Floats:
    """Each day's traded close, from that day and those before it.

    `prices` is (days, 4): close, open, high and low. `bounds` is (days, 3): the least, likeliest and greatest
    factor that the day's mean price allows. `starts` marks each stock's first day. Of the closes within the
    bounds that put all four prices on whole ticks, the one nearest to yesterday's factor is taken.
    """
    closes, factor = np.empty(len(prices)), 1.0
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
            closes[day], factor = close, factor if coarse else 1.0
            continue
        factor = min(max(factor, least), greatest)
        closes[day] = close / factor
        nearest = np.rint(closes[day] / TICK)
        for attempt in range(int(min(2 * close * (1 / least - 1 / greatest) / TICK + 3, _FARTHEST))):
            ticks = nearest + (attempt + 1) // 2 * (1 if attempt % 2 else -1)
            allowed = ticks > 0 and (not attempt or least <= close / (ticks * TICK) <= greatest)
            if allowed and _on_ticks(prices[day], close / ticks, rounding[day]):
                closes[day] = ticks / 100
                factor = close / closes[day] if attempt else factor
                break
    return closes
