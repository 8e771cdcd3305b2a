"""The tables of a study of new alpha. A value that is undefined is null."""

import polars as pl

from factorglass.evaluation.tables import Table

QUANTILES = {"min": 0.0, "q25": 0.25, "median": 0.5, "q75": 0.75, "max": 1.0}
DIAGNOSTICS = pl.Schema(
    {
        "date": pl.Date(),
        "factor": pl.String(),
        **dict.fromkeys(("stocks", "covered"), pl.Int64()),
        **dict.fromkeys(("coverage", "mean", "std", *QUANTILES, "stability"), pl.Float64()),
    }
)


def _table(description: str, key: str, numbers: str) -> Table:
    keys = {name: pl.Date if name == "date" else pl.String for name in key.split()}
    return Table(description, tuple(keys), pl.Schema(keys | dict.fromkeys(numbers.split(), pl.Float64)))


TABLES = {
    "factor_diagnostics": Table(
        "Each raw factor's coverage, distribution and rank stability, by date.",
        ("date", "factor"),
        DIAGNOSTICS,
    ),
    "alpha_fits": _table(
        "What calibration measured in each window, by the window's date.",
        "date model",
        "training_ic validation_ic p_value significant shrinkage daily_return_slope",
    ),
    "alpha_weights": _table(
        "The coefficients of each model's linear part, by the window's date.", "date model factor", "weight"
    ),
    "alpha_correlations": _table(
        "Each date's correlation between the scores of two models.", "date model other", "correlation"
    ),
    "alpha_dates": _table(
        "Each date's IC against the residual label, and what a long-short portfolio on paper earns until the "
        "next date: on the model alone, and on its sum with the base model.",
        "date model",
        "ic base_correlation expected realised with_base increment",
    ),
    "alpha_summary": _table(
        "Each model over all dates: its IC in and out of sample, and what it adds to the base model.",
        "model",
        "ic ic_t_stat training_ic validation_ic base_correlation annual_return sharpe realised_over_expected "
        "increment_return increment_volatility increment_sharpe increment_correlation",
    ),
}


def conform(name: str, records: list[dict[str, object]]) -> pl.DataFrame:
    table = TABLES[name]
    return pl.DataFrame(records, table.schema).fill_nan(None).sort(table.key)
