"""What a study's models lean on, and what they chose."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.figures import charts, style
from factorglass.figures.glossary import Glossary
from factorglass.figures.style import Figure

if TYPE_CHECKING:
    from factorglass.explain.readings import Shape

IMPORTANCES = {
    "shap": "Mean absolute SHAP",
    "permutation": "Error rise when shuffled",
    "gain": "Total gain",
    "splits": "Splits",
}


def importance_four_ways(rows: pl.DataFrame, glossary: Glossary) -> Figure:
    """A panel for each method of `IMPORTANCES` that is a column of `rows`, beside its `factor`."""
    methods = [name for name in IMPORTANCES if name in rows.columns and rows[name].null_count() < len(rows)]
    traces, axes = [], {}
    for place, method in enumerate(methods):
        suffix = str(place + 1) if place else ""
        traces += charts.family_bars(
            rows["factor"].to_list(), rows[method], glossary, xaxis=f"x{suffix}", showlegend=not place
        )
        domain = [place / len(methods), (place + 0.92) / len(methods)]
        axes[f"xaxis{suffix}"] = style.axis(IMPORTANCES[method], domain=domain, anchor="y", nticks=5)
    height = style.rows_height(len(rows)) + 20
    return style.figure(traces, y=charts.names_axis(rows["factor"]), height=height, barmode="overlay", **axes)


def shapes(found: Mapping[str, "Shape"], glossary: Glossary, unit: str) -> Figure:
    """Each factor's mean SHAP value against the factor."""
    drawn = {
        f"{factor}: {shape.kind}": [
            style.line(
                shape.level,
                shape.effect,
                colour=glossary.colour(factor),
                hovertemplate=glossary.hover(factor) + "<br>%{x:.3g}: %{y:.3g}<extra></extra>",
            )
        ]
        for factor, shape in found.items()
    }
    return charts.panels(drawn, [(style.axis("Factor's value"), style.axis(unit))] * len(drawn), across=4)


def knee(k: Floats, error: Floats) -> int | None:
    """The position of the point furthest below the line that joins the curve's ends; None if none is below.

    `k` ascends.
    """
    if len(k) < 3:
        return None
    below = np.interp(k, k[[0, -1]], error[[0, -1]]) - error
    return int(below.argmax()) if below.max() > 1e-12 else None


def pruning_curve(rows: pl.DataFrame, value: str, *, x: str, y: str, ticks: str = "") -> Figure:
    """`value` against `k` for each `model`, with a ring where `knee` is true."""
    traces = [
        style.line(own["k"], own[value], model, colour, mode="lines+markers")
        for model, (colour, _) in charts.model_looks(
            rows["model"].unique(maintain_order=True).to_list()
        ).items()
        for own in [rows.filter(model=model)]
    ]
    if len(knees := rows.filter("knee")):
        ring = {"symbol": "circle-open", "size": 16, "color": style.INK, "line": {"width": 2}}
        traces.append(style.dots(knees["k"], knees[value], "Knee", marker=ring))
    return style.figure(traces, x=x, y=charts.number_axis(y, ticks))


def settings_path(rows: pl.DataFrame, most: int = 250) -> Figure:
    """One model's rows of `tuning`: each setting's value by date."""
    drawn = {}
    for (setting,), own in rows.sort("date", "setting").partition_by("setting", as_dict=True).items():
        points = charts.thinned(own, "value", most)
        steps = {"width": 1.8, "shape": "hv", "color": style.PALETTE[0]}
        drawn[setting] = [style.line(points["date"], points["value"], line=steps)]
    return charts.panels(drawn, [(charts.date_axis(), style.axis("Value chosen"))] * len(drawn), across=3)


def merit_by_features(rows: pl.DataFrame, unselected: tuple[float, float], metric: str) -> Figure:
    """`merit` against `features` for each `selector`, and the level of the learner that keeps them all."""
    parts = rows.sort("selector", "features").partition_by("selector", as_dict=True)
    traces = [
        style.line(own["features"], own["merit"], selector, mode="lines+markers")
        for (selector,), own in parts.items()
    ]
    count, merit = unselected
    span = [min([count, *rows["features"]]), count]
    traces.append(style.line(span, [merit, merit], "All features", style.INK, "dash", mode="lines"))
    return style.figure(traces, x="Features kept, mean over windows", y=f"Validation {metric}", height=380)
