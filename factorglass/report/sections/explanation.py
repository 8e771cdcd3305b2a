"""Which factors the models lean on, and which way each one pushes."""

from datetime import date

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.explain.readings import Shape, shape_of, slopes_on_z
from factorglass.figures import models as figures
from factorglass.figures.glossary import Glossary
from factorglass.figures.shap_plots import beeswarm
from factorglass.fitting.settings import SECTOR
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Section, Table
from factorglass.store.reader import Published

_KEY = ["date", "code"]
_MOST_MODELS = 4
_NO_SLOPE = 1e-9
_VERBS = {
    "rising": "rises with",
    "falling": "falls with",
    "not monotonic": "is not monotonic in",
    "flat": "ignores",
}
_DIRECTIONS = {"rising": ("Dates rising", "d"), "falling": ("Dates falling", "d")}
_SIGNED = (
    " Built-in factors are signed here, so high volatility reads as a low value; supplied ones are as given."
)
_SWARM = (
    "One dot for each of up to 500 stocks. Red to the right means that high values of the factor raise the "
    "model's output. Grey is a gap, or a sector."
)


def sections(study: Published) -> list[Section]:
    if not about.dates_of(study, "shap"):
        return []
    glossary, importance = Glossary.of(study), mean_importance(study)
    models = about.main_first(study, importance["model"])
    ranked = {model: importance.filter(model=model) for model in models[: 3 * _MOST_MODELS]}
    options = {model: _importance_blocks(study, model, rows, glossary) for model, rows in ranked.items()}
    finding = importance_finding(ranked[models[0]], glossary)
    return [
        Section("Importance", finding, [Choice("Model", options)], hindsight=about.is_daily(study)),
        _shape_section(study, models[:_MOST_MODELS], glossary),
    ]


def mean_importance(study: Published) -> pl.DataFrame:
    """model, factor and a mean by method, largest `shap` first. A date without the factor counts as 0."""
    rows = study.table("importance").collect()
    dates = rows.group_by("model", "method").agg(dates=pl.col("date").n_unique())
    sums = rows.group_by("model", "factor", "method", maintain_order=True).agg(pl.col("value").sum())
    means = sums.join(dates, ["model", "method"], maintain_order="left").with_columns(
        pl.col("value") / pl.col("dates")
    )
    wide = means.pivot("method", index=["model", "factor"], values="value")
    order = pl.col("model").cast(pl.Enum(wide["model"].unique(maintain_order=True)))
    return wide.sort(order, -pl.col("shap"), "factor", nulls_last=True)


def importance_finding(rows: pl.DataFrame, glossary: Glossary) -> str:
    """`rows` are one model's of `mean_importance`."""
    model, total = rows["model"][0], rows["shap"].sum()
    top = rows.filter(pl.col("factor") != SECTOR).head(3)
    if not total or top.is_empty():
        return f"{model} gives every stock the same value, so no factor matters to it."
    sectors = rows.filter(factor=SECTOR)["shap"].sum()
    return (
        f"{model} leans most on {about.listed([about.named(factor, glossary) for factor in top['factor']])}, "
        f"which carry {float(top['shap'].sum()) / float(total):.0%} of its mean absolute SHAP"
        + (f"; sectors carry {float(sectors) / float(total):.0%}." if sectors else ".")
    )


def _importance_blocks(study: Published, model: str, rows: pl.DataFrame, glossary: Glossary) -> list[Block]:
    numbers = {method: (heading, ".3g") for method, heading in figures.IMPORTANCES.items()}
    return [
        Chart(
            "The leading factors, by each measure",
            figures.importance_four_ways(rows.head(20), glossary),
            f"Means over all dates. Unit of SHAP: {about.shap_unit(study, model)}. The error is the "
            "validation stocks' mean squared error. Gain and splits count trees alone, not a linear model "
            "beneath them.",
        ),
        Table("Every factor", about.described(rows, glossary), about.DESCRIBED | numbers),
    ]


def _shape_section(study: Published, models: list[str], glossary: Glossary) -> Section:
    # Shapes are one date's: pooled over dates, fits of opposite signs would blur into a shape that none had.
    dates = about.dates_of(study, "shap")
    sample = about.sampled(dates)
    shap = study.table("shap", sample).filter(pl.col("model").is_in(models)).collect()
    features = study.table("features", sample).collect()
    # A mined factor of another year is null on the last date.
    last = shap.filter(date=sample[-1]).drop(*_KEY, "model", "base")
    factors = [column.name for column in last if column.count()]
    options, findings = {}, []
    for model in models:
        days = shap.filter(model=model).partition_by("date")
        by_date, codes = [_paired(rows, features, factors) for rows in days], days[-1]["code"].to_list()
        unit, shapes = about.shap_unit(study, model), _shapes(*by_date[-1], factors)
        rows = _shape_rows(shapes, np.array([slopes_on_z(*pair) for pair in by_date]), factors)
        swarm = beeswarm(*by_date[-1], factors, glossary, unit=f"SHAP value ({unit})", labels=codes)
        leading = figures.shapes(dict(list(shapes.items())[:12]), glossary, "SHAP")
        columns = {"shape": "Shape", "range": (f"Range ({unit})", ".3g")} | _DIRECTIONS
        options[model] = [
            Chart(f"Each stock's SHAP values on {sample[-1]}", swarm, _SWARM),
            Chart(
                f"Shapes of the leading factors on {sample[-1]}",
                leading,
                f"Mean SHAP value ({unit}) in each tenth of the factor as the model reads it.",
            ),
            Table(
                "Every factor's shape",
                about.described(rows, glossary),
                about.DESCRIBED | columns,
                f"Shape and range are those of {sample[-1]}. The last two columns count the sign of the SHAP "
                f"values' slope on {about.sample_phrase(sample, len(dates))}.",
            ),
        ]
        findings.append(_shape_finding(model, rows, sample))
    finding = findings[0] + _SIGNED * study.manifest.recipe["preprocessing"]["signed"]
    return Section("How each factor acts", finding, [Choice("Model", options)], about.is_daily(study))


def _paired(shap: pl.DataFrame, features: pl.DataFrame, factors: list[str]) -> tuple[Floats, Floats]:
    """One date's SHAP values and the factors' own, both (stocks, factors). One that it lacks adds 0."""
    inputs = features.filter(date=shap["date"][0])
    inputs = shap.select("code").join(inputs, "code", "left", maintain_order="left")
    own, gaps = inputs.to_dict(), np.full(len(shap), np.nan)
    values = np.array([shap[name].to_numpy() for name in factors], np.float64)
    levels = np.array([own[name].to_numpy() if name in own else gaps for name in factors], np.float64)
    return np.nan_to_num(values).T, levels.T


def _shapes(values: Floats, levels: Floats, factors: list[str]) -> dict[str, Shape]:
    """The most important factor first."""
    order = np.argsort(-np.abs(values).mean(axis=0), kind="stable")
    return {factors[at]: shape_of(values[:, at], levels[:, at]) for at in order if factors[at] != SECTOR}


def _shape_rows(shapes: dict[str, Shape], slopes: Floats, factors: list[str]) -> pl.DataFrame:
    """`slopes` is (dates, factors)."""
    own = slopes[:, [factors.index(name) for name in shapes]]
    return pl.DataFrame(
        {
            "factor": list(shapes),
            "shape": [shape.kind for shape in shapes.values()],
            "range": [float(np.ptp(shape.effect)) if len(shape.effect) else 0.0 for shape in shapes.values()],
            "rising": (own > _NO_SLOPE).sum(axis=0),
            "falling": (own < -_NO_SLOPE).sum(axis=0),
        }
    )


def _shape_finding(model: str, rows: pl.DataFrame, sample: list[date]) -> str:
    top = rows.row(0, named=True)
    found = f"On {sample[-1]}, {model}'s output {_VERBS[top['shape']]} {top['factor']}, its leading factor"
    if len(sample) == 1:
        return f"{found}."
    steady = rows.filter(pl.max_horizontal("rising", "falling") >= 0.9 * len(sample))
    return (
        f"{found}; {len(steady)} of {about.counted(len(rows), 'factor')} pushed one way on at least 90% "
        f"of {len(sample)} sampled dates."
    )
