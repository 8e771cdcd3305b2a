"""A published study's report."""

import polars as pl

from factorglass.fitting.settings import SECTOR
from factorglass.report import about
from factorglass.report.page import page
from factorglass.report.sections import (
    alpha,
    explanation,
    factors,
    fit,
    forecast,
    inputs,
    mining,
    portfolios,
    pruning,
    selection,
)
from factorglass.store.reader import Published


def render(study: Published, edition: str = "") -> str:
    """The report as one HTML page. A section appears if the study has its tables."""
    manifest, errors = study.manifest, about.rows_of(study, "errors")
    sections = [
        *forecast.sections(study),
        *alpha.sections(study),
        *mining.sections(study),
        *selection.sections(study),
        *portfolios.sections(study),
        *fit.sections(study, errors),
        *fit.factor_return_sections(study),
        *explanation.sections(study),
        *pruning.sections(study, errors),
        *factors.sections(study),
        *inputs.sections(study),
    ]
    finding = study_finding(study, errors)
    return page(
        manifest.name, _facts(study), finding, sections, simulated=manifest.simulated, edition=edition
    )


def study_finding(study: Published, errors: pl.DataFrame) -> str:
    """The forecast, what trading it earned and the hindsight fit, in a sentence each."""
    figures = portfolios.portfolio_figures(study)
    traded = portfolios.portfolio_finding(study, figures) if len(figures) else forecast.layer_finding(study)
    return " ".join(filter(None, [forecast.forecast_finding(study), traded, fit.fit_finding(errors)]))


def _facts(study: Published) -> list[str]:
    manifest = study.manifest
    stocks = [file.rows or 0 for file in manifest.tables["exposures"]]
    return [
        "A model for each date" if about.is_daily(study) else "Rolling retrains",
        f"{min(manifest.dates)} to {max(manifest.dates)}",
        about.counted(len(manifest.dates), "date"),
        f"{sum(stocks) / len(stocks):,.0f} stocks a date",
        about.counted(sum(name != SECTOR for name in manifest.factors), "factor")
        + " and mined ones" * study.has("mined"),
        f"version {manifest.version}, published {manifest.published_at:%Y-%m-%d %H:%M} UTC",
    ]
