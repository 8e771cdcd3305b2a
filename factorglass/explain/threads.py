"""Spread work on rows over threads."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

from numba import config

from factorglass.errors import SettingsError

Result = TypeVar("Result")
_MOST_ROWS = 1024
_LEAST_ROWS = 256  # fewer aren't worth a thread


def over_rows(
    work: Callable[[slice], Result], rows: int, n_jobs: int | None, *, fixed: bool = False
) -> list[Result]:
    """The results of `work` on consecutive chunks of rows, on n_jobs threads (None or -1: every core).

    With `fixed`, the chunks depend on the rows alone, so that no sum over them depends on the threads.
    """
    if n_jobs is not None and n_jobs < 1 and n_jobs != -1:
        raise SettingsError(f"n_jobs must be positive, or None or -1 for every core, not {n_jobs}.")
    cores = getattr(config, "NUMBA_NUM_THREADS", 1)
    threads = min(cores if n_jobs is None or n_jobs < 0 else n_jobs, cores)
    each_round = 2 if fixed else threads
    count = max(1, min(each_round * -(-rows // (each_round * _MOST_ROWS)), rows // _LEAST_ROWS))
    chunks = [slice(*ends) for ends in pairwise(rows * at // count for at in range(count + 1))]
    if min(threads, count) == 1:
        return [work(chunk) for chunk in chunks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, chunks))
