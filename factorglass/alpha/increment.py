"""What each model adds to the base model: correlations, ICs and returns on paper."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from itertools import permutations
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from factorglass.alpha.settings import Alpha
from factorglass.alpha.tables import conform
from factorglass.arrays import Floats
from factorglass.evaluation.panel import as_matrix, date_slices
from factorglass.evaluation.performance import TRADING_DAYS_A_YEAR, performance
from factorglass.evaluation.significance import mean_test
from factorglass.kernels.cross_section import row_correlation
from factorglass.preprocessing import steps
from factorglass.preprocessing.neutralise import residuals
from factorglass.samples.features import sector_numbers

if TYPE_CHECKING:
    from factorglass.models.saving import ModelSet

Record = dict[str, object]
Tables = dict[str, pl.DataFrame]

SQUARED_WEIGHT = 1 / 250


def fit_tables(fits: Iterable[tuple[date, ModelSet]]) -> Tables:
    """`alpha_fits` and `alpha_weights`, from each window's date and models."""
    findings: list[Record] = []
    weights: list[Record] = []
    for day, fit in fits:
        findings += [{"date": day, "model": name, **found} for name, found in fit.findings.items()]
        weights += [
            {"date": day, "model": name, "factor": factor, "weight": weight}
            for name, model in fit.models.items()
            for factor, weight in zip(fit.features, model.predictor.coefficients.tolist(), strict=False)
            if weight
        ]
    return {"alpha_fits": conform("alpha_fits", findings), "alpha_weights": conform("alpha_weights", weights)}


def date_tables(
    frames: Iterable[pl.DataFrame], models: Sequence[str], alpha: Alpha, periods_per_year: float
) -> Tables:
    """`alpha_dates` and `alpha_correlations`.

    `frames` are sorted by date, and hold a column of expected daily returns in percent for each model, with
    level1, log_size, label, holding_return and optionally tradable.
    """
    dated: list[Record] = []
    pairs: list[Record] = []
    base, percent_days = models.index(alpha.base_model), TRADING_DAYS_A_YEAR / periods_per_year / 100
    for frame in frames:
        for day, span in date_slices(frame):
            scores = as_matrix(frame[span], models)
            correlations = row_correlation(scores[:, None], scores[None])
            pairs += [
                {
                    "date": day,
                    "model": models[one],
                    "other": models[other],
                    "correlation": correlations[one, other],
                }
                for one, other in permutations(range(len(models)), 2)
            ]
            summed = alpha.new_weight * scores + alpha.base_weight * scores[base]
            expected, realised = _paper_returns(frame[span], np.vstack([scores, summed]))
            alone, with_base = np.split(realised, 2)
            label = _neutral(frame[span], as_matrix(frame[span], ["label"]).T).T
            own = {
                "ic": row_correlation(scores, label),
                "expected": expected * percent_days,
                "realised": alone,
            }
            beside = {"base_correlation": correlations[base], "with_base": with_base}
            beside["increment"] = with_base - alone[base]
            for at, model in enumerate(models):
                figures = own if at == base else own | beside
                dated.append({"date": day, "model": model} | {name: row[at] for name, row in figures.items()})
    return {
        "alpha_dates": conform("alpha_dates", dated),
        "alpha_correlations": conform("alpha_correlations", pairs),
    }


def _neutral(stocks: pl.DataFrame, values: Floats) -> Floats:
    """(stocks, k) less their fit on the market, industry and size."""
    size = as_matrix(stocks, ["log_size"]).T
    return residuals(values, sector_numbers(stocks), np.nan_to_num(size - steps.means(size)))


def _paper_returns(stocks: pl.DataFrame, scores: Floats) -> tuple[Floats, Floats]:
    """Each row of scores' expected and realised return as a `long-short` portfolio without costs.

    With no exposure and only the cap on squared weights, the best weights are in proportion to the
    neutralised scores. A constant score holds nothing.
    """
    held = as_matrix(stocks, ["holding_return"])[0]
    tradable = stocks["tradable"].to_numpy() if "tradable" in stocks.columns else np.ones(len(held), bool)
    if np.isnan(held[tradable]).all():
        return np.full(len(scores), np.nan), np.full(len(scores), np.nan)
    neutral = _neutral(stocks.filter(tradable), scores.T[tradable])
    lengths = np.sqrt((neutral**2).sum(axis=0) / SQUARED_WEIGHT)
    weights = neutral / np.where(lengths, lengths, np.inf)
    return (weights * neutral).sum(axis=0), np.nan_to_num(held[tradable]) @ weights


def increment_figures(increment: Floats, base_returns: Floats, periods_per_year: float) -> dict[str, float]:
    figures = performance(increment, None, periods_per_year)
    return {
        "increment_return": figures["annual_return"],
        "increment_volatility": figures["volatility"],
        "increment_sharpe": figures["sharpe"],
        "increment_correlation": float(row_correlation(increment, base_returns)),
    }


def summary_table(
    tables: Mapping[str, pl.DataFrame], base_model: str, *, overlap: int, periods_per_year: float
) -> pl.DataFrame:
    """`alpha_summary`, from `alpha_dates` and `alpha_fits`."""
    by_model = tables["alpha_dates"].partition_by("model", as_dict=True)
    base_returns, records = by_model[base_model,]["realised"].to_numpy(), []
    for (model,), rows in by_model.items():
        ic = mean_test(rows["ic"].to_numpy(), overlap)
        own = performance(rows["realised"].to_numpy(), None, periods_per_year)
        fits, expected = tables["alpha_fits"].filter(model=model), rows["expected"].sum()
        record: Record = {
            "model": model,
            "ic": ic["mean"],
            "ic_t_stat": ic["t_stat"],
            **{name: fits[name].mean() for name in ("training_ic", "validation_ic")},
            "base_correlation": rows["base_correlation"].mean(),
            **{name: own[name] for name in ("annual_return", "sharpe")},
            "realised_over_expected": float(rows["realised"].sum()) / float(expected) if expected else None,
            **increment_figures(rows["increment"].to_numpy(), base_returns, periods_per_year),
        }
        records.append(record)
    return conform("alpha_summary", records)
