"""Users' files into a new snapshot of the inputs. Everything is checked before anything is written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import polars as pl

from factorglass.errors import InputError
from factorglass.market.tables import Inputs
from factorglass.readers import Reading, read_inputs
from factorglass.readers.open_years import merge_open_years
from factorglass.simulation.marking import is_simulated
from factorglass.store.manifest import INPUTS, Manifest
from factorglass.store.snapshots import DIGESTS, input_tables, next_snapshot, put_input, require_intact
from factorglass.store.store import Store
from schemas.inputs import validate_input

if TYPE_CHECKING:
    from configs.request import Request

SHANGHAI = ZoneInfo("Asia/Shanghai")


@dataclass(frozen=True)
class Staged:
    """Files read, merged with the latest snapshot and validated, but not yet stored."""

    reading: Reading
    base: Manifest | None
    changed: dict[str, pl.DataFrame]
    since: dict[str, date]
    """For a table in `changed` that leaves earlier years as they are, the day from which it counts."""
    inputs: Inputs
    """The inputs as they will be."""
    notes: list[str]


def stage(store: Store, paths: Sequence[Path], vendors: Sequence[Mapping[str, Any]] = ()) -> Staged:
    return _merge(store, read_inputs(paths, vendors))


def _merge(store: Store, reading: Reading) -> Staged:
    base = store.latest(INPUTS)
    if base:
        _mend(store, base, reading)
    stored = input_tables(store, base) if base else {}
    if base and base.simulated != is_simulated({**stored, **reading.tables}):
        raise InputError("Simulated and real data can't share a store. Use another --store.")
    merged, since = merge_open_years(stored, reading, datetime.now(SHANGHAI).date())
    for name, rows in merged.tables.items():
        validate_input(name, rows)
    inputs: dict[str, pl.DataFrame | pl.LazyFrame] = {**stored, **merged.tables}
    for name, day in since.items():
        earlier = pl.col("date") < day
        inputs[name] = pl.concat([stored[name].filter(earlier), inputs[name].lazy().filter(~earlier)])
    return Staged(reading, base, merged.tables, since, inputs, [*reading.notes, *merged.notes])


def _mend(store: Store, base: Manifest, reading: Reading) -> None:
    """Files are named by their content, so storing the same rows again restores a damaged one."""

    def damaged() -> set[str]:
        return {table for table, file in base.files() if not store.is_intact(file)}

    if not (found := damaged()):
        return
    for name in found & set(reading.tables):
        put_input(store, name, reading.tables[name], simulated=base.simulated)
    if (still := damaged()) == {DIGESTS}:
        whole = {name: rows.collect() for name, rows in input_tables(store, base).items()}
        next_snapshot(store, None, whole, simulated=base.simulated)
    elif still:
        raise InputError(
            f"The stored input `{min(still - {DIGESTS})}` is damaged, and these files don't restore it. "
            "Ingest together all the files that it came from, or restore the store from a backup."
        )


def commit(store: Store, staged: Staged) -> Manifest:
    """Publish the staged tables as the next snapshot, and return the snapshot that holds them."""
    if not staged.changed:
        if staged.base is None:
            raise InputError(f"There is nothing to store. {' '.join(staged.notes)}")
        return staged.base
    with store.in_use(), store.publishing(INPUTS):
        if store.latest(INPUTS) != staged.base:
            staged = _merge(store, staged.reading)
        if staged.base and not staged.changed:
            return staged.base
        simulated = is_simulated(staged.inputs)
        return store.publish(
            next_snapshot(store, staged.base, staged.changed, simulated=simulated, since=staged.since)
        )


def ingest_for(request: "Request", paths: Sequence[Path]) -> tuple["Request", list[str]]:
    """Ingest the files only if the request can run on them. Returns it pinned to them, and the notes."""
    store = Store(request.store)
    if not paths:
        snapshot = store.manifest(INPUTS)
        require_intact(store, snapshot)
        _check(request, input_tables(store, snapshot))
        return request.model_copy(update={"inputs_version": snapshot.version}), []
    staged = stage(store, paths, request.recipe.vendors)
    _check(request, staged.inputs)
    return request.model_copy(update={"inputs_version": commit(store, staged).version}), staged.notes


def _check(request: "Request", inputs: Inputs) -> None:
    """A long run's workers get ready from here on, while its inputs are stored."""
    from tasks.request import check_request  # brings in numba and every factor, which ingesting alone needn't
    from tasks.workers import preload, worth_workers

    *_, dates = check_request(request, inputs)
    if worth_workers(request.recipe.execution, len(dates)):
        preload()
