"""`factorglass compare`."""

from typing import Annotated

import typer

from factorglass_cli.options import StorePath, console
from factorglass_cli.report import OutputPath

_LONGEST_NAME = 80


def compare(
    names: Annotated[list[str], typer.Argument(help="Published studies. The first is the reference.")],
    store: StorePath,
    output: OutputPath = None,
) -> None:
    """Put studies side by side, on the dates and the stocks that they share."""
    from rich.table import Column, Table

    from factorglass.evaluation import comparison
    from factorglass.report import comparison as wording
    from factorglass.report.page import save_page
    from factorglass.store.identity import digest
    from factorglass.store.reader import StoreReader

    reader, printer = StoreReader(store), console()
    studies = [reader.published(name) for name in names]
    found = comparison.compare(studies)
    if any(study.manifest.simulated for study in studies):
        printer.print("Simulated market.")
    printer.print("\n".join(wording.scope(studies, found)))
    for block in wording.summary_tables(found):
        headings, rows = block.cells()
        columns = [
            Column(text, justify="right" if number else "left", overflow="fold") for text, number in headings
        ]
        table = Table(*columns, box=None, pad_edge=False)
        for row in rows:
            table.add_row(*row)
        printer.print(f"\n{block.title}")
        printer.print(table, soft_wrap=False)
    printer.print("\n" + " ".join(filter(None, wording.findings(studies, found))))
    page = wording.render_comparison(studies, found)
    # A study's name has no space, so this can't be a study's own report.
    joined = " vs ".join(names)
    path = reader.store.report_path(
        joined if len(joined) <= _LONGEST_NAME else f"compare {digest(names)[:12]}"
    )
    printer.print(f"Comparison: {save_page(output or path, page)}")
