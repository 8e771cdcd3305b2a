"""The common kinds of chart, drawn from Polars frames."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, Literal

import numpy as np
import polars as pl

from factorglass.figures import style
from factorglass.figures.glossary import FAMILY_COLOURS, Glossary
from factorglass.figures.style import Figure, Trace

Looks = Mapping[str, tuple[str, str]]
"""A colour and a dash for each named line."""
Thinning = Literal["last", "mean", "min"]

MOST_POINTS = 400


def model_looks(models: Sequence[str]) -> Looks:
    """A pruned or undecorrelated refit takes its model's colour, dotted."""
    parents = {model: model.removesuffix("-pruned").removesuffix("-raw") for model in models}
    colours = dict(zip(dict.fromkeys(parents.values()), cycle(style.PALETTE)))
    return {
        model: (colours[parent], "solid" if parent == model else "dot") for model, parent in parents.items()
    }


def factor_looks(factors: Sequence[str], glossary: Glossary) -> Looks:
    """Each factor in its family's colour, with a dash of its own within the family."""
    dashes, colours = ("solid", "dash", "dot", "dashdot", "longdash"), list(map(glossary.colour, factors))
    return {
        factor: (colour, dashes[colours[:at].count(colour) % len(dashes)])
        for at, (factor, colour) in enumerate(zip(factors, colours, strict=True))
    }


def layer_looks(layers: int, most: int) -> Looks:
    """At most `most` of the layers, from the top one in red to the bottom one in blue."""
    stops = np.array(
        [list(bytes.fromhex(colour[1:])) for colour in (style.NEGATIVE, "#c4c9cf", style.POSITIVE)]
    )
    looks = {}
    for layer in np.linspace(layers, 1, min(layers, most)).round().astype(int):
        shade = bytes(int(np.interp(layer, [1, (layers + 1) / 2, layers], channel)) for channel in stops.T)
        looks[f"layer {layer}"] = f"#{shade.hex()}", "solid"
    return looks


def thinned(rows: pl.DataFrame, value: str, most: int, how: Thinning = "last") -> pl.DataFrame:
    """`date` and `value` in at most `most` rows, each for a run of dates. `rows` is in date order."""
    if len(rows) <= most:
        return rows
    runs = rows.group_by(run=pl.int_range(pl.len()) * most // pl.len(), maintain_order=True)
    return runs.agg(pl.col("date").last(), getattr(pl.col(value), how)()).drop("run")


def over_time(
    rows: pl.DataFrame,
    value: str,
    by: str,
    y: str,
    *,
    looks: Looks | None = None,
    ticks: str = "",
    most: int = MOST_POINTS,
    how: Thinning = "last",
    height: int = 340,
) -> Figure:
    """A line of `value` against `date` for each name in `by`; with `looks`, for its names in its order."""
    parts = rows.select("date", by, value).sort("date", maintain_order=True).partition_by(by, as_dict=True)
    traces = []
    for name, (colour, dash) in (looks or model_looks([name for (name,) in parts])).items():
        if (name,) in parts:
            points = thinned(parts[name,], value, most, how)
            traces.append(style.line(points["date"], points[value], name, colour, dash))
    return style.figure(
        traces, x=date_axis(), y=number_axis(y, ticks), height=height, hovermode="x unified", showlegend=True
    )


def date_axis() -> dict[str, Any]:
    """Ticks are written in numbers, which read the same in any language."""
    stops = [
        {"dtickrange": [None, "M1"], "value": "%m-%d\n%Y"},
        {"dtickrange": ["M1", None], "value": "%Y-%m"},
    ]
    return style.axis("Date", type="date", hoverformat="%Y-%m-%d", tickformatstops=stops)


def number_axis(title: str, ticks: str = "") -> dict[str, Any]:
    """`ticks` is `%` for fractions shown as percentages."""
    return style.axis(title, **({"tickformat": ".2~%", "hoverformat": ".2%"} if ticks == "%" else {}))


def columns(
    rows: pl.DataFrame, name: str, series: Mapping[str, str], *, x: str, y: str, ticks: str = ""
) -> Figure:
    """Upright bars, a group for each `name`. `series` maps each column of values to its legend entry."""
    names = rows[name].cast(pl.String)
    traces = [
        style.bars(names, rows[column], legend, colour)
        for (column, legend), colour in zip(series.items(), style.PALETTE, strict=False)
        if rows[column].null_count() < len(rows)
    ]
    return style.figure(traces, x=style.category_axis(x), y=number_axis(y, ticks), height=300)


def ranked_bars(
    rows: pl.DataFrame, name: str, series: Mapping[str, str], *, x: str, ticks: str = ""
) -> Figure:
    """Lying bars in the order of `rows`, top to bottom. `series` is as for `columns`."""
    traces = [
        style.bars(rows[column], rows[name], legend, colour, orientation="h")
        for (column, legend), colour in zip(series.items(), style.PALETTE, strict=False)
        if rows[column].null_count() < len(rows)
    ]
    height = style.rows_height(len(rows), 8 + 12 * max(len(traces), 1))
    return style.figure(traces, x=number_axis(x, ticks), y=names_axis(rows[name]), height=max(height, 260))


def names_axis(names: Any) -> dict[str, Any]:
    return style.category_axis(autorange="reversed", categoryorder="array", categoryarray=style.values(names))


def family_bars(factors: Sequence[str], lengths: Any, glossary: Glossary, **trace: Any) -> list[Trace]:
    """Lying bars in their families' colours: one trace, and so one legend entry, for each family."""
    families: dict[str, list[tuple[str, float]]] = {}
    for factor, length in zip(factors, lengths, strict=True):
        families.setdefault(glossary.family(factor), []).append((factor, length))
    return [
        style.bars(
            [length for _, length in members],
            [factor for factor, _ in members],
            family,
            FAMILY_COLOURS.get(family, style.MUTED),
            orientation="h",
            legendgroup=family,
            hovertext=[glossary.hover(factor) for factor, _ in members],
            hovertemplate="%{hovertext}<br>%{x}<extra></extra>",
            **trace,
        )
        for family, members in families.items()
    ]


def factor_bars(rows: pl.DataFrame, value: str, glossary: Glossary, *, x: str, ticks: str = "") -> Figure:
    """`value` for each row's `factor`, top to bottom."""
    return style.figure(
        family_bars(rows["factor"].to_list(), rows[value], glossary),
        x=number_axis(x, ticks),
        y=names_axis(rows["factor"]),
        height=style.rows_height(len(rows)) + 20,
        barmode="overlay",
        showlegend=True,
    )


def heatmap(
    z: np.ndarray, x: Sequence[str], y: Sequence[str], title: str, *, signed: bool, x_title: str = ""
) -> Figure:
    """`z` is (y, x): from -1 to 1 if `signed`, otherwise a share."""
    scale = (
        {"colorscale": style.DIVERGING, "zmin": -1} if signed else {"colorscale": style.SEQUENTIAL, "zmin": 0}
    )
    trace = {
        "type": "heatmap",
        "x": style.values(x),
        "y": style.values(y),
        "z": [style.values(row) for row in np.round(z, 2)],
        "zmax": 1,
        **scale,
        "xgap": 1,
        "ygap": 1,
        "colorbar": style.colour_bar(title, tickformat="" if signed else ".0%", lenmode="pixels", len=200),
        "hovertemplate": "%{y}, %{x}: %{z}<extra></extra>",
    }
    small = {"tickfont": {"size": 10 if len(y) > 30 else 12}}
    return style.figure(
        [trace],
        x=style.category_axis(x_title, **small),
        y=names_axis(y) | small,
        height=max(style.rows_height(len(y), 14 if len(y) > 30 else 22) + 40, 300),
    )


def panels(
    drawn: Mapping[str, Sequence[Trace]],
    axes: Sequence[tuple[dict[str, Any], dict[str, Any]]],
    *,
    across: int,
    row_height: int = 200,
) -> Figure:
    """Small charts side by side, each under its name and with its own x and y of `axes`."""
    across = min(across, max(len(drawn), 1))
    down = max(math.ceil(len(drawn) / across), 1)
    traces, titles = [], []
    layout: dict[str, Any] = {}
    for place, ((name, own), (x, y)) in enumerate(zip(drawn.items(), axes, strict=True)):
        suffix = str(place + 1) if place else ""
        traces += [trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"} for trace in own]
        layout |= {f"xaxis{suffix}": {"nticks": 5, **x}, f"yaxis{suffix}": {"nticks": 6, **y}}
        where = {"xref": f"x{suffix} domain", "yref": f"y{suffix} domain", "x": 0.5, "y": 1}
        titles.append(
            {"text": f"<b>{style.plain(name)}</b>", **where, "yanchor": "bottom", "showarrow": False}
        )
    layout["grid"] = {"rows": down, "columns": across, "pattern": "independent", "xgap": 0.27, "ygap": 0.45}
    layout["margin"] = {"l": 60, "r": 20, "t": 30, "b": 45}
    return style.figure(traces, height=40 + row_height * down, annotations=titles, **layout)
