"""What the tree kernels share: rows in blocks of LANES, and how kernels are compiled."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from factorglass.arrays import Floats
from factorglass.kernels.lanes import lanes_of
from factorglass.trees.nodes import Columns

LANES = 16
load, store, spread = lanes_of(LANES, fused=True)

# Kernels allocate nothing, so they do without reference counts, which every step would otherwise pay for.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
kernel: Callable[..., Any] = njit(nogil=True, cache=True, **_OPTIONS)
# A part of a kernel, compiled into it. Python never calls one, and its wrappers would take long to compile.
_STEP_OPTIONS: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
step: Callable[..., Any] = njit(**_STEP_OPTIONS, **_OPTIONS)


def scratch(lines: int, width: int) -> Floats:
    """Zeros that start on a cache line, with room for `width` numbers in whole Lanes on each line."""
    # An odd number of Lanes keeps the lines from competing for the same cache sets.
    width = (-(-width // LANES) | 1) * LANES
    room = np.zeros(lines * width + 8)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + lines * width].reshape(lines, width)


@step
def stage(columns: Columns, first: int, count: int, block: Floats) -> None:
    """Copy some rows of each line i to block[2 * i], and to block[2 * i + 1] with -inf for each gap.

    A split reads the copy whose gaps go its way, so that one comparison routes all the lanes.
    """
    for line in range(columns.shape[0]):
        for r in range(np.uint64(count)):
            x = columns[line, np.uint64(first) + r]
            block[2 * line, r], block[2 * line + 1, r] = x, x if x == x else -np.inf
