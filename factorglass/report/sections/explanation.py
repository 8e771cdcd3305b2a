"""Which factors the models lean on, and which way each one pushes."""

from datetime import date

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.evaluation.recipe import is_daily
from factorglass.explain.readings import Shape, shape_of, slopes_on_z
from factorglass.figures import models as figures
from factorglass.figures.frames import factor_columns, factor_matrix
from factorglass.figures.glossary import DESCRIBED, Glossary
from factorglass.figures.shap_plots import beeswarm
from factorglass.figures.units import shap_unit
from factorglass.fitting.settings import SECTOR
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Section, Table
from factorglass.store.reader import Published
from factorglass.store.tables import scan

_IMPORTANCE_KEY = ["model", "factor", "method"]
_FILES_AT_ONCE = 256
_MOST_MODELS = 4
_NO_SLOPE = 1e-9
_VERBS = {
    "rising": "rises with",
    "falling": "falls with",
    "not monotonic": "is not monotonic in",
    "flat": "ignores",
}
_METHOD_NOTES = {
    "permutation": "The error is the validation stocks' mean squared error.",
    "gain": "Gain and splits count trees alone, not a linear model beneath them.",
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
        Section("Importance", finding, [Choice("Model", options)], hindsight=is_daily(study)),
        _shape_section(study, models[:_MOST_MODELS], glossary),
    ]


def mean_importance(study: Published) -> pl.DataFrame:
    """model, factor and a mean by method, largest `shap` first. A date without the factor counts as 0."""
    files, totals, counts = study.manifest.tables["importance"], [], []
    # A year's files at a time: ten years of 200 factors are millions of rows.
    for start in range(0, len(files), _FILES_AT_ONCE):
        rows = scan(study.store, files[start : start + _FILES_AT_ONCE]).collect()
        totals.append(rows.group_by(_IMPORTANCE_KEY, maintain_order=True).agg(pl.col("value").sum()))
        counts.append(rows.group_by("model", "method").agg(dates=pl.col("date").n_unique()))
    sums = pl.concat(totals).group_by(_IMPORTANCE_KEY, maintain_order=True).sum()
    dates = pl.concat(counts).group_by("model", "method").sum()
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
    measured = {method for method in numbers if method in rows.columns and rows[method].count()}
    caption = f"Means over all dates. Unit of SHAP: {shap_unit(study, model)}."
    caption += "".join(f" {note}" for method, note in _METHOD_NOTES.items() if method in measured)
    title = "The leading factors" + ", by each measure" * (len(measured) > 1)
    return [
        Chart(title, figures.importance_four_ways(rows.head(20), glossary), caption),
        Table("Every factor", glossary.described(rows), DESCRIBED | numbers),
    ]


def _shape_section(study: Published, models: list[str], glossary: Glossary) -> Section:
    # Shapes are one date's: pooled over dates, fits of opposite signs would blur into a shape that none had.
    dates = about.dates_of(study, "shap")
    sample = about.sampled(dates)
    shap = study.table("shap", sample).filter(pl.col("model").is_in(models)).collect()
    fits = shap.partition_by("model", "date", as_dict=True)
    factors = factor_columns(fits[models[0], sample[-1]])
    # Each model's SHAP values are stored in the order of the date's features.
    features = study.table("features", sample).collect().partition_by("date", as_dict=True)
    levels = {day: factor_matrix(features[day,], factors) for day in sample}
    options, findings = {}, []
    for model in models:
        # A factor that a date lacks adds 0.
        values = {day: np.nan_to_num(factor_matrix(fits[model, day], factors), copy=False) for day in sample}
        last, codes = (values[sample[-1]], levels[sample[-1]]), fits[model, sample[-1]]["code"].to_list()
        unit, shapes = shap_unit(study, model), _shapes(*last, factors)
        rows = _shape_rows(
            shapes, np.array([slopes_on_z(values[day], levels[day]) for day in sample]), factors
        )
        swarm = beeswarm(*last, factors, glossary, unit=f"SHAP value ({unit})", labels=codes)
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
                glossary.described(rows),
                DESCRIBED | columns,
                f"Shape and range are those of {sample[-1]}. The last two columns count the sign of the SHAP "
                f"values' slope on {about.sample_phrase(sample, len(dates))}.",
            ),
        ]
        findings.append(_shape_finding(model, rows, sample))
    finding = findings[0] + _SIGNED * study.manifest.recipe["preprocessing"]["signed"]
    return Section("How each factor acts", finding, [Choice("Model", options)], is_daily(study))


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
    acts = f"{_VERBS[top['shape']]} {top['factor']}"
    found = f"On {sample[-1]}, {model}'s output {acts}, that date's leading factor"
    if len(sample) == 1:
        return f"{found}."
    steady = rows.filter(pl.max_horizontal("rising", "falling") >= 0.9 * len(sample))
    return (
        f"{found}; {len(steady) or 'none'} of {about.counted(len(rows), 'factor')} pushed one way on at "
        f"least 90% of {len(sample)} sampled dates."
    )
