"""Contributions over time."""

import math
from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl

from factorglass.figures import style
from factorglass.figures.explanation.stock import marker_line
from factorglass.figures.glossary import Glossary
from factorglass.figures.style import Figure, Trace

_MOST_DOTS = 1200
_WIDTH = 1100
_LEGEND_ROW = 5


def ranked(slopes: pl.DataFrame) -> pl.DataFrame:
    """`slopes` (date, factor, slope) with `rank`: 1 for a date's weakest rising factor and upwards from
    there, -1 for its weakest falling one and downwards, 0 for one that the model doesn't use."""
    slope = pl.col("slope")
    return slopes.with_columns(
        rank=(slope.sign() * slope.abs().rank("ordinal").over("date", slope.sign())).cast(pl.Int64)
    )


def timeline(
    rows: pl.DataFrame,
    quality: pl.DataFrame,
    glossary: Glossary,
    *,
    unit: str,
    quality_title: str,
    threaded: Sequence[str] = (),
    marked: date | None = None,
) -> Figure:
    """`rows` are `ranked`, and `quality` has date and value. Both may have a `link` for each row."""
    days = rows["date"].unique().sort()
    strength = pl.col("slope").abs()
    largest = float(np.quantile(rows["slope"].abs(), 0.99)) or 1.0
    widest = min(max(_WIDTH / len(days), 8), 17)
    rows = rows.with_columns(
        size=(2.5 + (widest - 2.5) * (strength / largest).clip(0, 1)).round(1),
        family=pl.col("factor").replace({name: glossary.family(name) for name in rows["factor"].unique()}),
    )
    strongest = strength.rank("ordinal", descending=True).over("date") <= max(_MOST_DOTS // len(days), 4)
    drawn = rows.filter(strongest, pl.col("rank") != 0).sort("family", "date")
    opacity = 0.4 if threaded else 0.85
    traces = [
        _dots(part, family, glossary, unit, opacity)
        for (family,), part in drawn.partition_by("family", as_dict=True).items()
    ]
    for factor, dash in zip(threaded, ("solid", "dash", "dot", "dashdot") * len(threaded), strict=False):
        thread = _dots(rows.filter(factor=factor), factor, glossary, unit, 1.0)
        thread["marker"]["line"] = {"color": style.INK, "width": 1}
        line = {"color": style.INK, "width": 1.2, "dash": dash}
        traces.append(thread | {"mode": "lines+markers", "line": line})
    colours = [style.MUTED if value >= 0 else style.POSITIVE for value in quality["value"]]
    hover = {"hovertemplate": "%{x}: %{y:.3g}<extra></extra>", **_links(quality)}
    traces.append(style.bars(quality["date"], quality["value"], colour=colours, yaxis="y2", **hover))
    order = {"type": "category", "categoryorder": "array", "categoryarray": style.values(days)}
    return style.figure(
        traces,
        x=style.axis("Date", **order, nticks=12, showgrid=False, anchor="y2", range=[-1, len(days)]),
        y=style.axis("Rank: ← lowers the output, raises it →", domain=[0.23, 1]),
        yaxis2=style.axis(quality_title, domain=[0, 0.18]),
        height=680,
        # A margin that has to grow makes Plotly draw every dot a second time.
        margin={
            "l": 64,
            "r": 40,
            "t": 14 + 19 * math.ceil(len(traces) / _LEGEND_ROW),
            "b": 50,
            "autoexpand": False,
        },
        legend={"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "itemsizing": "constant"},
        shapes=[marker_line(str(marked))] * (marked in days),
    )


def _dots(rows: pl.DataFrame, name: str, glossary: Glossary, unit: str, opacity: float) -> Trace:
    hovers = {factor: glossary.hover(factor) for factor in rows["factor"].unique()}
    colour = glossary.colour(rows["factor"][0])
    return style.dots(
        rows["date"],
        rows["rank"],
        name,
        marker={"size": rows["size"].to_list(), "color": colour, "opacity": opacity, "line": {"width": 0}},
        hovertext=[
            f"{hovers[f]}<br>Slope {slope:+.3g}" for f, slope in rows.select("factor", "slope").rows()
        ],
        hovertemplate=f"%{{x}}<br>%{{hovertext}} ({style.plain(unit)} per z)<extra></extra>",
        **_links(rows),
    )


def _links(rows: pl.DataFrame) -> Trace:
    return {"customdata": rows["link"].to_list()} if "link" in rows.columns else {}
