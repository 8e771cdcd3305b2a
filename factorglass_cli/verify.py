"""`factorglass verify`."""

import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from factorglass_cli.options import StorePath

if TYPE_CHECKING:
    from factorglass.store.verify import Damage

_FILES_SHOWN = 50


def verify(store: StorePath) -> None:
    """Check every kept version's files against their checksums, and say how to mend any damage."""
    from factorglass.store.store import Store
    from factorglass.store.verify import verify_store

    opened = Store(store)
    opened.require()
    with ExitStack() as held:
        # This keeps `clean` out meanwhile. Someone who may only read the store checks it without.
        with suppress(OSError, sqlite3.OperationalError):
            held.enter_context(opened.in_use())
        verdict = verify_store(opened)
    if not verdict.damaged and not verdict.manifests:
        print(f"All {len(verdict.intact)} files of {verdict.versions} versions are intact.")
        return
    for path, copy in verdict.manifests.items():
        remedy = f"Copy {copy} over it." if copy else "Restore it from a backup, or delete it."
        print(f"The manifest {path} is damaged. {remedy}")
    for name, damaged in groupby(verdict.damaged.values(), lambda damage: damage.name):
        print("\n  ".join(_lines(name, list(damaged), opened.root)))
    raise typer.Exit(1)


def _lines(name: str, damaged: "list[Damage]", root: Path) -> Iterator[str]:
    yield f"{name}: missing, truncated or altered"
    for one in damaged[:_FILES_SHOWN]:
        first, last = one.versions[0], one.versions[-1]
        versions = f"version {first}" if first == last else f"versions {first} to {last}"
        yield f"{one.table} {one.file.date or '(all dates)'}, {versions}: {one.file.path}"
    if len(damaged) > _FILES_SHOWN:
        yield f"and {len(damaged) - _FILES_SHOWN} more"
    store = f"--store {shlex.quote(str(root))}"
    if days := [one.rerun for one in damaged if one.rerun]:
        yield "To mend it, backfill these dates, or run them with its recipe and settings:"
        yield f"  factorglass run RECIPE {store} --name {name} --start {min(days)} --end {max(days)}"
    elif any(one.in_latest for one in damaged):
        yield "To mend it, ingest together the files that those tables came from:"
        yield f"  factorglass ingest PATH... {store}"
    if not all(one.in_latest for one in damaged):
        yield "Restore the older versions' files from a backup, or drop those versions:"
        yield f"  factorglass clean {store} --keep 1"
