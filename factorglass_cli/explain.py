"""`factorglass explain`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from factorglass_cli.options import StorePath, StudyName, console, parse_date

if TYPE_CHECKING:
    from factorglass.inspection.explained import ExplainedDate

_PRINTED = 10


def explain(
    name: StudyName,
    store: StorePath,
    date: Annotated[str, typer.Option(help="A date of the study, such as 2013-06-07.", show_default=False)],
    code: Annotated[str | None, typer.Option(help="A stock's code, in any spelling, or its name.")] = None,
    model: Annotated[str | None, typer.Option(help="By default the blend, or the last model.")] = None,
    hindsight: Annotated[
        bool, typer.Option("--hindsight", help="Explain a daily study's fit to the return that followed.")
    ] = False,
    factor: Annotated[list[str] | None, typer.Option(help="A factor to draw beside the largest.")] = None,
    tree: Annotated[list[int] | None, typer.Option(help="A tree to draw, counted from 0.")] = None,
    output: Annotated[Path | None, typer.Option(help="The page. By default, one in this folder.")] = None,
) -> None:
    """Explain a date's forecast, for one stock or for all: print the main causes and write one HTML page."""
    wanted = parse_date(date, "--date")

    from factorglass.inspection import open_study
    from factorglass.inspection.document import document
    from factorglass.report.page import save_page

    study = open_study(store, name)
    day = study.find_date(str(wanted))
    explained = study.explain(day, model, hindsight=hindsight or day not in study.forecast_dates)
    code = explained.codes[explained.row(code)] if code else None
    page = document(explained, code, factor or (), tree or ())
    parts = [name, explained.model, str(day), code, "hindsight" * explained.hindsight]
    path = output or Path(re.sub(r"[^\w.-]", "_", "-".join(filter(None, parts))) + ".html")
    save_page(path, page)
    console().print("\n".join([*_lines(explained, code), "", f"Page: {path.resolve()}"]))


def _lines(explained: "ExplainedDate", code: str | None) -> list[str]:
    from factorglass.inspection.document import basis
    from factorglass.inspection.sections import day_finding, stock_finding

    study = explained.study
    if code:
        finding, heading = stock_finding(explained, code), "Contribution"
        rows = explained.contributions(code).select("contribution", "factor", "description").rows()
        rest = rows[_PRINTED:]
        rows = [*rows[:_PRINTED], *[(sum(row[0] for row in rest), f"{len(rest)} others", "")] * bool(rest)]
        rows += [(explained.base, "base", ""), (explained.margin[explained.row(code)], "total", "")]
    else:
        finding, heading = day_finding(explained), "Mean absolute contribution"
        rows = explained.importances().select("shap", "factor", "description").head(_PRINTED).rows()
    width, sign = max(len(row[1]) for row in rows), "+" if code else ""
    return [
        f"{study.name}, {explained.model}{' (simulated market)' * study.manifest.simulated}. "
        + basis(hindsight=explained.hindsight),
        finding,
        "",
        f"{heading}, {explained.unit}:",
        *(f"{value:>{sign}10.4f}  {name:<{width}}  {text}".rstrip() for value, name, text in rows),
    ]
