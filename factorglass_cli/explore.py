"""`factorglass explore`."""

from typing import Annotated

import typer

from factorglass_cli.options import StorePath, console


def explore(
    store: StorePath,
    name: Annotated[str | None, typer.Argument(help="The study to open first.", show_default=False)] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8050,
) -> None:
    """Follow a study from factors to stocks to a portfolio, in a browser on this machine."""
    from factorglass.explorer.app import HOST, start
    from factorglass.explorer.site import Site

    site = Site(store, name)
    server = start(site, port)
    console().print(f"Exploring {site.default} at http://{HOST}:{server.port}/ (Ctrl+C stops it)")
    server.serve_forever()
