"""`factorglass verify`."""

import typer

from factorglass_cli.options import StorePath, console


def verify(store: StorePath) -> None:
    """Check every published file against its checksum."""
    from factorglass.store.store import Store

    opened = Store(store)
    opened.require()
    damaged = [
        f"{name} {table} {file.date or ''} {file.path}"
        for name in opened.names()
        for table, file in opened.manifest(name).files()
        if not opened.is_intact(file)
    ]
    console().print("\n".join(damaged) or "Every published file is intact.")
    raise typer.Exit(bool(damaged))
