"""A view as Dash components, in the report's styles. React keeps all text as text."""

from collections.abc import Iterable, Sequence
from typing import Any

import orjson
from dash import dcc, html

from factorglass.errors import UserError
from factorglass.explorer.address import Address, query
from factorglass.explorer.site import VIEWS, Site, view_of
from factorglass.explorer.view import Control, LinkedTable, Request, View, plain_options
from factorglass.figures.style import CONFIG
from factorglass.report.blocks import Block, Chart, Choice, Note, Table
from factorglass.report.page import SIMULATED

# A list of every stock would slow each page; the others are found by typing.
_MOST_LISTED = 300


def screen(site: Site, search: str) -> list[Any]:
    """Everything on the page at that address. A mistake in it gives a message and a way back."""
    address, request = Address({}), None
    try:
        address = Address.parse(search)
        request = site.request(address)
        address = Address({"study": [request.study.name], **address.values})
        request = Request(request.cube, address)
        body = _view(site, request, view_of(request))
    except UserError as error:
        kept = {"study": request and request.study.name, "view": _current(address)}
        body = html.Section(
            [
                html.P(str(error), className="finding problem", role="alert"),
                html.Div(
                    dcc.Link("Start this view again", href=Address({}).link(**kept), className="button"),
                    className="actions",
                ),
            ]
        )
    simulated = request is not None and request.study.manifest.simulated
    banner = [html.P(SIMULATED, className="simulated")] * simulated
    return [_navigation(address), html.Main([*banner, body], **_data(address=search, whole=address.link()))]


def _current(address: Address) -> str:
    return next((key for key in VIEWS if key == address.text("view")), next(iter(VIEWS)))


def _navigation(address: Address) -> Any:
    links = [
        dcc.Link(title, href=address.link(view=key), className="current" * (key == _current(address)))
        for key, (title, _) in VIEWS.items()
    ]
    return html.Nav([dcc.Link("Factorglass", href="/", className="brand"), *links])


def _view(site: Site, request: Request, view: View) -> Any:
    section, study, address = view.section, request.study, request.address
    others = tuple(key for key in address.values if key not in ("study", "view"))
    controls = [
        *[Control("study", "Study", plain_options(site.names()), study.name, clears=others)]
        * (len(site.names()) > 1),
        Control("model", "Model", plain_options(study.models), request.model, clears=("tree",)),
        *view.controls,
    ]
    badge = [html.Span("Hindsight, not tradable", className="hindsight")] * section.hindsight
    actions = [
        html.A("Export CSV", href=f"/export.csv{address.link()}", className="button"),
        *(dcc.Link(f"{text} →", href=link, className="button onward") for text, link in view.onward.items()),
    ]
    tabs = [
        dcc.Link(title, href=link) if link else html.Span(title, className="current")
        for title, link in view.tabs.items()
    ]
    return html.Section(
        [
            html.Div(
                [html.H2([section.title, *badge]), html.Div(actions, className="actions")], className="top"
            ),
            html.P(section.finding, className="finding"),
            html.P(f"Study {study.name}, version {study.manifest.version}. {view.basis}", className="facts"),
            html.Div([_control(control) for control in controls], className="controls"),
            html.Div(tabs, className="tabs"),
            html.Div([_block(block) for block in _flat(section.blocks)], className="blocks"),
        ]
    )


def _control(control: Control) -> Any:
    several = isinstance(control.value, list)
    # `was` tells a change by the user from the first drawing, and gives each value a component of its own.
    identity = {
        "control": control.key,
        "clears": query(**dict.fromkeys(control.clears)),
        "was": orjson.dumps(control.value).decode(),
    }
    options = [{"value": value, "label": label} for value, label in control.options.items()]
    held = set(control.value if isinstance(control.value, list) else [control.value])
    dropdown = dcc.Dropdown(
        [one for at, one in enumerate(options) if at < _MOST_LISTED or one["value"] in held],
        control.value,
        id=identity,
        multi=several,
        clearable=several,
        searchable=len(control.options) > 8,
        placeholder="None",
    )
    kind = f"control control-{control.key}{' wide' * control.wide}"
    rest = _data(options=options) if len(options) > _MOST_LISTED else {}
    return html.Div([html.Span(control.label), dropdown], className=kind, **rest)


def _data(**values: object) -> dict[str, Any]:
    """`data-` attributes that hold JSON, for explorer.js."""
    return {
        f"data-{name}": orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        for name, value in values.items()
    }


def _flat(blocks: Sequence[Block]) -> Iterable[Block]:
    """The address makes every choice, so a `Choice` here has one option."""
    for block in blocks:
        if isinstance(block, Choice):
            yield from _flat(next(iter(block.options.values())))
        else:
            yield block


def _block(block: Block) -> Any:
    if isinstance(block, Note):
        return html.P(block.text, className="note")
    assert isinstance(block, Chart | Table)
    if isinstance(block, Chart):
        # `dcc.Graph` draws a new chart three times over, so explorer.js draws them.
        size = {"height": block.figure["layout"]["height"]}
        body = html.Div(className="chart", style=size, **_data(figure={**block.figure, "config": CONFIG}))
    else:
        body = _table(block)
    caption = [html.Figcaption(block.caption)] * bool(block.caption)
    return html.Figure([html.H3(block.title), body, *caption], className="half" if block.half else "whole")


def _table(table: Table) -> Any:
    headings, rows = table.cells()
    kinds = ["n" if number else "" for _, number in headings]
    cells: list[list[Any]] = [list(row) for row in rows]
    if isinstance(table, LinkedTable):
        column = [heading for heading, _ in headings].index(table.linked)
        for row, link in zip(cells, table.links, strict=True):
            row[column] = dcc.Link(row[column], href=link)
    head = html.Tr([html.Th(text, className=kind) for (text, _), kind in zip(headings, kinds, strict=True)])
    body = [
        html.Tr([html.Td(c, className=kind) for c, kind in zip(row, kinds, strict=True)]) for row in cells
    ]
    return html.Div(html.Table([html.Thead(head), html.Tbody(body)]), className="rows")
