"""The unit of work. A job knows the identity of its artifact before it runs, so done work is never redone."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path
from typing import TypeVar

import polars as pl

import configs
import factorglass
import schemas
from factorglass.errors import FactorglassError, RunError
from factorglass.store.identity import digest, library_versions, source_digest
from factorglass.store.manifest import Artifact, Manifest
from factorglass.store.snapshots import input_tables
from factorglass.store.store import Store
from factorglass.store.tables import put_table
from schemas.artifacts import CONTRACTS
from tasks.study import Study

TRAINING = "training"
GPU = "gpu"


@cache
def _code_digest() -> str:
    folders = [Path(str(package.__file__)).parent for package in (factorglass, schemas, configs)]
    # These make no artifact, so a new release of them needn't recompute any.
    unrelated = ("explorer", "figures", "report", "readers", "simulation")
    return digest(source_digest([*folders, Path(__file__).parent], unrelated), library_versions())


def identity(stage: str, *parts: object) -> str:
    return digest(_code_digest(), stage, *parts)


@dataclass(frozen=True)
class Context:
    """What every job of a run shares."""

    store: Store
    snapshot: Manifest
    study: Study

    def inputs(self) -> dict[str, pl.LazyFrame]:
        return input_tables(self.store, self.snapshot)

    def save(self, tables: Mapping[str, pl.DataFrame], day: date | None) -> Artifact:
        """Check each table against its contract, then store it."""
        for name, rows in tables.items():
            CONTRACTS[name].enforce(rows)
        simulated = self.snapshot.simulated
        return {name: put_table(self.store, rows, day, simulated=simulated) for name, rows in tables.items()}


@dataclass(frozen=True)
class Job:
    key: str
    label: str
    """Its date, or what else it is called in messages."""


AnyJob = TypeVar("AnyJob", bound=Job)


class JobsFailed(RunError):
    """Its one argument maps each failed job's label to the cause."""


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, FactorglassError) else f"{type(error).__name__}: {error}"


def complete(context: Context, jobs: Sequence[AnyJob], make: Callable[[AnyJob], Artifact]) -> list[Path]:
    """Make and record each job's artifact, and return the records' paths. A failure doesn't stop the rest."""
    failures = {}
    for job in jobs:
        try:
            context.store.record(job.key, make(job))
        except Exception as error:
            failures[job.label] = error
    if failures:
        raise JobsFailed({label: describe(error) for label, error in failures.items()}) from next(
            iter(failures.values())
        )
    return [context.store.record_path(job.key) for job in jobs]
