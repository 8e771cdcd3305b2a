"""Stocks ranked by what chosen factors add to their forecast."""

import numpy as np
import polars as pl

from factorglass.arrays import Ints
from factorglass.explorer.holding import price_paths
from factorglass.explorer.view import LinkedTable, Request, View, number_control
from factorglass.figures.explorer.stocks import paths, stacked_contributions
from factorglass.figures.frames import side_by_side
from factorglass.figures.style import axis
from factorglass.fitting.forecasts import forecast_history
from factorglass.inspection.document import basis
from factorglass.inspection.explained import ExplainedDate
from factorglass.inspection.study import HISTORY_DATES
from factorglass.report.about import listed
from factorglass.report.blocks import Block, Chart, Note, Section

MOST_STOCKS = 100
_MOST_LINES = 12
_DATES_AROUND = HISTORY_DATES // 2


def best_stocks(request: Request) -> tuple[ExplainedDate, list[str], Ints]:
    """The date's forecast, the factors (by default its three largest), and the top stocks' positions."""
    explained = request.study.explain(request.day, request.model)
    factors = request.factors(explained.factors) or explained.numeric[:3]
    totals = explained.values[:, [explained.column(name) for name in factors]].sum(axis=1)
    # Trees give many stocks the same contribution, and the whole forecast is what tells those apart.
    order = np.lexsort((-explained.margin, -totals))
    return explained, factors, order[: request.address.number("top", 10, 1, MOST_STOCKS)]


def picks_view(request: Request) -> View:
    study, day = request.study, request.day
    explained, factors, top = best_stocks(request)
    values = explained.values[top][:, [explained.column(name) for name in factors]]
    rows = explained.stocks[top].select("code", "name", "sector", "forecast", contribution=values.sum(axis=1))
    rows = rows.with_row_index("rank", 1)
    codes = rows["code"].to_list()
    labels, links = [study.label(code) for code in codes], [request.stock_link(code) for code in codes]
    unit = f"Contribution to the forecast, {explained.unit}"
    columns = {"rank": ("Rank", "d"), "code": "Code", "name": "Name", "sector": "Sector"}
    columns |= {"contribution": ("These factors", "+.3f"), "forecast": ("Whole forecast", "+.3f")}
    figure = stacked_contributions(values, factors, labels, links, study.glossary, unit)
    blocks: list[Block] = [
        Chart("What each factor adds", figure, "Click a stock for its waterfall.", half=True),
        LinkedTable("The ranking", rows, columns, half=True, links=links),
        *_through_time(request, factors, dict(zip(codes[:_MOST_LINES], labels, strict=False)), unit),
    ]
    finding = (
        f"On {day}, {listed(factors, 4)} added most to the forecast for {labels[0]} "
        f"({values[0].sum():+.3g}, {explained.unit}), and {values.sum(axis=1).mean():+.3g} on average to the "
        f"top {len(top)} of {len(explained.codes):,} stocks."
    )
    if not values.any():
        finding = f"{listed(factors, 4)} added nothing on {day}, so stocks go by their whole forecast."
    controls = [
        request.date_control(study.forecast_dates),
        number_control("top", "Stocks", len(top), (5, 10, 20, 50, MOST_STOCKS), "codes"),
        request.factor_control("factors", "Chosen factors", explained.leading, factors),
    ]
    return View(
        Section("Stocks from factors", finding, blocks),
        basis(hindsight=False),
        controls,
        lambda: side_by_side(
            rows.select(pl.lit(day).alias("date"), pl.all()), pl.DataFrame(values, factors, orient="row")
        ),
        {"Hold these stocks": request.address.link(view="portfolio", date=day, codes=codes)},
    )


def _through_time(request: Request, factors: list[str], labels: dict[str, str], unit: str) -> list[Block]:
    study, day, codes = request.study, request.day, list(labels)
    place = study.forecast_dates.index(day)
    days = study.forecast_dates[max(place - _DATES_AROUND, 0) : place + _DATES_AROUND + 1]
    history = forecast_history(study, days, request.model, codes, factors)
    prices = price_paths(study, codes, day, days[0], days[-1])
    price = axis(
        f"Adjusted price, 1 on {day}" if "bars" in study.inputs else f"Compounded return, 1 on {day}"
    )
    return [
        Chart(f"Prices of the top {len(codes)}", paths(prices, labels, day, price)),
        Chart("These factors' contribution on each date", paths(history, labels, day, unit)),
        *[Note(f"Nothing right of the dotted line was known on {day}.")] * (days[-1] > day),
    ]
