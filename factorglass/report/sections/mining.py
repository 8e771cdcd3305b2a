"""What mining adds, and a card for each mined factor."""

from collections.abc import Iterator

import polars as pl

from factorglass.figures import style
from factorglass.figures.glossary import Glossary
from factorglass.figures.shap_plots import dependence, spaced
from factorglass.report.blocks import Block, Chart, Choice, Section, Table, shown
from factorglass.store.reader import Published

_DATES_IN_A_PLOT = 6
_DOTS_IN_A_PLOT = 400
_FIGURES = ("annual_excess", "information_ratio")
_POOL_COLUMNS: dict[str, str | tuple[str, str]] = {
    "kind": "Kind",
    "round": ("Round", "d"),
    "fitness": ("Fitness, searched", ".4f"),
    "held_back_fitness": ("Fitness, held back", ".4f"),
    "scored_rank_ic": ("Later RankIC", ".2%"),
    "scored_neutral_rank_ic": ("Later RankIC, neutralised", ".2%"),
}


def sections(study: Published) -> list[Section]:
    if not study.has("mined") or not study.has("ic_summary"):
        return []
    pool = study.table("mined").collect()
    if pool.is_empty():
        return [Section("Mined factors", "No search admitted a formula, so no model reads a mined factor.")]
    tests, shares = _mean_tests(study), _mined_shares(study, pool)
    later = tests.select(factor="signal", scored_rank_ic="rank_ic", scored_neutral_rank_ic="neutral_rank_ic")
    signed = pl.Series(map(Glossary.of(study).description, pool["factor"]))
    pool = pool.join(later, "factor", "left", maintain_order="left").with_columns(formula=signed)
    return [_what_it_adds(study, tests, shares), _factors(study, pool, max(shares, key=shares.__getitem__))]


def _mean_tests(study: Published) -> pl.DataFrame:
    """signal, its mean RankIC raw and neutralised, and the latter's IC IR and t-statistic."""

    def of(measure: str, column: str) -> pl.Expr:
        return pl.col(column).filter(pl.col("measure") == measure).first()

    return (
        study.table("ic_summary")
        .group_by("signal")
        .agg(
            rank_ic=of("rank_ic", "mean"),
            neutral_rank_ic=of("neutral_rank_ic", "mean"),
            ir=of("neutral_rank_ic", "ir"),
            t_stat=of("neutral_rank_ic", "t_stat"),
        )
        .collect()
    )


def _mined_shares(study: Published, pool: pl.DataFrame) -> dict[str, float]:
    """The mined factors' share of each model's mean absolute SHAP values."""
    mined = pl.col("value").filter(pl.col("factor").is_in(pool["factor"].to_list())).sum()
    sizes = study.table("importance").filter(method="shap").group_by("model", maintain_order=True)
    return dict(sizes.agg((mined / pl.col("value").sum()).fill_nan(0)).collect().iter_rows())


def _what_it_adds(study: Published, tests: pl.DataFrame, shares: dict[str, float]) -> Section:
    models = pl.DataFrame({"signal": list(shares), "share": list(shares.values())})
    models = models.join(tests, "signal", "left", maintain_order="left")
    daily = (
        study.table("ic").filter(pl.col("signal").is_in(list(shares))).drop_nulls("neutral_rank_ic").collect()
    )
    lines = [
        style.line(rows["date"], rows["neutral_rank_ic"].cum_sum(), str(model))
        for (model,), rows in daily.partition_by("signal", as_dict=True).items()
    ]
    blocks: list[Block] = [
        Table(
            "Models, out of sample",
            models,
            {
                "signal": "Model",
                "share": ("Mined share of SHAP", ".0%"),
                "rank_ic": ("RankIC", ".2%"),
                "neutral_rank_ic": ("Neutralised", ".2%"),
                "ir": ("IC IR", ".2f"),
                "t_stat": ("t", ".1f"),
            },
            "Neutralised: what is left of a score after industry, size, and the past month's return, "
            "volatility and turnover. IC IR and t are those of the neutralised RankIC.",
            half=True,
        ),
        Chart("Neutralised RankIC, summed over dates", style.figure(lines, height=280), half=True),
    ]
    scored = "; ".join(
        f"{model} {shown(value, '.2%')}"
        for model, value in models.select("signal", "neutral_rank_ic").iter_rows()
    )
    finding = (
        f"Neutralised RankIC out of sample: {scored}." if len(daily) else "No score's label is known yet."
    )
    if len(pairs := pl.DataFrame(list(_portfolio_pairs(study, shares)))):
        blocks.append(_portfolio_table(pairs))
        finding += (
            f" With the mined factors, a portfolio's yearly excess return changed by "
            f"{shown(pairs['annual_excess_added'].mean(), '+.2%')} on average, and its information ratio by "
            f"{shown(pairs['information_ratio_added'].mean(), '+.2f')}."
        )
    return Section("What mining adds", finding, blocks)


def _portfolio_pairs(study: Published, shares: dict[str, float]) -> Iterator[dict[str, object]]:
    """Portfolios named `MODEL: RULES` with the same rules, of which only one model reads mined factors."""
    if not study.has("portfolio_summary"):
        return
    summary = study.table("portfolio_summary").collect()
    figures = {(name, figure): value for name, figure, value in summary.iter_rows()}
    names = summary["strategy"].unique(maintain_order=True).to_list()
    for name in names:
        model, _, rules = name.partition(": ")
        rivals = (f"{other}: {rules}" for other, share in shares.items() if share == 0)
        plain = next((rival for rival in rivals if rival in names), None)
        if not shares.get(model) or plain is None:
            continue
        row: dict[str, object] = {"with": name, "without": plain}
        for figure in _FIGURES:
            after, before = figures.get((name, figure)), figures.get((plain, figure))
            added = None if after is None or before is None else after - before
            row |= {f"{figure}_without": before, f"{figure}_with": after, f"{figure}_added": added}
        yield row


def _portfolio_table(pairs: pl.DataFrame) -> Table:
    return Table(
        "Portfolios without and with the mined factors",
        pairs,
        {
            "without": "Without",
            "with": "With",
            "annual_excess_without": ("Yearly excess, without", ".2%"),
            "annual_excess_with": ("With", ".2%"),
            "annual_excess_added": ("Added", "+.2%"),
            "information_ratio_without": ("IR, without", ".2f"),
            "information_ratio_with": ("With", ".2f"),
            "information_ratio_added": ("Added", "+.2f"),
        },
        "After costs, over the benchmark. A few years of returns can't tell a small difference from luck.",
    )


def _factors(study: Published, pool: pl.DataFrame, model: str) -> Section:
    later, years = pool["scored_neutral_rank_ic"].drop_nulls(), pool.partition_by("date")
    finding = f"Formulas admitted: {', '.join(f'{len(year)} in {_year(year)}' for year in years)}."
    if len(later):
        finding += (
            f" Of the {len(later)} evaluated after their mining date, {(later > 0).sum()} kept their sign "
            f"once neutralised, and their mean neutralised RankIC was {shown(later.mean(), '.2%')}."
        )
    layers = study.table("calibration_summary").collect()
    cards = {name: card for year in reversed(years) for name, card in _cards(study, year, layers, model)}
    caption = (
        "Fitness is RankIC for a linear factor and mutual information for a non-linear one, against what the "
        "styles and earlier rounds left of the return. Both fitnesses decided admission, so they flatter. "
        "Only the later RankICs, on the scored dates, are a clean test."
    )
    tables = {
        str(_year(year)): [
            Table(
                f"Mined on {year['date'][0]}",
                year,
                {"factor": "Factor", **_POOL_COLUMNS, "formula": "Formula"},
                caption,
            )
        ]
        for year in reversed(years)
    }
    return Section("Mined factors", finding, [Choice("Factor", cards), Choice("Year", tables)])


def _year(pool: pl.DataFrame) -> int:
    return int(pool["date"][0].year)


def _cards(
    study: Published, pool: pl.DataFrame, layers: pl.DataFrame, model: str
) -> Iterator[tuple[str, list[Block]]]:
    """One year's factors, each with its formula, its fitness, and its layers beside its dependence plot."""
    scored = [day for day in study.manifest.dates if day.year == _year(pool)]
    dates, names = [scored[at] for at in spaced(len(scored), _DATES_IN_A_PLOT)], pool["factor"].to_list()
    # Each model's SHAP values are stored in the order of the date's features.
    features = study.table("features", dates).select(names).collect()
    shap = study.table("shap", dates).filter(model=model).select(names).collect()
    for row in pool.iter_slices(1):
        name = row["factor"][0]
        card: list[Block] = [Table(f"{name} = rank of {row['formula'][0]}", row, _POOL_COLUMNS)]
        if len(own := layers.filter(signal=name).drop_nulls("realised")):
            card.append(_layer_chart(own))
        plot = dependence(
            features[name].to_numpy(), shap[name].to_numpy(), name, Glossary(), most_rows=_DOTS_IN_A_PLOT
        )
        caption = f"Stocks on {len(dates)} dates of {_year(pool)}."
        yield name, [*card, Chart(f"Its SHAP values in {model}", plot, caption, half=True)]


def _layer_chart(layers: pl.DataFrame) -> Chart:
    excess = layers.select(pl.col("realised") - pl.col("realised").mean()).to_series()
    colours = [style.POSITIVE if value > 0 else style.NEGATIVE for value in excess]
    figure = style.figure(
        [style.bars(layers["layer"], excess, colour=colours)],
        x=style.category_axis("Layer, from the lowest values to the highest"),
        y=style.axis("Mean label over the layers' mean", tickformat=".1%"),
    )
    return Chart("What its layers earned", figure, "On the scored dates, before costs.", half=True)
