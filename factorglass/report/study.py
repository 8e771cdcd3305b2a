"""A published study's report."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import polars as pl

from factorglass.evaluation.recipe import is_daily
from factorglass.fitting.settings import SECTOR
from factorglass.report import about
from factorglass.report.blocks import Section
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


def study_page(study: Published, edition: str = "") -> str:
    """The report as one HTML page. A section appears if the study has its tables."""
    manifest, errors = study.manifest, about.rows_of(study, "errors")
    makers: list[Callable[[Published], list[Section]]] = [
        forecast.sections,
        alpha.sections,
        mining.sections,
        selection.sections,
        portfolios.sections,
        partial(fit.sections, errors=errors),
        fit.factor_return_sections,
        explanation.sections,
        partial(pruning.sections, errors=errors),
        factors.sections,
        inputs.sections,
    ]
    # About half of the work is in Polars and NumPy, which run beside the other thread's Python.
    with ThreadPoolExecutor(2) as pool:
        sections = [section for made in pool.map(lambda make: make(study), makers) for section in made]
    finding = study_finding(study, errors)
    return page(
        manifest.name, _facts(study), finding, sections, simulated=manifest.simulated, edition=edition
    )


def study_finding(study: Published, errors: pl.DataFrame) -> str:
    """The forecast, what trading it earned and the hindsight fit, on a line each."""
    figures = portfolios.portfolio_figures(study)
    traded = portfolios.portfolio_finding(study, figures) if len(figures) else forecast.layer_finding(study)
    return "\n".join(filter(None, [forecast.forecast_finding(study), traded, fit.fit_finding(errors)]))


def _facts(study: Published) -> list[str]:
    manifest = study.manifest
    stocks = [file.rows or 0 for file in manifest.tables["exposures"]]
    return [
        "A model for each date" if is_daily(study) else "Rolling retrains",
        f"{min(manifest.dates)} to {max(manifest.dates)}",
        about.counted(len(manifest.dates), "date"),
        f"{sum(stocks) / len(stocks):,.0f} stocks a date",
        about.counted(sum(name != SECTOR for name in manifest.factors), "factor")
        + " and mined ones" * study.has("mined"),
        f"version {manifest.version}, published {manifest.published_at:%Y-%m-%d %H:%M} UTC",
    ]
