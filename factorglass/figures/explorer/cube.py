"""A slice of the SHAP cube."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.figures import style
from factorglass.figures.explanation.day import colour_scale
from factorglass.figures.style import Figure

_MOST_TICKS = 45


def cube_slice(
    rows: pl.DataFrame,
    columns: Sequence[tuple[str, str]],
    values: Floats,
    *,
    titles: tuple[str, str],
    units: tuple[str, str, str],
    alike: bool,
) -> Figure:
    """A heatmap of `values` (rows, columns), with each row's mean output and realised return beside it.

    `rows` has label, output, realised and link. `columns` are each an escaped tick and hover text. `titles`
    name the rows and the columns; `units` name the values, the outputs and the returns, and the last two
    share a scale if they are `alike`.
    """
    labels, links = style.values(rows["label"]), rows["link"].to_list()
    signed = bool((values < 0).any())
    # The sector's own contribution would otherwise take the whole scale.
    reach = float(np.nanquantile(np.abs(values), 0.98)) or 1.0
    heat = {
        "type": "heatmap",
        "x": [tick for tick, _ in columns],
        "y": labels,
        "z": [style.values(row) for row in values],
        "text": [[hover for _, hover in columns]] * len(rows),
        "customdata": [[link] * len(columns) for link in links],
        "hovertemplate": "%{y}<br>%{text}<br>%{z:.3g}<extra></extra>",
        "hoverongaps": False,
        "colorscale": colour_scale(signed=signed)["colorscale"],
        "zmin": -reach * signed,
        "zmax": reach,
        "colorbar": style.colour_bar(units[0], len=0.7),
    }
    beside = [
        style.bars(
            rows[column],
            rows["label"],
            colour=[style.POSITIVE if (value or 0) > 0 else style.NEGATIVE for value in rows[column]],
            orientation="h",
            xaxis=axis,
            customdata=links,
            hovertemplate="%{y}: %{x:.3g}<extra></extra>",
        )
        for column, axis in (("output", "x2"), ("realised", "x3"))
    ]
    side = {"anchor": "y", "nticks": 5, "tickangle": 0}
    return style.figure(
        [heat, *beside],
        x=style.category_axis(
            titles[1],
            domain=[0, 0.69],
            tickangle=-90 if len(columns) > 20 else -40,
            dtick=_step(len(columns)),
        ),
        y=style.category_axis(titles[0], autorange="reversed", dtick=_step(len(rows))),
        xaxis2=style.axis(units[1], domain=[0.715, 0.845], **side),
        xaxis3=style.axis(units[2], domain=[0.87, 1], **side, **{"matches": "x2"} if alike else {}),
        height=min(style.rows_height(len(rows)), 800) + 70,
    )


def _step(count: int) -> int:
    return -(-count // _MOST_TICKS)
