"""The SHAP cube: a slice by date, stock or factor, averaged by sector, family, week or month."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from factorglass.errors import SettingsError
from factorglass.explorer.address import query
from factorglass.explorer.cube import Layer
from factorglass.explorer.view import Control, Request, View, plain_options
from factorglass.figures.explorer.cube import cube_slice
from factorglass.figures.frames import side_by_side
from factorglass.figures.glossary import FAMILY_COLOURS, Glossary
from factorglass.figures.style import plain
from factorglass.inspection.document import basis
from factorglass.inspection.study import nearest_dates
from factorglass.report.blocks import Chart, Section

_SLICES = {"all": "Everything", "date": "One date", "stock": "One stock", "factor": "One factor"}
_ROWS = {
    "all": ("sector", "stock", "month", "week", "day"),
    "date": ("stock", "sector"),
    "stock": ("day", "week", "month"),
    "factor": ("sector", "stock"),
}
_GROUPS = {
    "sector": pl.col("sector"),
    "stock": pl.col("code"),
    "day": pl.col("date"),
    "week": pl.col("date").dt.truncate("1w"),
    "month": pl.col("date").dt.truncate("1mo"),
}
_TITLES = {"week": "Week from", "month": "Month from"}
_PLACES = {
    "factor": "made by {}",
    "family": "made by the {} family",
    "sector": "in sector {}",
    "stock": "for {}",
    "day": "on {}",
    "week": "in the week from {}",
    "month": "in the month from {}",
}
_MEASURES = {"mean": "Mean", "absolute": "Mean absolute"}
_STOCKS_AT_EACH_END = 15
_MOST_COLUMNS = 45


def cube_view(request: Request) -> View:
    address, study = request.address, request.study
    cut = address.choice("slice", _SLICES)
    layer, name, own = _sliced(request, cut)
    downs = [one for one in _ROWS[cut] if one != "sector" or "industry" in study.inputs]
    acrosses = _spans(request) if cut == "factor" else ("factor", "family")
    down, across = address.choice("rows", downs), address.choice("columns", acrosses)
    # Over all of a date's stocks, signed contributions cancel.
    whole_dates = cut == "all" and down not in ("sector", "stock")
    measure = address.choice("measure", list(_MEASURES)[:: -1 if whole_dates else 1])
    rows, values = _means(layer, down, across, study.glossary, absolute=measure == "absolute")
    shown, cells = _shown(rows, values, down, across)
    labels = [study.label(key) if down == "stock" else str(key) for key in shown["key"]]
    unit, subject = study.unit(request.model), request.cube.subject
    figure = cube_slice(
        shown.with_columns(label=pl.Series(labels), link=pl.Series(_links(request, cut, down, shown["key"]))),
        [_heading(column, across, study.glossary) for column in cells.columns],
        cells.to_numpy(),
        titles=(_TITLES.get(down, down.capitalize()), _TITLES.get(across, across.capitalize())),
        units=(
            f"{_MEASURES[measure]} contribution, {unit}",
            f"{'Fitted' if study.is_daily else 'Forecast'}, {study.output_unit(request.model)}",
            f"Realised, {study.return_unit}",
        ),
        alike=study.output_unit(request.model) == study.return_unit,
    )
    row, column = np.unravel_index(np.nanargmax(np.abs(cells.to_numpy())), cells.shape)
    places = [_PLACES[down].format(labels[row]), _PLACES[across].format(cells.columns[column])]
    where = " ".join(places if cut == "factor" else places[::-1])
    finding = (
        f"For {name}, the largest {_MEASURES[measure].lower()} contribution to the {subject} is "
        f"{cells[int(row), int(column)]:+.3g} ({unit}), {where}."
    )
    caption = "The colours stop at the largest 2% of cells."
    if len(shown) < len(rows):
        caption += f" Shown are the {len(shown)} stocks with the highest and lowest mean forecast."
    if down != "sector":
        caption += " Click a row to open it."
    controls = [
        Control("slice", "Slice", _SLICES, cut, clears=("rows", "columns", "measure")),
        *own,
        Control("rows", "Rows", plain_options(downs), down, clears=("measure",)),
        Control("columns", "Columns", plain_options(acrosses), across),
        Control("measure", "Contribution", _MEASURES, measure),
    ]
    chart = Chart(f"{down.capitalize()} by {across}, with predicted beside realised", figure, caption)
    head = rows.select(pl.col("key").alias(down), predicted="output", realised="realised")
    return View(
        Section("The SHAP cube", finding, [chart], study.is_daily),
        basis(hindsight=study.is_daily),
        controls,
        lambda: side_by_side(head, values),
    )


def _spans(request: Request) -> tuple[str, ...]:
    """Weeks come first only where a week has several dates."""
    days = request.period
    return ("week", "month", "day") if (days[-1] - days[0]).days < 3 * len(days) else ("day", "week", "month")


def _sliced(request: Request, cut: str) -> tuple[Layer, str, list[Control]]:
    """The part of the cube, its name, and the controls that choose it."""
    cube, study, day = request.cube, request.study, request.day
    if cut == "date":
        if day not in cube.dates:
            raise SettingsError(f"There is no {cube.subject} for {day}. {nearest_dates(day, cube.dates)}")
        return cube.layers([day], request.model), str(day), [request.date_control(cube.dates)]
    stocks, values = layer = cube.layers(request.period, request.model)
    period, controls = f"{request.period[0]} to {request.period[-1]}", request.period_controls()
    if cut == "stock":
        codes = stocks["code"].unique().sort().to_list()
        code = study.find_stock(request.address.text("code") or codes[0], codes, request.period[-1])
        own = stocks["code"] == code
        control = request.stock_control("code", "Stock", codes, code)
        name = f"{study.label(code)} from {period}"
        return Layer(stocks.filter(own), values.filter(own)), name, [control, *controls]
    if cut == "factor":
        chosen = [name for name in request.address.texts("factors") if name in values.columns]
        factor = request.address.choice("factor", [*chosen, *values.columns])
        control = request.factor_control("factor", "Factor", values.columns, factor)
        return (
            Layer(stocks, values.select(pl.nth(values.columns.index(factor)))),
            f"{factor} from {period}",
            [control, *controls],
        )
    return layer, period, controls


def _means(layer: Layer, down: str, across: str, glossary: Glossary, *, absolute: bool) -> Layer:
    """For each row its key, forecast, output and realised return; and its mean in each column."""
    members: dict[str, list[int]] = {}
    for at, factor in enumerate(layer.values.columns):
        members.setdefault(glossary.family(factor) if across == "family" else factor, []).append(at)
    # Numbered, since a factor may have any name.
    numbered = {name: str(at) for at, name in enumerate(layer.values.columns)}
    sums = [
        pl.sum_horizontal(map(str, own)) if len(own) > 1 else pl.col(str(own[0])) for own in members.values()
    ]
    cells = [(one.abs() if absolute else one).alias(str(at)) for at, one in enumerate(sums)]
    frame = layer.stocks.hstack(layer.values.rename(numbered)).lazy().with_columns(key=_GROUPS[down])
    outcomes = pl.col("forecast", "output", "realised").mean()
    if across not in _GROUPS:
        means = frame.group_by("key").agg(outcomes, *(cell.mean() for cell in cells)).sort("key").collect()
        return Layer(means[:, :4], means[:, 4:].rename({str(at): name for at, name in enumerate(members)}))
    rows = frame.group_by("key").agg(outcomes).sort("key").collect()
    long = frame.group_by("key", span=_GROUPS[across]).agg(cells[0].mean()).sort("span").collect()
    return Layer(rows, long.pivot("span", index="key").sort("key").drop("key"))


def _shown(rows: pl.DataFrame, values: pl.DataFrame, down: str, across: str) -> Layer:
    """Stocks and sectors go by their forecast, never by a hindsight fit; factors go by size."""
    if down in ("stock", "sector"):
        order = rows["forecast"].arg_sort(descending=True, nulls_last=True)
        ranked = order[: rows["forecast"].count() or len(rows)]
        if down == "stock" and len(ranked) > 2 * _STOCKS_AT_EACH_END:
            order = pl.concat([ranked.head(_STOCKS_AT_EACH_END), ranked.tail(_STOCKS_AT_EACH_END)])
        rows, values = rows[order], values[order]
    if across not in _GROUPS:
        sizes = np.nansum(np.abs(values.to_numpy()), axis=0)
        values = values[:, np.argsort(-sizes, kind="stable")[:_MOST_COLUMNS].tolist()]
    return Layer(rows, values)


def _heading(column: str, across: str, glossary: Glossary) -> tuple[str, str]:
    if across in _GROUPS:
        return column, column
    colour = FAMILY_COLOURS.get(column) if across == "family" else glossary.colour(column)
    tick = f'{plain(column)} <span style="color:{colour}">●</span>'
    return tick, plain(column) if across == "family" else glossary.hover(column)


def _links(request: Request, cut: str, down: str, keys: Sequence[object] | pl.Series) -> list[str]:
    """Each row leads one step closer to a single stock on a single date."""
    reset = {"rows": None, "columns": None, "measure": None}
    opened = {"view": "stock", "tab": None, "basis": "hindsight" if request.study.is_daily else None}
    if down == "sector":
        return [""] * len(keys)
    if down == "stock":
        onward = opened | {"date": request.day} if cut == "date" else reset | {"slice": "stock"}
        return [query(code=key, **onward) for key in keys]
    if down != "day":
        return [query(rows="day")] * len(keys)
    onward = opened if cut == "stock" else reset | {"slice": "date"}
    return [query(date=key, **onward) for key in keys]
