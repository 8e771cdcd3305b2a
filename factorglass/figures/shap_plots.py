"""The beeswarm and the dependence plot."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from factorglass.arrays import Floats
from factorglass.figures import style
from factorglass.figures.glossary import Glossary
from factorglass.figures.style import Figure, Trace

_SWARM_BINS = 80


def beeswarm(
    shap: Floats,
    features: Floats,
    factors: Sequence[str],
    glossary: Glossary,
    *,
    unit: str = "SHAP value",
    labels: Sequence[str] | None = None,
    most_factors: int = 15,
    most_rows: int = 500,
) -> Figure:
    """One dot per row and factor, for the factors of largest mean absolute SHAP value.

    `shap` and `features` are (rows, factors); a gap in `features` is a grey dot. At most `most_rows` evenly
    spaced rows are drawn. `labels` names the rows on hover.
    """
    order = np.argsort(-np.abs(shap).mean(axis=0), kind="stable")[:most_factors]
    rows = spaced(len(shap), most_rows)
    edges = np.linspace(shap.min(), shap.max(), _SWARM_BINS)
    traces, texts = [], _texts(labels, rows)
    for place, column in enumerate(order):
        traces += _coloured_dots(
            shap[rows, column],
            place + _swarm_offsets(np.searchsorted(edges, shap[rows, column])),
            features[rows, column],
            texts,
            glossary.hover(factors[column]) + "<br>%{x:.3g}",
        )
    names = style.values([factors[column] for column in order])
    y = style.axis(tickvals=list(range(len(order))), ticktext=names, autorange="reversed", zeroline=False)
    height = style.rows_height(len(order), 30)
    return style.figure(traces, x=unit, y=y, height=height, coloraxis=_low_to_high("Factor's value"))


def dependence(
    x: Floats,
    shap: Floats,
    factor: str,
    glossary: Glossary,
    *,
    other: tuple[str, Floats] | None = None,
    curve: tuple[Floats, Floats] | None = None,
    unit: str = "SHAP value",
    labels: Sequence[str] | None = None,
    most_rows: int = 1500,
) -> Figure:
    """A factor's SHAP values against the factor, both (rows,). Rows where it has a gap are left out.

    `other` is the name and the values of a factor to colour by; `curve` is a mean line's x and y.
    """
    known = np.flatnonzero(np.isfinite(x))
    rows = known[spaced(len(known), most_rows)]
    names, hover = _texts(labels, rows), "%{x:.3g}: %{y:.3g}"
    if other:
        traces = _coloured_dots(x[rows], shap[rows], other[1][rows], names, hover)
    else:
        marker = {"color": glossary.colour(factor), "size": 5, "opacity": 0.5}
        traces = [style.dots(x[rows], shap[rows], marker=marker, **_hover(names, hover))]
    if curve:
        traces.append(style.line(*curve, "Mean in each tenth", style.INK))
    colours: Figure = {"coloraxis": _low_to_high(other[0])} if other else {}
    return style.figure(traces, x=f"{factor}, as the model reads it", y=unit, **colours)


def spaced(count: int, most: int) -> list[int]:
    """At most `most` evenly spaced positions out of `count`, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def _texts(labels: Sequence[str] | None, rows: Iterable[int]) -> NDArray | None:
    """Those rows' labels, escaped once for all the traces that show them."""
    return None if labels is None else np.array([style.plain(labels[row]) for row in rows], dtype=object)


def _swarm_offsets(bins: np.ndarray) -> Floats:
    """Dots that share a bin stack alternately above and below their line."""
    order = np.argsort(bins, kind="stable")
    depth = np.empty(len(bins))
    depth[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    offsets = np.ceil(depth / 2) * np.where(depth % 2, 1, -1)
    return np.round(0.4 * offsets / max(offsets.max(), 4), 3)


def _coloured_dots(x: Floats, y: Floats, by: Floats, texts: NDArray | None, hover: str) -> list[Trace]:
    """Coloured by the rank of `by`, so that an outlier doesn't take the whole scale."""
    known = np.isfinite(by)
    ordered = np.sort(by[known])
    ranks = np.searchsorted(ordered, by[known]) + np.searchsorted(ordered, by[known], side="right")
    shade = {"color": style.values(np.round(ranks / max(2 * len(ordered), 1), 2)), "coloraxis": "coloraxis"}
    return [
        style.dots(
            x[rows],
            y[rows],
            marker={"size": 5, "opacity": 0.75, **colour},
            **_hover(None if texts is None else texts[rows], hover),
        )
        for rows, colour in ((~known, {"color": "#aab3bd"}), (known, shade))
        if rows.any()
    ]


def _hover(texts: NDArray | None, template: str) -> Trace:
    if texts is None:
        return {"hovertemplate": f"{template}<extra></extra>"}
    return {"text": texts.tolist(), "hovertemplate": f"%{{text}}<br>{template}<extra></extra>"}


def _low_to_high(title: str) -> dict[str, object]:
    bar = style.colour_bar(title, tickvals=[0.02, 0.98], ticktext=["Low", "High"])
    return {"colorscale": style.LOW_TO_HIGH, "cmin": 0, "cmax": 1, "colorbar": bar}
