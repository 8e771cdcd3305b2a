"""A study's scores, traded as each of its recipe's portfolios."""

import polars as pl

from configs.recipe import Portfolio
from factorglass.fitting.forecasts import forecast_shap
from factorglass.portfolio import attribute, backtest, summary
from factorglass.store.reader import Published
from tasks.jobs import Context


def portfolio_tables(context: Context, draft: Published) -> dict[str, pl.DataFrame]:
    recipe = context.study.recipe
    parts: dict[str, list[pl.DataFrame]] = {}
    for portfolio in recipe.portfolios:
        name = pl.lit(recipe.portfolio_name(portfolio)).alias("strategy")
        for table, rows in _traded(context, draft, portfolio).items():
            parts.setdefault(f"portfolio_{table}", []).append(
                rows.with_columns(name).select("strategy", *rows.columns)
            )
    return {table: pl.concat(frames) for table, frames in parts.items()}


def _traded(context: Context, draft: Published, portfolio: Portfolio) -> dict[str, pl.DataFrame]:
    model = portfolio.model or context.study.recipe.main_model
    scores = draft.table("scores").filter(model=model).drop("model").collect()
    styles = [style for style in portfolio.styles if style != "size"]
    exposures = draft.table("features").select("date", "code", *styles).collect() if styles else None
    result = backtest(scores, context.inputs(), portfolio, styles=exposures)
    weights = result.tables["weights"]
    attributions = [
        attribute(weights.filter(date=day), forecast_shap(draft, day, model))
        for day in weights["date"].unique().sort()
        if day in draft.manifest.dates
    ]
    figures = [*summary(result.tables["returns"]).items(), *((note, None) for note in result.notes)]
    tables = {
        **result.tables,
        "summary": pl.DataFrame(figures, {"figure": pl.String, "value": pl.Float64}, orient="row"),
    }
    return tables | ({"attribution": pl.concat(attributions)} if attributions else {})
