"""Time one function or floor in this process: `python -m benchmarks.sizes.call NAME SIZE INPUTS STORE`."""

import json
import resource
import sys
import time
from pathlib import Path

from benchmarks.sizes.data import Data
from benchmarks.sizes.floors import FLOORS
from benchmarks.sizes.functions import FUNCTIONS
from benchmarks.sizes.size import Size

# Below this, loading libraries and kernels may be most of a first call.
_SECONDS_WORTH_REPEATING = 3


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6


def main(name: str, size: str, inputs: str, store: str) -> None:
    prepare = FUNCTIONS[name].prepare if name in FUNCTIONS else FLOORS[name]
    call = prepare(Data(Size(**json.loads(size)), Path(inputs), Path(store)))
    note, started = f"{_peak_mb():,.0f} MB before it", time.perf_counter()
    call()
    seconds = time.perf_counter() - started
    cost = {"seconds": seconds, "peak_mb": _peak_mb()}
    if seconds < _SECONDS_WORTH_REPEATING and name in FUNCTIONS:
        started = time.perf_counter()
        call()
        note += f"; {time.perf_counter() - started:.3f} s a second time"
    print(json.dumps(cost | {"note": note}))


if __name__ == "__main__":
    main(*sys.argv[1:])
