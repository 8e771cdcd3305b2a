"""`factorglass status`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from factorglass.errors import StoreError
from factorglass_cli.options import StorePath

if TYPE_CHECKING:
    from factorglass.store.status import Span, StudyStatus

_SPANS_SHOWN = 8


def status(store: StorePath) -> None:
    """Show each study's dates, gaps, stale dates and freshness."""
    from factorglass.store.digests import KnownInputs
    from factorglass.store.manifest import INPUTS
    from factorglass.store.status import input_days, study_status
    from factorglass.store.store import Store

    opened = Store(store)
    inputs = opened.manifest(INPUTS)
    known = KnownInputs.of(opened, inputs)
    days = input_days(known)
    extent = f", {_count(len(days))} from {days[0]} to {days[-1]}" if days else ""
    print(f"inputs: version {inputs.version}{extent}" + ", simulated" * inputs.simulated)
    print(f"  Tables: {', '.join(known.by_table())}")
    damaged = None
    for name in opened.names():
        if name != INPUTS:
            try:
                print("\n  ".join(_lines(name, study_status(opened, name, known))))
            except StoreError as error:
                damaged = error
    if damaged:
        raise damaged


def _lines(name: str, study: "StudyStatus") -> Iterator[str]:
    dates = study.dates
    yield f"{name}: version {study.version}, {_count(dates.count)} from {dates.first} to {dates.last}"
    yield f"Published: {study.published_at:%Y-%m-%d %H:%M} UTC, from inputs version {study.inputs_version}"
    yield f"Gaps: {_listed(study.gaps)}"
    remedy = ". Their inputs have been corrected since; a backfill restates them" * bool(study.stale)
    yield f"Stale: {_listed(study.stale)}{remedy}"
    yield f"Freshness: {_count(study.behind)} behind the inputs" if study.behind else "Freshness: up to date"


def _count(dates: int) -> str:
    return f"{dates} date" + "s" * (dates != 1)


def _listed(spans: "list[Span]") -> str:
    if not spans:
        return "none"
    shown = [f"{one.first}" + f" to {one.last}" * (one.count > 1) for one in spans[:_SPANS_SHOWN]]
    shown += [f"and more, until {spans[-1].last}"] * (len(spans) > _SPANS_SHOWN)
    return f"{_count(sum(one.count for one in spans))} ({', '.join(shown)})"
