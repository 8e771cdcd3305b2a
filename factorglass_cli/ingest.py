"""`factorglass ingest`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from factorglass_cli.options import StorePath, console


def _vendors(recipe: str) -> Sequence[Mapping[str, Any]]:
    from configs.load import load_recipe

    return load_recipe(recipe).vendors


def ingest(
    paths: Annotated[list[Path], typer.Argument(help="Files or folders.", show_default=False)],
    store: StorePath,
    recipe: Annotated[
        str | None, typer.Option(help="A recipe whose `vendors` describe your own files.")
    ] = None,
) -> None:
    """Add files to a store's inputs, as a new snapshot."""
    from factorglass.store.store import Store
    from tasks.ingest import commit, stage

    opened = Store(store)
    staged = stage(opened, paths, _vendors(recipe) if recipe else ())
    snapshot = commit(opened, staged)
    for line in (*staged.notes, f"The inputs are at version {snapshot.version}."):
        console().print(line)
