"""`factorglass run`."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from factorglass_cli.options import StorePath, console, parse_date

if TYPE_CHECKING:
    from configs.request import Request


def run(
    recipe: Annotated[
        str,
        typer.Argument(help="A shipped recipe's name, a YAML file or a published name.", show_default=False),
    ],
    store: StorePath,
    data: Annotated[
        list[Path] | None, typer.Option(help="A file or folder to ingest first. Repeatable.")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="DATE", help="The first date to score.")] = None,
    end: Annotated[str | None, typer.Option(metavar="DATE", help="The last date to score.")] = None,
    name: Annotated[
        str | None, typer.Option(help="The name to publish under; the recipe's by default.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Start the name afresh.")] = False,
    append: Annotated[
        bool, typer.Option("--append", help="Add only missing dates, and restate none.")
    ] = False,
    changes: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeatable.")
    ] = None,
) -> None:
    """Run a study and publish it."""
    from configs.bound import named_recipe
    from configs.request import Request
    from factorglass.store.store import Store

    request = Request(
        store=store.expanduser().resolve(),
        recipe=named_recipe(Store(store), recipe, changes or (), name),
        start=parse_date(start, "--start"),
        end=parse_date(end, "--end"),
        replace=replace,
        append=append,
    )
    run_request(request, data or [])


def run_request(request: "Request", data: Sequence[Path]) -> None:
    from deployments.local_server import prefect_api
    from factorglass.store.store import Store

    if not data:
        Store(request.store).require()
    # The summary says what happened, and the server keeps every task's state and log.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    with prefect_api() as wait_for_server:
        _run(request, data, wait_for_server)


def _run(request: "Request", data: Sequence[Path], wait_for_server: Callable[[], None]) -> None:
    from tasks.memory import loading_libraries

    with loading_libraries():
        from factorglass.store.reader import Published
        from factorglass.store.store import Store
        from factorglass_cli.progress import progress_bars
        from factorglass_cli.summary import print_summary
        from flows.launch import launch
        from flows.records import drain, require_server
        from tasks.ingest import ingest_for

    request, notes = ingest_for(request, data)
    for note in notes:
        console().print(note)
    wait_for_server()
    require_server()
    try:
        with progress_bars():
            outcome = launch(request)
    finally:
        drain()
    print_summary(Published(Store(request.store), outcome.version), outcome.computed)
