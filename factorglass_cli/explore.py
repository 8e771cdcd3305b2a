"""`factorglass explore`."""

import gc
from typing import Annotated

import typer

from factorglass_cli.options import StorePath, console


def explore(
    store: StorePath,
    name: Annotated[str | None, typer.Argument(help="The study to open first.", show_default=False)] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8050,
) -> None:
    """Follow a study from factors to stocks to a portfolio, in a browser on this machine."""
    gc.disable()  # the libraries' objects all stay, so collecting among them only slows their import
    from factorglass.explorer.app import HOST, start
    from factorglass.explorer.studies import first_study
    from factorglass.store.reader import StoreReader

    gc.freeze()
    gc.enable()
    name = first_study(StoreReader(store), name)
    server = start(store, name, port)
    console().print(f"Exploring {name} at http://{HOST}:{server.port}/ (Ctrl+C stops it)")
    server.serve_forever()
