"""`factorglass report`."""

from pathlib import Path
from typing import Annotated

import typer

from factorglass.errors import SettingsError, StoreError
from factorglass_cli.options import StorePath, console

OutputPath = Annotated[
    Path | None,
    typer.Option("--output", dir_okay=False, help="Where to write the page. Default: the store's `reports`."),
]


def report(
    store: StorePath,
    name: Annotated[str | None, typer.Argument(help="A published study. Default: every one.")] = None,
    output: OutputPath = None,
) -> None:
    """Write a study's report as one HTML file."""
    from factorglass.report import render
    from factorglass.report.file import refresh_report
    from factorglass.report.page import save_page
    from factorglass.store.reader import StoreReader

    reader = StoreReader(store)
    studies = [reader.published(one) for one in ([name] if name else reader.names())]
    studies = [study for study in studies if study.manifest.recipe]
    if not studies:
        found = f"{name!r} is no study" if name else f"{reader.store.root} has no study"
        raise StoreError(f"{found}. `factorglass run` publishes one.")
    if output and len(studies) > 1:
        names = ", ".join(study.manifest.name for study in studies)
        raise SettingsError(f"--output holds one report. Name one study of: {names}.")
    for study in studies:
        console().print(f"Report: {save_page(output, render(study)) if output else refresh_report(study)}")
