"""A tree, drawn from left to right so that a deep one grows downwards and stays legible."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from factorglass.figures import style
from factorglass.figures.glossary import Glossary
from factorglass.figures.style import Figure

if TYPE_CHECKING:
    from factorglass.explain.structure import TreeNode

DEEPEST_DRAWN = 6


def tree(nodes: Sequence[TreeNode], glossary: Glossary, unit: str) -> Figure:
    """The upper branch of a split is "yes", and a solid one is the way that gaps go.

    A split at depth `DEEPEST_DRAWN` stands for all below it, with their mean.
    """
    heights: dict[int, float] = {}
    ends: list[int] = []
    edges: dict[bool, list[tuple[float | None, float | None]]] = {True: [], False: []}

    def place(at: int) -> float:
        node = nodes[at]
        if node.left is None or node.right is None or node.depth == DEEPEST_DRAWN:
            heights[at] = len(ends)
            ends.append(at)
            return heights[at]
        sides = {"left": place(node.left), "right": place(node.right)}
        heights[at] = middle = sum(sides.values()) / 2
        for side, height in sides.items():
            path = [(node.depth, middle), (node.depth, height), (node.depth + 1, height), (None, None)]
            edges[node.missing == side] += path
        return middle

    place(0)
    branches = (
        (True, "Gaps go this way", style.INK, "solid"),
        (False, "The other branch", style.MUTED, "dot"),
    )
    traces = []
    for taken, name, colour, dash in branches:
        x, y = [x for x, _ in edges[taken]], [y for _, y in edges[taken]]
        traces.append(style.line(x, y, name, colour, dash, mode="lines", hoverinfo="skip"))
    traces.append(_leaves([nodes[at] for at in ends], nodes[0], unit))
    depth = max(nodes[at].depth for at in ends)
    return style.figure(
        traces,
        x=style.axis(visible=False, range=[-0.45, depth + 0.3 + depth / 8]),
        y=style.axis(visible=False, range=[len(ends) - 0.4, -0.6]),
        height=style.rows_height(len(ends), 36 if len(ends) <= 16 else 24),
        annotations=[_split(nodes[at], heights[at], glossary) for at in heights if at not in ends],
    )


def _leaves(leaves: Sequence[TreeNode], root: TreeNode, unit: str) -> style.Trace:
    shares = [leaf.cover / (root.cover or 1) for leaf in leaves]
    return style.dots(
        [leaf.depth for leaf in leaves],
        list(range(len(leaves))),
        f"Output, {unit} (share of the stocks that it learnt from)",
        mode="markers+text",
        marker={
            "size": 13,
            "color": [style.POSITIVE if leaf.value > root.value else style.NEGATIVE for leaf in leaves],
        },
        text=[
            f" {leaf.value:+.3g} ({share:.0%}){' …' if leaf.feature else ''}"
            for leaf, share in zip(leaves, shares, strict=True)
        ],
        textposition="middle right",
        hoverinfo="skip",
    )


def _split(node: TreeNode, height: float, glossary: Glossary) -> dict[str, object]:
    feature = str(node.feature)
    test = f"in {list(node.categories)}" if node.categories is not None else f"≤ {node.threshold:.3g}"
    return {
        "x": node.depth,
        "y": height,
        "text": f"<b>{style.plain(feature)}</b> {test}",
        "hovertext": glossary.hover(feature),
        "showarrow": False,
        "bgcolor": "white",
        "bordercolor": glossary.colour(feature),
        "borderwidth": 2,
        "borderpad": 2,
    }
