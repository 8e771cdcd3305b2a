"""`factorglass status`."""

from factorglass_cli.options import StorePath, console


def status(store: StorePath) -> None:
    """Show what a store has published."""
    from factorglass.store.store import Store

    opened = Store(store)
    opened.require()
    for name in opened.names():
        manifest = opened.manifest(name)
        console().print(f"{name}: version {manifest.version}, {len(manifest.dates)} dates")
