"""A stock on a date, with every explanation."""

from collections.abc import Callable
from functools import partial

import polars as pl

from factorglass.explorer.view import Control, Request, View, by_forecast, number_control, plain_options
from factorglass.figures.frames import side_by_side
from factorglass.inspection import sections
from factorglass.inspection.document import basis
from factorglass.inspection.explained import ExplainedDate
from factorglass.report.blocks import Section

TABS = {
    "waterfall": "Waterfall",
    "lime": "LIME",
    "day": "All stocks",
    "importance": "Importance",
    "factor": "One factor",
    "interactions": "Interactions",
    "trees": "Trees",
    "sectors": "Sectors",
}
_BASES = {"forecast": "Forecast", "hindsight": "Hindsight fit"}


def stock_view(request: Request) -> View:
    study, address, day = request.study, request.address, request.day
    chosen = address.choice("basis", list(_BASES)[:: 1 if day in study.forecast_dates else -1])
    explained = study.explain(day, request.model, hindsight=chosen == "hindsight")
    codes, tab = by_forecast(explained.stocks), address.choice("tab", TABS)
    code = explained.codes[explained.row(address.text("code") or codes[0])]
    section, own, export = _tab(request, explained, tab, code)
    controls = [
        request.date_control(study.fit_dates if explained.hindsight else study.forecast_dates),
        request.stock_control("code", "Stock", codes, code),
        *[Control("basis", "Explain", _BASES, chosen, clears=("tree",))] * study.is_daily,
        *own,
    ]
    tabs = {title: None if key == tab else address.link(tab=key, code=code) for key, title in TABS.items()}
    return View(section, basis(hindsight=explained.hindsight), controls, export, tabs=tabs)


def _tab(
    request: Request, explained: ExplainedDate, tab: str, code: str
) -> tuple[Section, list[Control], Callable[[], pl.DataFrame]]:
    """The tab's section, its own controls, and the table that it exports."""
    address, contributions = request.address, partial(explained.contributions, code)
    match tab:
        case "lime":
            return sections.lime_section(explained, code), [], partial(_lime_weights, explained, code)
        case "day":
            orders = ["prediction", "similarity", *explained.numeric]
            order = address.choice("order", orders)
            control = Control("order", "Order stocks by", plain_options(orders), order)
            return sections.day_section(explained, [order]), [control], explained.table
        case "importance":
            return sections.importance_section(explained), [], explained.importances
        case "factor":
            chosen = [name for name in address.texts("factors") if name in explained.numeric]
            factor = address.choice("factor", [*chosen, *explained.numeric, *explained.factors])
            seconds = {"auto": "The strongest interaction"} | plain_options(explained.numeric)
            second = address.choice("second", seconds)
            controls = [
                request.factor_control("factor", "Factor", explained.numeric, factor),
                Control("second", "Second factor", seconds, second, wide=True),
            ]
            return sections.factor_section(explained, factor, code, second), controls, explained.table
        case "interactions":
            return sections.interaction_section(explained, code), [], partial(_interactions, explained, code)
        case "trees":
            depth, count = address.number("depth", 3, 1, 6), explained.n_trees
            index = address.number("tree", 0, 0, max(count - 1, 0))
            controls = [
                number_control("depth", "Surrogate's depth", depth, (2, 3, 4)),
                *[number_control("tree", "Model's tree", index, range(count))] * bool(count),
            ]
            return sections.tree_section(explained, [index], depth), controls, explained.table
        case "sectors":
            return sections.sector_section(explained), [], explained.sectors
    return sections.stock_section(explained, code), [], contributions


def _lime_weights(explained: ExplainedDate, code: str) -> pl.DataFrame:
    columns = {"factor": pl.String, "weight": pl.Float64}
    return pl.DataFrame(explained.lime(code).ranking(), columns, orient="row")


def _interactions(explained: ExplainedDate, code: str) -> pl.DataFrame:
    values = pl.DataFrame(explained.interactions(code)[0], explained.factors, orient="row")
    return side_by_side(pl.DataFrame({"factor": explained.factors}), values)
