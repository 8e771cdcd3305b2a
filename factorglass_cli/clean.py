"""`factorglass clean`."""

from typing import Annotated

import typer

from factorglass_cli.options import StorePath


def clean(
    store: StorePath,
    keep: Annotated[int, typer.Option(min=1, help="How many of each name's newest versions to keep.")] = 5,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Remove old versions, and the files that no kept version uses."""
    from factorglass.store.clean import find_unused, remove
    from factorglass.store.store import Store

    opened = Store(store)
    opened.require()
    with opened.in_use(alone=True, on_wait=lambda: print("Waiting for the store's runs to end.", flush=True)):
        unused = find_unused(opened, keep)
        if not dry_run:
            remove(unused)
    megabytes = unused.size / 1e6
    verb = "Would remove" if dry_run else "Removed"
    print(f"{verb} {len(unused.versions)} old versions and {len(unused.files)} files: {megabytes:,.1f} MB.")
