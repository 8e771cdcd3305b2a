"""Chosen stocks: what drives them, their paths through time, and their portfolio."""

from collections.abc import Mapping, Sequence
from datetime import date

import polars as pl

from factorglass.arrays import Floats
from factorglass.figures import charts, style
from factorglass.figures.explanation.day import shades
from factorglass.figures.explanation.stock import marker_line
from factorglass.figures.glossary import Glossary
from factorglass.figures.style import Figure


def stacked_contributions(
    values: Floats,
    factors: Sequence[str],
    labels: Sequence[str],
    links: Sequence[str],
    glossary: Glossary,
    unit: str,
) -> Figure:
    """`values` is (stocks, factors), the best stock first."""
    traces = [
        style.bars(
            column,
            labels,
            factor,
            colour,
            orientation="h",
            customdata=list(links),
            hovertemplate=f"%{{y}}<br>{glossary.hover(factor)}<br>%{{x:+.3g}}<extra></extra>",
        )
        for factor, column, colour in zip(factors, values.T, shades(factors, glossary), strict=True)
    ]
    y = style.category_axis(autorange="reversed")
    return style.figure(traces, x=unit, y=y, height=style.rows_height(len(labels), 25), barmode="relative")


def paths(rows: pl.DataFrame, labels: Mapping[str, str], day: date, y: str | dict[str, object]) -> Figure:
    """A line for each stock of `labels`, from `rows` (date, code, a value), with `day` marked."""
    traces = []
    for code, label in labels.items():
        own = rows.filter(code=code)
        traces.append(style.line(own["date"], own[:, 2], label, mode="lines" if len(own) > 1 else "markers"))
    legend = {"orientation": "v", "x": 1.01, "y": 1, "font": {"size": 11}}
    shapes = [marker_line(str(day))]
    return style.figure(traces, x=charts.date_axis(), y=y, height=360, shapes=shapes, legend=legend)


def against_benchmark(values: pl.DataFrame, benchmark: str) -> Figure:
    """`values` has date, portfolio and benchmark, both 1 at the start."""
    days, own, other = values["date"], values["portfolio"] - 1, values["benchmark"] - 1
    traces = [
        style.line(days, own - other, "Difference", line={"width": 0}, mode="lines", fill="tozeroy")
        | {"fillcolor": style.faded(style.MUTED)},
        style.line(days, other, benchmark, style.NEGATIVE),
        style.line(days, own, "Portfolio", line={"width": 2.6, "color": style.POSITIVE}),
    ]
    y = style.axis(f"Return since the close of {days[0]}", tickformat="+.1%", hoverformat="+.2%")
    return style.figure(traces, x=charts.date_axis(), y=y, height=400, hovermode="x unified")


def stock_returns(returns: pl.Series, labels: Sequence[str], links: Sequence[str]) -> Figure:
    colours = [style.POSITIVE if value > 0 else style.NEGATIVE for value in returns]
    hover = "%{y}: %{x:+.2%}<extra></extra>"
    trace = style.bars(
        returns, labels, "", colours, orientation="h", customdata=list(links), hovertemplate=hover
    )
    x, y = style.axis("Return, close to close", tickformat="+.1%"), style.category_axis(autorange="reversed")
    return style.figure([trace], x=x, y=y, height=style.rows_height(len(labels), 25))
