"""A study's scores, traded as one of its recipe's portfolios."""

from datetime import date

import polars as pl

from configs.recipe import Portfolio, Recipe
from factorglass.evaluation.panel import date_slices
from factorglass.fitting.forecasts import forecast_shap
from factorglass.portfolio import attribute, backtest, summary
from factorglass.store.reader import Published
from tasks.jobs import Context


def portfolio_tables(portfolio: Portfolio, context: Context, draft: Published) -> dict[str, pl.DataFrame]:
    """`portfolio` is one of the study's, and so has its model and its name."""
    recipe = context.study.recipe
    shares = _shares(portfolio, recipe)
    styles = [style for style in portfolio.styles if style != "size"]
    exposures = draft.table("features").select("date", "code", *styles) if styles else None
    result = backtest(_scores(draft, shares), context.inputs(), portfolio, styles=exposures)
    figures = [*summary(result.tables["returns"]).items(), *((note, None) for note in result.notes)]
    tables = result.tables | {
        "summary": pl.DataFrame(figures, {"figure": pl.String, "value": pl.Float64}, orient="row")
    }
    weights = result.tables["weights"]
    if portfolio.attribute and len(weights):
        # A date at a time: the SHAP values of a daily rebalance outweigh all the other tables together.
        tables["attribution"] = pl.concat(
            _attribution(weights[span], draft, day, shares) for day, span in date_slices(weights)
        )
    strategy = pl.lit(portfolio.name).alias("strategy")
    return {f"portfolio_{table}": rows.select(strategy, pl.all()) for table, rows in tables.items()}


def _shares(portfolio: Portfolio, recipe: Recipe) -> dict[str, float]:
    """The weight of each model in the score that is traded."""
    assert portfolio.model
    if portfolio.with_base and recipe.alpha:
        return {portfolio.model: recipe.alpha.new_weight, recipe.alpha.base_model: recipe.alpha.base_weight}
    return {portfolio.model: 1.0}


def _scores(draft: Published, shares: dict[str, float]) -> pl.DataFrame:
    # Each model's scores are stored in the same order of date and code.
    first, *others = (
        draft.table("scores").filter(model=model).select("date", "code", pl.col("score") * share).collect()
        for model, share in shares.items()
    )
    return first.with_columns(score=sum((rows["score"] for rows in others), first["score"]))


def _attribution(
    weights: pl.DataFrame, draft: Published, day: date, shares: dict[str, float]
) -> pl.DataFrame:
    return pl.concat(
        attribute(weights, forecast_shap(draft, day, model)).with_columns(pl.col(pl.Float64) * share)
        for model, share in shares.items()
    )
