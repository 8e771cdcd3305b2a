"""All of a date's stocks: the stacked force plot, interactions, and sectors."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.figures import style
from factorglass.figures.glossary import Glossary
from factorglass.figures.style import Figure, Trace

_OTHERS = "#d9dee4"
_OPACITIES = (1.0, 0.62, 0.36, 0.8, 0.48, 0.24)


def shades(factors: Sequence[str], glossary: Glossary) -> list[str]:
    """Each factor's family's colour, paler for each further factor of the same family."""
    seen: Counter[str] = Counter()
    colours = []
    for colour in map(glossary.colour, factors):
        colours.append(style.faded(colour, _OPACITIES[seen[colour] % len(_OPACITIES)]))
        seen[colour] += 1
    return colours


def stacked_force(
    shap: Floats,
    factors: Sequence[str],
    labels: Sequence[str],
    glossary: Glossary,
    *,
    unit: str,
    order: str,
    most: int = 6,
) -> Figure:
    """Force plots side by side: `shap` is (stocks, factors), already in the order that `order` names."""
    ranked = np.argsort(-np.abs(shap).mean(axis=0), kind="stable")
    names = [factors[at] for at in ranked[:most]]
    layers = [*zip(names, shap.T[ranked[:most]], shades(names, glossary), strict=True)]
    if len(ranked) > most:
        layers.append(("Other factors", shap[:, ranked[most:]].sum(axis=1), _OTHERS))
    x, traces = np.arange(1, len(shap) + 1), []
    for name, values, colour in layers:
        area: Trace = {
            "mode": "none",
            "fillcolor": colour,
            "legendgroup": style.plain(name),
            "hoverinfo": "skip",
        }
        area["line"] = {"shape": "hvh"}
        traces.append(style.line(x, np.maximum(values, 0), name, stackgroup="up", **area))
        traces.append(style.line(x, np.minimum(values, 0), stackgroup="down", **area))
    hover: Trace = {"text": style.values(labels), "hovertemplate": "%{text}<br>%{y:+.3g}<extra></extra>"}
    traces.append(style.line(x, shap.sum(axis=1), "Total", line={"color": style.INK, "width": 1}, **hover))
    stocks = style.axis(f"{len(shap)} stocks, ordered by {order}", showticklabels=False, showgrid=False)
    return style.figure(traces, x=stocks, y=f"Contribution, {unit}", height=380, hovermode="x")


def interaction_matrix(values: Floats, factors: Sequence[str], unit: str, most: int = 12) -> Figure:
    """`values` is (factors, factors). Shows the factors that interact most, without their main effects."""
    pairs = 2 * values
    np.fill_diagonal(pairs, np.nan)
    kept = np.argsort(-np.nan_to_num(np.abs(pairs)).max(axis=0), kind="stable")[:most]
    names = style.values([factors[at] for at in kept])
    trace = {
        "type": "heatmap",
        "x": names,
        "y": names,
        "z": [style.values(row) for row in pairs[np.ix_(kept, kept)]],
        "hoverongaps": False,
        "hovertemplate": "%{y} with %{x}<br>%{z:.3g}<extra></extra>",
        "colorbar": style.colour_bar(unit),
        **colour_scale(signed=bool((values < 0).any())),
    }
    y = style.category_axis(autorange="reversed")
    return style.figure([trace], x=style.category_axis(tickangle=-45), y=y, height=440)


def colour_scale(*, signed: bool) -> dict[str, object]:
    """A heatmap's colours: white stands for zero."""
    return {"colorscale": style.DIVERGING, "zmid": 0} if signed else {"colorscale": style.SEQUENTIAL}


def sector_ring(sectors: pl.DataFrame, subsectors: pl.DataFrame, unit: str) -> Figure:
    """Both have sector, stocks and output; `subsectors` has level2 too."""
    outer = subsectors.drop_nulls("level2")
    inner_ids = {name: str(at) for at, name in enumerate(sectors["sector"])}
    outputs = [*sectors["output"], *outer["output"]]
    centre = float(np.average(sectors["output"], weights=sectors["stocks"]))
    reach = float(np.quantile(np.abs(np.subtract(outputs, centre)), 0.95)) or 1.0
    trace = {
        "type": "sunburst",
        "ids": [*map(str, range(len(outputs))), "all"],
        "labels": style.values([*sectors["sector"], *outer["level2"], "All stocks"]),
        "parents": [*["all"] * len(sectors), *(inner_ids[name] for name in outer["sector"]), ""],
        "values": [*sectors["stocks"], *outer["stocks"], sectors["stocks"].sum()],
        "branchvalues": "total",
        "leaf": {"opacity": 1},
        "marker": {
            "colors": style.values([*outputs, centre]),
            "colorscale": style.DIVERGING,
            "cmin": centre - reach,
            "cmax": centre + reach,
            "showscale": True,
            "colorbar": style.colour_bar(unit),
        },
        "hovertemplate": "%{label}<br>%{value} stocks<br>%{color:.3g}<extra></extra>",
    }
    return style.figure([trace], height=500, uniformtext={"minsize": 9, "mode": "hide"})


def sector_bubbles(sectors: pl.DataFrame, y: str, x_title: str, y_title: str) -> Figure:
    """`sectors` has sector, stocks, output and the column `y`. A bubble's area is its number of stocks."""
    counts = sectors["stocks"].to_numpy()
    marker = {"size": style.values(8 + 44 * np.sqrt(counts / counts.max())), "color": style.NEGATIVE}
    trace = style.dots(
        sectors["output"],
        sectors[y],
        mode="markers+text",
        marker=marker | {"opacity": 0.3},
        text=style.values(sectors["sector"]),
        hovertext=[f"{count} stocks" for count in counts],
        hovertemplate="%{text}: %{hovertext}<br>%{x:.3g}, %{y:.3g}<extra></extra>",
        cliponaxis=False,
    )
    return style.figure([trace], x=x_title, y=y_title, height=500)
