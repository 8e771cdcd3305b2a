"""An explained date as sections of a page, for `factorglass explain` and the explorer alike."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from factorglass.figures import models
from factorglass.figures.explanation import day, response, stock, trees
from factorglass.figures.glossary import DESCRIBED
from factorglass.figures.shap_plots import beeswarm, dependence
from factorglass.inspection.explained import ExplainedDate
from factorglass.report.about import listed
from factorglass.report.blocks import Block, Chart, Choice, Note, Section, Table

_FORCE_STOCKS = 150
_SHAPES = {
    "rising": "The {subject} rises with {factor}",
    "falling": "The {subject} falls as {factor} rises",
    "not monotonic": "The {subject} both rises and falls with {factor}",
    "flat": "The {subject} doesn't depend on {factor}",
}


def stock_finding(explained: ExplainedDate, code: str) -> str:
    """A sentence on the stock's output and its two strongest causes. Only a forecast is ranked."""
    row, study = explained.row(code), explained.study
    values, output = explained.values[row], explained.output[row]
    text = (
        f"The {explained.subject} for {study.label(explained.codes[row])} on {explained.day} is "
        f"{output:+.3g} ({explained.output_unit})"
    )
    if not explained.hindsight:
        text += f", number {(explained.output > output).sum() + 1:,} of {len(explained.codes):,}"
    scale = "" if explained.unit == explained.output_unit else f" in {explained.unit}"
    causes = [
        f"{explained.factors[at]} {verb} it most ({values[at]:+.3g}{scale})"
        for at, verb, sign in ((values.argmax(), "raises", 1), (values.argmin(), "lowers", -1))
        if values[at] * sign > 0
    ]
    return f"{text}: {' and '.join(causes) or 'no factor moves it from the base'}."


def day_finding(explained: ExplainedDate) -> str:
    sizes = np.sort(np.abs(explained.values).mean(axis=0))[::-1]
    where = f"the {explained.subject} for the {len(explained.codes):,} stocks of {explained.day}"
    if not sizes.any():
        return f"No factor moves {where}."
    share = sizes[:3].sum() / sizes.sum()
    return f"What moved {where} most was {listed(explained.leading[:3])}: {share:.0%} of all contributions."


def stock_section(explained: ExplainedDate, code: str) -> Section:
    rows, glossary = explained.contributions(code), explained.study.glossary
    unit = f"{explained.subject.capitalize()}, {explained.unit}"
    realised = explained.stocks["realised"][explained.row(code)]
    caption = "Each value beside a name is the factor as the model reads it, after preprocessing."
    if realised is not None:
        caption += f" The return that followed was {realised:+.3g} ({explained.study.return_unit})."
    columns = {
        "exposure": ("Raw value", ".4g"),
        "feature": ("As read", ".2f"),
        "contribution": (f"Contribution, {explained.unit}", "+.4f"),
    }
    blocks: list[Block] = [
        Chart("Waterfall", stock.waterfall(rows, explained.base, glossary, unit), caption),
        Chart("Force plot", stock.force(rows, explained.base, glossary, unit)),
        Table("Every contribution", rows, {**DESCRIBED, **columns}),
    ]
    return Section("The stock", stock_finding(explained, code), blocks, explained.hindsight)


def lime_section(explained: ExplainedDate, code: str) -> Section:
    fit, unit = explained.lime(code), explained.output_unit
    label = explained.study.label(explained.codes[explained.row(code)])
    if not fit.ranking():
        return Section("LIME", f"Around {label}, no factor moves the {explained.subject}.")
    name, weight = fit.ranking()[0]
    finding = (
        f"Around {label}, one standard deviation more of {name} moves the {explained.subject} most, by "
        f"{weight:+.3g} ({unit}); a linear model explains {fit.r2:.0%} of the variation there."
    )
    caption = "Gaussian samples around the stock, weighted by distance. Its sector and its gaps stay fixed."
    blocks = [
        Chart("Local weights", stock.lime_weights(fit, explained.study.glossary, unit), half=True),
        Chart("Local fit", stock.lime_fit(fit, unit), caption, half=True),
    ]
    return Section("LIME", finding, blocks, explained.hindsight)


def day_section(explained: ExplainedDate, orders: Sequence[str]) -> Section:
    glossary, labels = explained.study.glossary, _labels(explained)
    unit = f"Contribution, {explained.unit}"
    swarm = beeswarm(
        explained.values,
        explained.features,
        explained.factors,
        glossary,
        unit=unit,
        labels=labels,
        most_factors=10,
        most_rows=100,
    )
    forces = {}
    for order in orders:
        rows = explained.order(order, _FORCE_STOCKS)
        figure = day.stacked_force(
            explained.values[rows],
            explained.factors,
            [labels[row] for row in rows],
            glossary,
            unit=explained.unit,
            order=order,
        )
        forces[order] = [
            Chart("Stacked force plot", figure, "A sample of stocks from the whole range of outputs.")
        ]
    blocks: list[Block] = [
        Chart("Beeswarm", swarm, "A dot is a stock. It is grey where the factor has no value."),
        Choice("Order stocks by", forces),
    ]
    return Section("All stocks", day_finding(explained), blocks, explained.hindsight)


def importance_section(explained: ExplainedDate) -> Section:
    rows, glossary = explained.importances(), explained.study.glossary
    methods = {method: title for method, title in models.IMPORTANCES.items() if method in rows.columns}
    firsts = {
        method: rows.sort(method, descending=True, maintain_order=True)["factor"][0] for method in methods
    }
    caption = (
        f"SHAP values are in {explained.unit}; the error is the validation MSE. Gain and splits need trees, "
        "and a pruned, selected or blended model has no shuffles of its own."
    )
    shapes = {name: explained.shape(name) for name in explained.numeric[:4]}
    columns = {method: (title, ".3g") for method, title in methods.items()}
    blocks: list[Block] = [
        Chart("The largest factors", models.importance_four_ways(rows.head(15), glossary), caption),
        Chart("Their shapes", models.shapes(shapes, glossary, explained.unit)),
        Table("Every factor", rows, {**DESCRIBED, "shape": "Shape", **columns}),
    ]
    winners = {name: [m for m in firsts if firsts[m] == name] for name in firsts.values()}
    verdicts = "; ".join(
        f"{name} by {listed(ways).replace('shap', 'SHAP')}" for name, ways in winners.items()
    )
    finding = f"The factor that matters most to the {explained.subject} of {explained.day} is {verdicts}."
    return Section("Importance", finding, blocks, explained.hindsight)


def factor_section(
    explained: ExplainedDate, factor: str, code: str | None = None, second: str | None = None
) -> Section:
    """`second` defaults to the factor that interacts most with this one."""
    glossary, column, shape = explained.study.glossary, explained.column(factor), explained.shape(factor)
    if factor not in explained.numeric:
        return Section("One factor", f"{factor} has no values on {explained.day} to draw a curve over.")
    partner = explained.strongest_interaction(factor)
    others = [name for name in (second, partner, *explained.numeric) if name in explained.numeric]
    other = next((name for name in others if name != factor), None)
    dots = dependence(
        explained.features[:, column],
        explained.values[:, column],
        factor,
        glossary,
        other=(other, explained.features[:, explained.column(other)]) if other else None,
        curve=(shape.level, shape.effect),
        unit=f"Contribution, {explained.unit}",
        labels=_labels(explained),
        most_rows=600,
    )
    own = None
    if code:
        own = _labels(explained)[explained.row(code)], explained.partial_dependence(factor, code)[1][0]
    unit = explained.output_unit
    curves = response.ice_curves(
        *explained.partial_dependence(factor), factor, glossary.colour(factor), unit, own
    )
    blocks = [
        Chart("SHAP dependence", dots, f"{factor}: {glossary.description(factor)}."),
        Chart("Partial dependence and ICE", curves, "Each stock's output as this factor alone moves.", True),
    ]
    if other:
        grid, other_grid, means = explained.partial_dependence_2d(factor, other)
        figure = response.surface((factor, grid), (other, other_grid), means, unit)
        blocks.append(Chart("With a second factor", figure, f"{other}: {glossary.description(other)}.", True))
    finding = _SHAPES[shape.kind].format(subject=explained.subject, factor=factor)
    finding += f"; it interacts most with {partner}." if partner else "; it interacts with no other factor."
    return Section("One factor", finding, blocks, explained.hindsight)


def interaction_section(explained: ExplainedDate, code: str | None = None) -> Section:
    sampled = explained.interactions()
    sizes = np.abs(sampled).mean(axis=0)
    pairs = np.triu(sizes, 1)
    if pairs.max() <= 1e-9 * sizes.max():
        return Section("Interactions", "No two factors interact: the model adds up their separate effects.")
    first, second = (explained.factors[at] for at in np.unravel_index(pairs.argmax(), pairs.shape))
    main = np.diagonal(sampled, axis1=1, axis2=2)
    alone, joint = np.abs(main).sum(), np.abs(sampled.sum(axis=2) - main).sum()
    finding = (
        f"{first} and {second} interact most in the {explained.subject}; interactions make "
        f"{joint / (alone + joint):.0%} of its contributions, and factors on their own the rest."
    )
    title = f"Mean absolute interaction, {len(sampled)} evenly spaced stocks"
    blocks = [Chart(title, day.interaction_matrix(sizes, explained.factors, explained.unit), half=bool(code))]
    if code:
        figure = day.interaction_matrix(explained.interactions(code)[0], explained.factors, explained.unit)
        blocks.append(Chart(f"Interactions in {_labels(explained)[explained.row(code)]}", figure, half=True))
    return Section("Interactions", finding, blocks, explained.hindsight)


def tree_section(explained: ExplainedDate, indexes: Sequence[int], depth: int = 3) -> Section:
    glossary, surrogate = explained.study.glossary, explained.surrogate(depth)
    legend = "The upper branch is yes. Red is above the tree's mean."
    figure = trees.tree(surrogate.nodes, glossary, explained.output_unit)
    caption = f"{legend} A split on sector tests the size of the stock's sector effect."
    blocks: list[Block] = [Chart("Surrogate tree", figure, caption)]
    if explained.n_trees:
        drawn = {
            str(index): [
                Chart(
                    f"Tree {index} of the model's {explained.n_trees:,}, counted from 0",
                    trees.tree(explained.tree(index), glossary, explained.unit),
                    f"{legend} Below {trees.DEEPEST_DRAWN} splits, a mean marked … stands for the rest.",
                )
            ]
            for index in indexes
        }
        blocks.append(Choice("Tree", drawn))
    else:
        blocks.append(Note("The model is linear, and has no tree of its own."))
    finding = (
        f"One tree of depth {depth} reproduces {surrogate.fidelity:.0%} of the variation in the "
        f"{explained.subject} of {explained.day}."
    )
    return Section("Trees", finding, blocks, explained.hindsight)


def sector_section(explained: ExplainedDate) -> Section:
    rows = explained.sectors().sort("output", descending=True)
    if len(rows) < 2:
        return Section("Sectors", f"The stocks of {explained.day} aren't divided into sectors.")
    x = f"Mean {explained.subject}, {explained.output_unit}"
    (best, high), (worst, low) = (rows.select("sector", "output").row(at) for at in (0, -1))
    finding = (
        f"The {explained.subject} of {explained.day} is highest for sector {best} ({high:+.3g}) and lowest "
        f"for sector {worst} ({low:+.3g}), in {explained.output_unit}."
    )
    y = ("realised", f"Mean return that followed, {explained.study.return_unit}")
    if rows["realised"].is_null().all():
        y = ("stocks", "Stocks")
    ring = day.sector_ring(rows, explained.sectors("sector", "level2"), x)
    blocks = [
        Chart("Ring", ring, "Level 1 inside, level 2 outside; width is the number of stocks.", half=True),
        Chart("Bubbles", day.sector_bubbles(rows, y[0], x, y[1]), "Area is the number of stocks.", half=True),
    ]
    return Section("Sectors", finding, blocks, explained.hindsight)


def extremes(explained: ExplainedDate, count: int = 10) -> pl.DataFrame:
    """`stocks` with the highest and then the lowest forecasts. Empty for a date without a forecast."""
    ranked = explained.stocks.drop_nulls("forecast").sort("forecast", descending=True, maintain_order=True)
    ranked = ranked.with_row_index("rank", 1)
    return ranked.filter((pl.col("rank") <= count) | (pl.col("rank") > len(ranked) - count))


def _labels(explained: ExplainedDate) -> list[str]:
    return [explained.study.label(code) for code in explained.codes]
