"""Random processes that the simulator's parts share."""

import numpy as np
from numpy.random import Generator

from factorglass.arrays import Flags, Floats, Ints


def wander(rng: Generator, shape: tuple[int, ...], memory: float) -> Floats:
    """Standard normal AR(1) paths along the first axis, with autocorrelation `memory`."""
    paths = rng.standard_normal(shape)
    for row in range(1, len(paths)):
        paths[row] = memory * paths[row - 1] + np.sqrt(1 - memory**2) * paths[row]
    return paths


def spells(rng: Generator, shape: tuple[int, int], rate: float, mean_length: float) -> Flags:
    """Runs of True down the columns, which start at `rate` a cell. There is at least one."""
    inside = np.zeros(shape, dtype=bool)
    count = 1 + int(rate * inside.size)
    starts, columns = rng.integers(shape[0], size=count), rng.integers(shape[1], size=count)
    for start, column, length in zip(starts, columns, rng.geometric(1 / mean_length, count), strict=True):
        inside[start : start + length, column] = True
    return inside


def pick(rng: Generator, count: int, share: float) -> Ints:
    """A random `share` of the positions below `count`; at least one."""
    return rng.choice(count, max(1, round(share * count)), replace=False)
