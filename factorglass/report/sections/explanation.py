"""Which factors the models lean on, and which way each one pushes."""

from collections import Counter

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.explain.readings import Shape, shape_of
from factorglass.figures import models as figures
from factorglass.figures.glossary import Glossary
from factorglass.figures.shap_plots import beeswarm, spaced
from factorglass.fitting.settings import SECTOR
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Section, Table
from factorglass.store.reader import Published

_KEY = ["date", "code"]
_MOST_MODELS = 4
_SHAPE_ROWS = 6000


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
    """model, factor and a column for each method, largest `shap` first. A factor counts 0 on dates without it."""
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
            f"Means over all dates. Unit of SHAP: {about.shap_unit(study, model)}. The error is the validation "
            "stocks' mean squared error. Gain and splits count trees alone, not a linear model beneath them.",
        ),
        Table("Every factor", about.described(rows, glossary), about.DESCRIBED | numbers),
    ]


def _shape_section(study: Published, models: list[str], glossary: Glossary) -> Section:
    dates = about.dates_of(study, "shap")
    sample = about.sampled(dates)
    shap, features = (study.table(name, sample).collect() for name in ("shap", "features"))
    factors = [name for name in shap.columns if name not in (*_KEY, "model", "base")]
    options, findings = {}, []
    for model in models:
        own = shap.filter(model=model)
        latest, pooled = own.filter(date=own["date"].max()), own[spaced(len(own), _SHAPE_ROWS)]
        shapes = _shapes(*_paired(pooled, features, factors), factors)
        unit = about.shap_unit(study, model)
        swarm = beeswarm(*_paired(latest, features, factors), factors, glossary, unit=f"SHAP value ({unit})")
        options[model] = [
            Chart(
                f"Each stock's SHAP values on {latest['date'][0]}",
                swarm,
                "One dot for each of up to 500 stocks. Red to the right means that high values of the factor "
                "raise the model's output. Grey is a gap, or a sector.",
            ),
            *_shape_blocks(study, shapes, glossary, unit, about.sample_phrase(sample, len(dates))),
        ]
        findings.append(_shape_finding(model, shapes))
    return Section("How each factor acts", findings[0], [Choice("Model", options)], about.is_daily(study))


def _paired(shap: pl.DataFrame, features: pl.DataFrame, factors: list[str]) -> tuple[Floats, Floats]:
    """SHAP values and the factors' own, both (rows, factors). A factor that a date lacks contributes 0."""
    inputs = shap.select(_KEY).join(features, _KEY, "left", maintain_order="left")
    gaps = np.full(len(shap), np.nan)
    values = np.array([shap[name].to_numpy() for name in factors], np.float64)
    levels = np.array([inputs[name].to_numpy() if name in inputs else gaps for name in factors], np.float64)
    return np.nan_to_num(values).T, levels.T


def _shapes(values: Floats, levels: Floats, factors: list[str]) -> dict[str, Shape]:
    """The most important factor first."""
    order = np.argsort(-np.abs(values).mean(axis=0), kind="stable")
    return {factors[at]: shape_of(values[:, at], levels[:, at]) for at in order if factors[at] != SECTOR}


def _shape_finding(model: str, shapes: dict[str, Shape]) -> str:
    verbs = {"rising": "rises", "falling": "falls", "not monotonic": "is not monotonic", "flat": "is flat"}
    kinds, (top, shape) = Counter(shape.kind for shape in shapes.values()), next(iter(shapes.items()))
    return (
        f"On the sampled dates, {model}'s output {verbs[shape.kind]} in {top}, its leading factor; it rises with "
        f"{about.counted(kinds['rising'], 'factor')}, falls with {kinds['falling']} and bends in "
        f"{kinds['not monotonic']}."
    )


def _shape_blocks(
    study: Published, shapes: dict[str, Shape], glossary: Glossary, unit: str, sample: str
) -> list[Block]:
    rows = pl.DataFrame(
        [
            (name, one.kind, float(np.ptp(one.effect)) if len(one.effect) else 0.0)
            for name, one in shapes.items()
        ],
        ["factor", "shape", "range"],
        orient="row",
    )
    caption = f"Mean SHAP value ({unit}) in each tenth of the factor as the model reads it, on {sample}."
    if about.is_daily(study):
        caption += " Each day has its own fit, and a factor's sign often differs from one day to the next."
    return [
        Chart(
            "Shapes of the leading factors",
            figures.shapes(dict(list(shapes.items())[:12]), glossary, "SHAP"),
            caption,
        ),
        Table(
            "Every factor's shape",
            about.described(rows, glossary),
            about.DESCRIBED | {"shape": "Shape", "range": (f"Range ({unit})", ".3g")},
        ),
    ]
