"""Where a run's work is done."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field


@dataclass(frozen=True)
class Execution:
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    """Tasks that run at once on this machine; unless set, the cores divided by `threads`."""
    threads: Annotated[int, Field(ge=1, le=1024)] = 1
    """Threads within one fit."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    dask: str | None = None
    """The address of a Dask scheduler whose workers share the store."""
