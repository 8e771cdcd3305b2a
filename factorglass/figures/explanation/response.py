"""How the output responds to one factor or two: partial dependence and ICE curves."""

import numpy as np

from factorglass.arrays import Floats
from factorglass.explain.dependence import dependence_band
from factorglass.figures import style
from factorglass.figures.shap_plots import spaced
from factorglass.figures.style import Figure, Trace


def ice_curves(
    grid: Floats,
    curves: Floats,
    factor: str,
    colour: str,
    unit: str,
    stock: tuple[str, Floats] | None = None,
    most: int = 40,
) -> Figure:
    """`curves` is (stocks, grid), and `stock` one stock's name and curve. Each is drawn from 0."""
    mean, lower, upper = dependence_band(curves, centred=True)
    some = curves[spaced(len(curves), most)]
    # One trace, broken between stocks, draws faster than a trace for each.
    broken = np.column_stack([some - some[:, :1], np.full(len(some), np.nan)]).ravel()
    thin: Trace = {"line": {"width": 0.6, "color": style.faded(style.MUTED, 0.45)}, "hoverinfo": "skip"}
    traces = [
        *style.band(grid, lower, upper, "Middle 80%", colour),
        style.line(np.tile(np.append(grid, np.nan), len(some)), broken, "Single stocks", **thin),
        style.line(grid, mean, "Mean", line={"width": 3, "color": colour}),
    ]
    if stock:
        traces.append(style.line(grid, stock[1] - stock[1][0], stock[0], style.INK, "dash"))
    return style.figure(traces, x=_read(factor), y=f"Change in output, {unit}")


def surface(first: tuple[str, Floats], second: tuple[str, Floats], means: Floats, unit: str) -> Figure:
    """`means` is (first grid, second grid)."""
    trace = {
        "type": "contour",
        "x": style.values(first[1]),
        "y": style.values(second[1]),
        "z": [style.values(row) for row in means.T],
        "colorscale": style.DIVERGING,
        "line": {"width": 0.4},
        "colorbar": style.colour_bar(f"Mean output, {unit}"),
        "hovertemplate": "%{x:.2f}, %{y:.2f}: %{z:.3g}<extra></extra>",
    }
    return style.figure([trace], x=_read(first[0]), y=_read(second[0]))


def _read(factor: str) -> str:
    return f"{factor}, as the model reads it"
