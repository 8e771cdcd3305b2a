"""The one theme, and the helpers that every figure is built with.

A figure is a plain dict, which Plotly and Dash both take: importing `plotly.graph_objects` and passing its
validation would cost more than all the rest of a report. The helpers here escape the text that they are
given. Text put into a trace or a layout by hand goes through `plain` first.
"""

import html
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any

import numpy as np
import polars as pl

Figure = dict[str, Any]
Trace = dict[str, Any]

FONT = (
    'system-ui, -apple-system, "Segoe UI", Roboto, "Noto Sans", "PingFang SC", "Microsoft YaHei", '
    '"Noto Sans CJK SC", "Source Han Sans SC", sans-serif'
)
INK, MUTED, GRID = "#1f2933", "#7b8794", "#e9edf1"
# Red is up and blue is down, as on a Chinese quote screen and in the shap library's plots.
POSITIVE, NEGATIVE = "#d1453b", "#2b6cb0"
DIVERGING = [[0, NEGATIVE], [0.5, "#f7f7f5"], [1, POSITIVE]]
LOW_TO_HIGH = [[0, NEGATIVE], [0.5, "#b9aec8"], [1, POSITIVE]]
"""For dots, which a white middle would hide."""
SEQUENTIAL = [[0, "#f7f9fb"], [1, NEGATIVE]]
PALETTE = (
    *("#2b6cb0", "#e07b1a", "#2f8f5b", "#d1453b", "#7e57c2", "#17a2b8"),
    *("#8d6e63", "#d65db1", "#a3a32a", "#34495e", "#79aede", "#f2b263"),
)
CONFIG = {"displaylogo": False, "responsive": True, "modeBarButtons": [["toImage", "resetScale2d"]]}
"""Plotly's `config`. Its default buttons include one that sends a chart to a web service."""

_DIGITS = 5
_AXIS = {"gridcolor": GRID, "zerolinecolor": "#b8c1cb", "automargin": True, "ticklabelstandoff": 4}
_THEME = {
    "font": {"family": FONT, "size": 12, "color": INK},
    "paper_bgcolor": "white",
    "plot_bgcolor": "white",
    "colorway": list(PALETTE),
    "margin": {"l": 60, "r": 20, "t": 20, "b": 45},
    "legend": {"orientation": "h", "x": 0, "y": 1.01, "yanchor": "bottom", "traceorder": "normal"},
    "hovermode": "closest",
    "hoverlabel": {"namelength": -1, "font": {"family": FONT}},
}


def plain(text: object) -> str:
    """Text that Plotly shows as it is: no tag, no `%{field}` of a hover template, no `$formula$`."""
    return html.escape(str(text), quote=False).replace("%", "&#37;").replace("$", "&#36;")


def values(data: Any) -> list[Any]:
    """A series, array or list as JSON values.

    Numbers keep five significant digits, NaN and infinity become None, dates become ISO, text is `plain`.
    """
    if isinstance(data, pl.Series):
        if data.dtype == pl.Date:
            return data.cast(pl.String).to_list()
        data = data.to_numpy()
    items = data if isinstance(data, np.ndarray) else list(data)
    first = next((item for item in items if item is not None), None)
    if isinstance(first, str):
        return [None if item is None else plain(item) for item in items]
    if isinstance(first, date | np.datetime64):
        return [None if item is None else str(item) for item in items]
    numbers = np.array(items, dtype=np.float64)
    with np.errstate(all="ignore"):
        scale = 10.0 ** np.clip(_DIGITS - 1 - np.floor(np.log10(np.abs(numbers))), 0, 22)
        rounded = (np.round(numbers * scale) / scale).astype(object)
    rounded[~np.isfinite(numbers)] = None
    return rounded.tolist()


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    return {**_AXIS, "title": {"text": plain(title), "standoff": 8}, **settings}


def category_axis(title: str = "", **settings: Any) -> dict[str, Any]:
    """Every name gets a tick, and a code such as 600000 isn't taken for a number."""
    return axis(title, **{"type": "category", "dtick": 1, "showgrid": False, **settings})


def figure(
    traces: Iterable[Trace],
    *,
    x: str | dict[str, Any] = "",
    y: str | dict[str, Any] = "",
    height: int = 340,
    **layout: Any,
) -> Figure:
    """A themed figure. `x` and `y` are each a title or an `axis`; the rest goes into Plotly's layout."""
    axes = {
        name: axis(given) if isinstance(given, str) else given for name, given in (("xaxis", x), ("yaxis", y))
    }
    return {"data": list(traces), "layout": {**_THEME, "height": height, **axes, **layout}}


def line(
    x: Any, y: Any, name: str = "", colour: str | None = None, dash: str = "solid", **trace: Any
) -> Trace:
    drawn = values(y)
    return {
        "type": "scatter",
        "mode": "lines" if len(drawn) > 12 else "lines+markers",
        **_named(name),
        "x": values(x),
        "y": drawn,
        "line": {"width": 1.8, "dash": dash} | ({"color": colour} if colour else {}),
        **trace,
    }


def bars(x: Any, y: Any, name: str = "", colour: str | Sequence[str] | None = None, **trace: Any) -> Trace:
    """With `orientation="h"`, `x` holds the lengths."""
    marker = {"color": colour} if colour else {}
    return {"type": "bar", **_named(name), "x": values(x), "y": values(y), "marker": marker, **trace}


def dots(x: Any, y: Any, name: str = "", **trace: Any) -> Trace:
    return {"type": "scatter", "mode": "markers", **_named(name), "x": values(x), "y": values(y), **trace}


def band(x: Any, low: Any, high: Any, name: str = "", colour: str = NEGATIVE) -> list[Trace]:
    """The two traces that shade from `low` to `high`."""
    edge: Trace = {"mode": "lines", "line": {"width": 0}}
    return [
        line(x, low, **edge, hoverinfo="y"),
        line(x, high, name, **edge, hoverinfo="y", fill="tonexty", fillcolor=faded(colour)),
    ]


def colour_bar(title: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": plain(title), "side": "right"}, "thickness": 10, "outlinewidth": 0, **settings}


def faded(colour: str, opacity: float = 0.18) -> str:
    """A `#rrggbb` colour, see-through."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def rows_height(rows: int, each: int = 20) -> int:
    """The height of a figure that gives each of `rows` names a line."""
    return 100 + each * max(rows, 3)


def _named(name: str) -> Trace:
    return {"name": plain(name), "showlegend": bool(name)}
