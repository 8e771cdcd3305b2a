"""Factor diagnostics, on a sample of the dates."""

import numpy as np
import polars as pl

from factorglass.figures import charts
from factorglass.figures import diagnostics as figures
from factorglass.figures.glossary import DESCRIBED, Glossary
from factorglass.figures.units import label_unit
from factorglass.preprocessing.diagnostics import Diagnostics, diagnose
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Note, Section, Table
from factorglass.store.reader import Published

_MOST_FACTORS = 160
_MOST_CORRELATED = 90
_THIN = 0.8


def sections(study: Published) -> list[Section]:
    dates = about.dates_of(study, "labels") or about.dates_of(study, "features")
    if not dates:
        return []
    sample, glossary = about.sampled(dates), Glossary.of(study)
    exposures, features = (study.table(name, sample).collect() for name in ("exposures", "features"))
    labels = study.table("labels", sample).collect() if study.has("labels") else None
    factors = [name for name in exposures.columns if name not in ("date", "code")]
    # Leave out a year's mined factors if no sampled date falls in it.
    factors = [name for name in factors if name in study.manifest.factors or exposures[name].count()]
    if not factors:
        return []
    found = diagnose(exposures, features, labels, factors[:_MOST_FACTORS])
    rows = glossary.described(_by_factor(found, glossary))
    scope = f"Computed on {about.sample_phrase(sample, len(dates))}."
    if len(factors) > _MOST_FACTORS:
        scope += f" Only the first {_MOST_FACTORS} of {len(factors):,} factors are shown."
    columns = DESCRIBED | {
        "coverage": ("Coverage", ".0%"),
        "label": ("With the label", "+.3f"),
        "nearest": "Most like",
        "likeness": ("Correlation", "+.2f"),
    }
    unit = label_unit(study)
    options = {
        name: [Chart(glossary.description(name), figures.one_factor(found, at, glossary.colour(name), unit))]
        for at, name in enumerate(found.factors)
    }
    blocks: list[Block] = [
        Note(f"{scope} Figures that involve the label are hindsight, and noisy on so few dates."),
        Table(
            "Every factor", rows, columns, "Coverage is of the raw values; correlations are of cleaned ranks."
        ),
        Choice("Factor", options),
        _correlations(found),
    ]
    return [Section("Factor diagnostics", _finding(rows), blocks)]


def _by_factor(found: Diagnostics, glossary: Glossary) -> pl.DataFrame:
    between = found.correlation[:-1, :-1].copy()
    np.fill_diagonal(between, np.nan)
    nearest = np.nan_to_num(np.abs(between), nan=-1).argmax(axis=1)
    # A mined factor exists only in its own year.
    mined = [glossary.family(name) == "mined" for name in found.factors]
    dates = np.where(mined, np.maximum((found.coverage > 0).sum(axis=1), 1), len(found.dates))
    rows = pl.DataFrame(
        {
            "factor": found.factors,
            "coverage": found.coverage.sum(axis=1) / dates,
            "label": found.correlation[:-1, -1],
            "nearest": [found.factors[at] for at in nearest],
            "likeness": between[np.arange(len(between)), nearest],
        }
    ).fill_nan(None)
    return rows.with_columns(nearest=pl.when(pl.col("likeness").is_not_null()).then("nearest"))


def _finding(rows: pl.DataFrame) -> str:
    thinnest, thin = rows.sort("coverage", "factor").row(0, named=True), (rows["coverage"] < _THIN).sum()
    found = (
        f"{len(rows) - thin} of {about.counted(len(rows), 'factor')} cover at least {_THIN:.0%} of the "
        f"stocks, and the thinnest is {thinnest['factor']} at {thinnest['coverage']:.0%}"
    )
    if thinnest["coverage"] == 1:
        found = "No factor has a gap"
    pairs = rows.drop_nulls("likeness").sort(-pl.col("likeness").abs(), "factor")
    if pairs.is_empty():
        return f"{found}."
    pair = pairs.row(0, named=True)
    return f"{found}; the most alike are {pair['factor']} and {pair['nearest']}, at {pair['likeness']:+.2f}."


def _correlations(found: Diagnostics) -> Chart:
    shown = [*range(min(len(found.factors), _MOST_CORRELATED)), -1]
    names = [[*found.factors, "(label)"][at] for at in shown]
    figure = charts.heatmap(
        found.correlation[np.ix_(shown, shown)], names, names, "Rank correlation", signed=True
    )
    caption = f"The first {_MOST_CORRELATED} factors." if len(found.factors) > _MOST_CORRELATED else ""
    return Chart("Correlations within each date, with the label last", figure, caption)
