"""One stock's explanation: the waterfall, the force plot and LIME."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from factorglass.figures import charts, style
from factorglass.figures.glossary import Glossary
from factorglass.figures.shap_plots import spaced
from factorglass.figures.style import Figure

if TYPE_CHECKING:
    from factorglass.explain.local import LocalFit

_LONGEST_DESCRIPTION = 52


def waterfall(rows: pl.DataFrame, base: float, glossary: Glossary, unit: str, most: int = 12) -> Figure:
    """From the base to the output. `rows` has factor, feature and contribution, largest first."""
    shown, rest = rows.head(most), rows.slice(most)
    names = [_step_name(factor, x, glossary) for factor, x in shown.select("factor", "feature").iter_rows()]
    steps, hovers = shown["contribution"].to_list(), [glossary.hover(name) for name in shown["factor"]]
    if len(rest):
        names.append(f"{len(rest)} other factors")
        steps.append(rest["contribution"].sum())
        hovers.append(names[-1])
    ends = base + np.cumsum(steps)
    places = list(range(len(steps)))
    trace = style.bars(
        steps,
        places,
        colour=[style.POSITIVE if step > 0 else style.NEGATIVE for step in steps],
        orientation="h",
        base=style.values(ends - steps),
        text=[f"{step:+.3g}" for step in steps],
        textposition="outside",
        cliponaxis=False,
        hovertext=hovers,
        hoverinfo="text",
    )
    low, high = min(base, ends.min()), max(base, ends.max())
    room = 0.12 * (high - low) or 1
    return style.figure(
        [trace],
        x=style.axis(unit, range=[low - room, high + room], zeroline=False),
        y=style.axis(
            tickvals=places, ticktext=names, range=[len(steps) + 0.1, -1.2], zeroline=False, showgrid=False
        ),
        height=style.rows_height(len(steps), 38),
        shapes=[marker_line(base), marker_line(ends[-1])],
        annotations=[
            _caption(base, -0.9, f"Base {base:+.3g}"),
            _caption(ends[-1], len(steps) - 0.2, f"<b>Total {ends[-1]:+.3g}</b>"),
        ],
    )


def force(rows: pl.DataFrame, base: float, glossary: Glossary, unit: str) -> Figure:
    """Factors that raise the output push from the left, the others from the right; they meet at it."""
    total, traces = base + float(rows["contribution"].sum()), []
    for sign, colour, name in ((1, style.POSITIVE, "Raises"), (-1, style.NEGATIVE, "Lowers")):
        side = rows.filter(pl.col("contribution") * sign > 0)
        steps = side["contribution"].to_numpy()
        traces.append(
            style.bars(
                steps,
                [0] * len(side),
                name,
                orientation="h",
                base=style.values(total - np.cumsum(steps)),
                marker={"color": colour, "line": {"color": "white", "width": 1}},
                text=style.values(side["factor"]),
                textposition="inside",
                insidetextanchor="middle",
                textangle=0,
                hovertext=[
                    f"{glossary.hover(f)}<br>{x:+.3g}" for f, x in zip(side["factor"], steps, strict=True)
                ],
                hoverinfo="text",
            )
        )
    return style.figure(
        traces,
        x=style.axis(unit, zeroline=False),
        y=style.axis(visible=False, range=[-0.95, 0.95]),
        height=190,
        barmode="overlay",
        uniformtext={"minsize": 11, "mode": "hide"},
        shapes=[marker_line(base), marker_line(total)],
        annotations=[_caption(base, -0.7, "Base"), _caption(total, 0.7, f"<b>Total {total:+.3g}</b>")],
    )


def lime_weights(fit: LocalFit, glossary: Glossary, unit: str, most: int = 12) -> Figure:
    rows = pl.DataFrame(fit.ranking()[:most], ["factor", "weight"], orient="row")
    return charts.factor_bars(rows, "weight", glossary, x=f"Change for one standard deviation, {unit}")


def lime_fit(fit: LocalFit, unit: str, most: int = 600) -> Figure:
    """The local linear model against the model, on the samples around the stock."""
    rows = spaced(len(fit.sampled), most)
    ends = [fit.sampled[rows].min(), fit.sampled[rows].max()]
    cloud = {"color": style.NEGATIVE, "size": 4, "opacity": 0.4}
    traces = [
        style.dots(fit.sampled[rows], fit.fitted[rows], "Samples", marker=cloud),
        style.line(ends, ends, "A perfect fit", style.MUTED, "dot", mode="lines"),
        style.dots(
            [fit.prediction], [fit.intercept], "The stock", marker={"color": style.POSITIVE, "size": 11}
        ),
    ]
    return style.figure(traces, x=f"The model, {unit}", y=f"The local linear model, {unit}")


def marker_line(x: object) -> dict[str, object]:
    """A dotted vertical line through a whole figure."""
    line = {"color": style.MUTED, "width": 1, "dash": "dot"}
    return {"type": "line", "x0": x, "x1": x, "yref": "paper", "y0": 0, "y1": 1, "line": line}


def _caption(x: float, y: float, text: str) -> dict[str, object]:
    return {"x": x, "y": y, "text": text, "showarrow": False, "bgcolor": "white"}


def _step_name(factor: str, feature: float | None, glossary: Glossary) -> str:
    family, description = glossary.entry(factor)
    if len(description) > _LONGEST_DESCRIPTION:
        description = description[: _LONGEST_DESCRIPTION - 1] + "…"
    value = "" if family == "sector" else " (no value)" if feature is None else f" = {feature:.2f}"
    return (
        f'<span style="color:{glossary.colour(factor)}">●</span> <b>{style.plain(factor)}</b>{value}<br>'
        f'<span style="color:{style.MUTED};font-size:11px">{style.plain(description)}</span>'
    )
