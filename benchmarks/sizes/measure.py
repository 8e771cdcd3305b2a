"""The time and the peak memory of a process with all its descendants."""

import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

# Reading a large process's PSS is slow, so sampling is held to a twentieth of one core.
_REST_PER_SAMPLE = 20
_SHORTEST_REST = 0.02
_LEAST_FREE_BYTES = 1 << 30
_SECONDS_TO_STOP = 10


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float
    note: str = ""
    finished: bool = True


def _tree(process: psutil.Process) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return [process, *process.children(recursive=True)]
    return []


def _pss(process: psutil.Process) -> int:
    """A page that several processes share is divided among them, so a tree's sum counts it once."""
    with suppress(psutil.Error):
        return process.memory_full_info().pss
    return 0


def _stop(process: psutil.Popen, patience: float) -> None:
    tree = _tree(process)
    with suppress(psutil.Error):
        process.send_signal(signal.SIGINT)
    for survivor in psutil.wait_procs(tree, patience)[1]:
        with suppress(psutil.Error):
            survivor.kill()
    process.wait()


def measure(
    line: Sequence[str], log: Path, limit: float, *, status: int = 0, until: Callable[[], bool] | None = None
) -> Cost:
    """Run `line` to its exit with `status`, or a server `until` it answers. Its output goes to `log`.

    It is stopped after `limit` seconds, or when the machine's memory is nearly gone.
    """
    started, peak, trouble = time.perf_counter(), 0, ""
    with log.open("wb") as output:
        process = psutil.Popen(line, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.STDOUT)
    try:
        while not trouble and not (until and until()):
            sampling = time.process_time()
            peak = max(peak, sum(map(_pss, _tree(process))))
            with suppress(psutil.TimeoutExpired):
                ended = process.wait(max(_SHORTEST_REST, _REST_PER_SAMPLE * (time.process_time() - sampling)))
                if until or ended != status:
                    trouble = f"exit {int(ended)}: {' '.join(log.read_text().splitlines()[-2:])}"
                break
            if time.perf_counter() - started > limit:
                trouble = "stopped at the time limit"
            if psutil.virtual_memory().available < _LEAST_FREE_BYTES:
                trouble = "stopped, out of memory"
        seconds = time.perf_counter() - started
    finally:
        _stop(process, 0 if trouble else _SECONDS_TO_STOP)
    return Cost(seconds, peak / 1e6, trouble, finished=not trouble)
