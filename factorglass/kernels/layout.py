"""Arguments in the one form that each kernel is compiled for, and the lanes that read them."""

import numpy as np

from factorglass.arrays import Floats, Ints
from factorglass.kernels.lanes import lanes_of

WIDTH = 8
# Not fused, so that a factor has the same bits on every processor.
load, store, spread = lanes_of(WIDTH, fused=False)


def kernel_input(values: Floats) -> Floats:
    """A read-only, C-ordered float64 view: numba would compile a kernel again for any other kind."""
    view = np.ascontiguousarray(values, dtype=np.float64).view()
    view.flags.writeable = False
    return view


def asked_rows(rows: Ints | None, days: int) -> Ints:
    """`rows`, or all of them. Compiled loops check no bounds, so they are checked here."""
    if rows is None:
        return np.arange(days, dtype=np.int64)
    asked = np.array(rows, dtype=np.int64)
    if len(asked) and asked.max() >= days:
        raise IndexError(f"Row {asked.max()} is past the last of {days} days.")
    return asked


def tile_width(window: int) -> int:
    """Stocks to take at a time, so that their window stays in the cache from one row to the next."""
    if window < 1:
        raise ValueError("A window needs at least one day.")
    return max(64, min(512, 32768 // window // 16 * 16))


def lane_input(values: Floats) -> Floats:
    """`kernel_input` with at least `WIDTH` stocks, so that the last lanes can overlap their neighbours."""
    missing = WIDTH - values.shape[1]
    return kernel_input(np.pad(values, ((0, 0), (0, missing))) if missing > 0 else values)


def lane_output(out: Floats, stocks: int) -> Floats:
    """A kernel's result without the stocks that `lane_input` added."""
    return out if stocks >= WIDTH else out[:, :stocks].copy()
