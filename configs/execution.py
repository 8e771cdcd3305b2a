"""Where a run's work is done."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from pydantic import Field


@dataclass(frozen=True)
class Execution:
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Tasks that run at once on this machine; unless set, the cores divided by `threads`."""
    threads: Annotated[int, Field(ge=1, le=1024)] = 1
    """Threads within one fit. A large one also takes those of workers that have no job."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """Where XGBoost trains. `auto` takes a GPU, if there is one, for fits large enough to gain."""
    gpu_jobs: Annotated[int, Field(ge=1, le=64)] = 1
    """Fits that share this machine's GPU at once. On Dask, each worker's `GPU` resource says so instead."""
    dask: str | None = None
    """The address of a Dask scheduler whose workers share the store."""

    @cached_property
    def at_once(self) -> int:
        """How many jobs this machine does at a time."""
        from joblib import cpu_count  # slow to load, and a mistyped setting should be answered at once

        return self.workers or max(1, cpu_count() // self.threads)
