"""A portfolio's expected return, split among the factors by its holdings' SHAP values."""

import polars as pl

from factorglass.errors import InputError

_SCHEMA = {"date": pl.Date, "model": pl.String, "factor": pl.String} | dict.fromkeys(
    ("portfolio", "benchmark", "active"), pl.Float64
)


def attribute(weights: pl.DataFrame, shap: pl.LazyFrame | pl.DataFrame) -> pl.DataFrame:
    """Columns date, model, factor, portfolio, benchmark, active: the sum over stocks of weight x SHAP value.

    `weights` has date, code, weight and optionally benchmark; `shap` has date, code, model, base and a
    column per feature. `base` is a factor too, so a date's rows sum to the weighted output of the model:
    the expected return of a regression, the log-odds of a classifier. A stock without a SHAP row, and a
    null or NaN value, add nothing.
    """
    shap = shap.lazy()
    names = shap.collect_schema().names()
    if absent := [name for name in ("date", "code", "model", "base") if name not in names]:
        raise InputError(f"The SHAP values have no `{absent[0]}` column.")
    factors = [name for name in names if name not in ("date", "code", "model")]
    # Features are renamed by position, since one may be called `weight` or look like a pattern.
    aliases = {name: str(position) for position, name in enumerate(factors)}
    benchmark = pl.col("benchmark") if "benchmark" in weights.columns else pl.lit(0.0)
    held = weights.lazy().select("date", "code", portfolio="weight", benchmark=benchmark)
    rows = shap.rename(aliases).join(held, on=["date", "code"]).sort("date", "model", "code").collect()
    values = pl.col(list(aliases.values())).cast(pl.Float64).fill_nan(None)
    portfolio, reference = (
        rows.group_by("date", "model", maintain_order=True)
        .agg((values * pl.col(side)).sum())
        .unpivot(index=["date", "model"], variable_name="factor", value_name=side)
        for side in ("portfolio", "benchmark")
    )
    table = portfolio.with_columns(
        pl.col("factor").replace({alias: name for name, alias in aliases.items()}),
        benchmark=reference["benchmark"],
        active=pl.col("portfolio") - reference["benchmark"],
    )
    return table.select(pl.col(name).cast(dtype) for name, dtype in _SCHEMA.items()).sort(
        "date", "model", "factor"
    )
