"""Spread work on rows over threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

from numba import config

from factorglass.errors import SettingsError

Result = TypeVar("Result")
_PAIR_ROWS = 2048  # the most rows in two chunks
_LEAST_ROWS = 512  # fewer aren't worth a second chunk


def over_rows(work: Callable[[slice], Result], rows: int, n_jobs: int | None) -> list[Result]:
    """The results of `work` on consecutive chunks of rows, on n_jobs threads (None or -1: every core).

    The chunks depend on the number of rows alone, so no sum over them depends on the number of threads.
    """
    if n_jobs is not None and n_jobs < 1 and n_jobs != -1:
        raise SettingsError(f"n_jobs must be positive, or None or -1 for every core, not {n_jobs}.")
    count = 1 if rows < _LEAST_ROWS else 2 * -(-rows // _PAIR_ROWS)
    chunks = [slice(*ends) for ends in pairwise(rows * at // count for at in range(count + 1))]
    cores = getattr(config, "NUMBA_NUM_THREADS", 1)
    threads = min(cores if n_jobs in (None, -1) else n_jobs or 1, cores, count)
    if threads == 1:
        return [work(chunk) for chunk in chunks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, chunks))
