"""A study's scores, traded as one of its recipe's portfolios."""

from collections.abc import Iterator

import polars as pl

from configs.recipe import Portfolio, Recipe
from factorglass.evaluation.panel import date_slices
from factorglass.fitting.forecasts import forecast_shap
from factorglass.portfolio import attribute, backtest_by_year, summary
from factorglass.store.manifest import Artifact
from factorglass.store.reader import Published
from tasks.jobs import Context


def trade_portfolio(portfolio: Portfolio, context: Context, draft: Published) -> Artifact:
    """Each table is stored a year at a time, as `TABLE/PART`. `portfolio` is one of the study's own."""
    artifact: Artifact = {}
    strategy = pl.lit(portfolio.name).alias("strategy")
    for part, tables in enumerate(_parts(portfolio, context, draft)):
        while tables:  # emptied, so that a year's rows are gone before the next year's are made
            table, rows = tables.popitem()
            saved = context.save({f"portfolio_{table}": rows.select(strategy, pl.all())}, None)
            artifact |= {f"{name}/{part}": file for name, file in saved.items()}
    return artifact


def _parts(portfolio: Portfolio, context: Context, draft: Published) -> Iterator[dict[str, pl.DataFrame]]:
    shares = _shares(portfolio, context.study.recipe)
    styles = [style for style in portfolio.styles if style != "size"]
    exposures = draft.table("features").select("date", "code", *styles) if styles else None
    returns = []
    for year in backtest_by_year(_scores(draft, shares), context.inputs(), portfolio, styles=exposures):
        returns.append(year.tables["returns"])
        if portfolio.attribute and len(year.tables["weights"]):
            year.tables["attribution"] = _attribution(year.tables["weights"], draft, shares)
        yield year.tables
    figures = [*summary(pl.concat(returns)).items(), *((note, None) for note in year.notes)]
    yield {"summary": pl.DataFrame(figures, {"figure": pl.String, "value": pl.Float64}, orient="row")}


def _shares(portfolio: Portfolio, recipe: Recipe) -> dict[str, float]:
    """The weight of each model in the score that is traded."""
    assert portfolio.model
    if portfolio.with_base and recipe.alpha:
        return {portfolio.model: recipe.alpha.new_weight, recipe.alpha.base_model: recipe.alpha.base_weight}
    return {portfolio.model: 1.0}


def _scores(draft: Published, shares: dict[str, float]) -> pl.LazyFrame:
    rows = draft.table("scores").filter(pl.col("model").is_in(list(shares)))
    if len(shares) == 1:
        return rows
    weighted = pl.col("score") * pl.col("model").replace_strict(shares, return_dtype=pl.Float64)
    return rows.group_by("date", "code").agg(weighted.sum())


def _attribution(weights: pl.DataFrame, draft: Published, shares: dict[str, float]) -> pl.DataFrame:
    """A date at a time: the SHAP values of a daily rebalance outweigh all the other tables together."""
    return pl.concat(
        attribute(weights[span], forecast_shap(draft, day, model)).with_columns(pl.col(pl.Float64) * share)
        for day, span in date_slices(weights)
        for model, share in shares.items()
    )
