"""What a family of factors adds to the base model."""

from typing import Any

import polars as pl

from factorglass.alpha.increment import increment_figures
from factorglass.alpha.settings import UNDECORRELATED, WITH_BASE
from factorglass.evaluation.performance import TRADING_DAYS_A_YEAR
from factorglass.evaluation.recipe import main_model
from factorglass.figures import charts
from factorglass.figures.glossary import Glossary
from factorglass.figures.style import Figure
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Section, Table, shown
from factorglass.store.reader import Published

Columns = dict[str, str | tuple[str, str]]

_POINTS = 200
_MOST_CHARTED = 30
_INCREMENT: Columns = {
    "increment_return": ("Added a year", "+.1%"),
    "increment_volatility": ("Its volatility", ".1%"),
    "increment_sharpe": ("Its Sharpe", ".2f"),
    "increment_correlation": ("Its correlation with the base's return", "+.2f"),
}


def sections(study: Published) -> list[Section]:
    if not study.has("alpha_summary"):
        return []
    models, base = about.scored_models(study), study.manifest.recipe["alpha"]["base_model"]
    order = sorted(models, key=lambda model: models.index(model.removesuffix(UNDECORRELATED)))
    summary = about.rows_of(study, "alpha_summary").sort(pl.col("model").cast(pl.Enum(order)))
    figures = {row["model"]: row for row in summary.iter_rows(named=True)}
    main = main_model(study) if main_model(study) != base else next(one for one in order if one != base)
    dated, looks = about.rows_of(study, "alpha_dates"), charts.model_looks(order)
    return [
        Section("New alpha", _finding(figures, main), _independence(study, summary, dated, looks)),
        Section("Increment over the base", _added(figures[main]), _increment(study, summary, dated, looks)),
        _windows(study, summary),
        _family(study),
    ]


def _finding(figures: dict[str, dict[str, Any]], main: str) -> str:
    def pair(column: str, model: str, spec: str) -> str:
        before, after = (shown(figures[name][column], spec) for name in (model + UNDECORRELATED, model))
        return f"from {before} to {after}"

    own = figures[main]
    effects = [
        f" Decorrelation takes {model}'s correlation {pair('base_correlation', model, '+.2f')}, "
        f"and its IC {pair('ic', model, '.1%')}."
        for model in figures
        if model + UNDECORRELATED in figures
    ]
    return (
        f"Out of sample, {main} has an IC of {shown(own['ic'], '.1%')} and a mean correlation of "
        f"{shown(own['base_correlation'], '+.2f')} with the base model." + "".join(effects)
    )


def _added(own: dict[str, Any]) -> str:
    return (
        f"On paper, before costs, adding {own['model']} to the base changes the long-short return by "
        f"{shown(own['increment_return'], '+.1%')} a year, with a Sharpe ratio of "
        f"{shown(own['increment_sharpe'], '.2f')}."
    )


def _decorrelation(study: Published, model: str) -> str | None:
    spec = study.manifest.recipe["models"].get(model)
    if spec and spec["decorrelate"]:
        return f"{spec['decorrelate']}, by {spec['decorrelate_within']}"
    return "none" if spec or model.endswith(UNDECORRELATED) else None


def _summed(dated: pl.DataFrame, column: str, y: str, looks: charts.Looks, ticks: str = "") -> Figure:
    rows = dated.drop_nulls(column).with_columns(pl.col(column).cum_sum().over("model"))
    return charts.over_time(rows, column, "model", y, looks=looks, ticks=ticks, most=_POINTS)


def _independence(
    study: Published, summary: pl.DataFrame, dated: pl.DataFrame, looks: charts.Looks
) -> list[Block]:
    alpha = study.manifest.recipe["alpha"]
    ways = pl.Series("way", [_decorrelation(study, model) for model in summary["model"]], pl.String)
    columns: Columns = {
        "model": "Model",
        "way": "Decorrelation",
        "base_correlation": ("Correlation with the base", "+.3f"),
        "ic": ("IC", ".2%"),
        "ic_t_stat": ("t", ".1f"),
        "validation_ic": ("IC, out of fold", ".2%"),
        "training_ic": ("IC, in sample", ".2%"),
    }
    caption = (
        f"The base factors are {about.listed(alpha['base'])}. IC is against the label less its fit on "
        "industry and size, where the inputs have them."
    )
    pairs = about.rows_of(study, "alpha_correlations")

    def correlations(model: str) -> list[Block]:
        rows = pairs.filter(other=model)
        figure = charts.over_time(
            rows, "correlation", "model", "Correlation", looks=looks, most=_POINTS, how="mean"
        )
        return [Chart(f"Correlation of each model's scores with {model}", figure)]

    choices = sorted(
        (one for one in looks if not one.endswith(UNDECORRELATED)), key=alpha["base_model"].__ne__
    )
    stages = {"training_ic": "In sample", "validation_ic": "Out of fold", "ic": "Out of sample"}
    return [
        Table("With and without decorrelation", summary.with_columns(ways), columns, caption),
        Choice("Correlation with", {model: correlations(model) for model in choices}),
        Chart("IC, summed over dates", _summed(dated, "ic", "Sum of IC", looks), half=True),
        Chart(
            "In sample against out",
            charts.ranked_bars(summary, "model", stages, x="Mean IC", ticks="%"),
            half=True,
        ),
    ]


def _increment(
    study: Published, summary: pl.DataFrame, dated: pl.DataFrame, looks: charts.Looks
) -> list[Block]:
    alpha = study.manifest.recipe["alpha"]
    columns: Columns = {
        "model": "Model",
        "annual_return": ("Alone, a year", "+.1%"),
        "sharpe": ("Sharpe", ".2f"),
        "realised_over_expected": ("Realised over expected", ".2f"),
    }
    caption = (
        "Long-short on paper: no industry or size exposure, squared weights that sum to 1/250, no costs. "
        f"What is added is the return on {alpha['new_weight']:g} × the model plus {alpha['base_weight']:g} × "
        f"{alpha['base_model']}, less that on {alpha['base_model']} alone."
    )
    if about.is_short(study):
        caption += " Yearly figures are scaled up from less than a year, and are unreliable."
    known = dated.drop_nulls("realised")
    outcome = {"expected": "Expected", "realised": "Realised"}
    totals = (
        known.group_by("model")
        .agg(pl.col(list(outcome)).sum())
        .sort(pl.col("model").cast(pl.Enum(list(looks))))
    )
    return [
        Table("By model", summary, columns | _INCREMENT, caption),
        *_traded_increments(study, alpha["base_model"]),
        Chart("What each model adds", _summed(dated, "increment", "Summed return", looks, "%"), half=True),
        Chart(
            "Each model alone: expected against realised",
            charts.ranked_bars(totals, "model", outcome, x="Summed return", ticks="%"),
            half=True,
        ),
    ]


def _traded_increments(study: Published, base: str) -> list[Block]:
    """Each portfolio `with_base` that has a namesake on the base model alone."""
    if not study.has("portfolio_returns"):
        return []
    days = study.table("portfolio_returns").select("strategy", "date", "return").collect()
    returns, records = days.partition_by("strategy", as_dict=True), []
    for (name,), own in returns.items():
        if (alone := returns.get((f"{base}: {name.partition(WITH_BASE + ': ')[2]}",))) is not None:
            both = own.join(alone, "date", suffix="_base", maintain_order="left")
            increment, reference = (
                (both["return"] - both["return_base"]).to_numpy(),
                both["return_base"].to_numpy(),
            )
            records.append({"strategy": name} | increment_figures(increment, reference, TRADING_DAYS_A_YEAR))
    caption = (
        "Under the exchanges' rules and after costs: the portfolio less the same on the base model alone."
    )
    return [Table("Traded", pl.DataFrame(records), {"strategy": "Portfolio"} | _INCREMENT, caption)] * bool(
        records
    )


def _windows(study: Published, summary: pl.DataFrame) -> Section:
    fits, weights = about.rows_of(study, "alpha_fits"), about.rows_of(study, "alpha_weights")
    flagged, void = fits.filter(significant=0), fits.filter(daily_return_slope=0)
    columns: Columns = {
        "date": "First scored",
        "training_ic": ("IC, in sample", ".2%"),
        "validation_ic": ("IC, out of fold", ".2%"),
        "p_value": ("p, long-short", ".3f"),
        "verdict": "Significant",
        "shrinkage": ("Shrinkage", ".2f"),
        "daily_return_slope": ("% a day for a score of 1", ".3f"),
    }
    verdict = pl.col("significant").replace_strict(
        {0.0: "no", 1.0: "yes"}, default=None, return_dtype=pl.String
    )
    options: dict[str, list[Block]] = {}
    for model in sorted(summary["model"], key=lambda model: model not in flagged["model"]):
        if len(own := fits.filter(model=model).with_columns(verdict=verdict)):
            options[model] = [
                Table(f"Each window of {model}", own, columns),
                *_weights(study, weights, model),
            ]
    finding = (
        f"Over {about.counted(fits['date'].n_unique(), 'window')}, {len(flagged)} of the "
        f"{about.counted(fits['significant'].count(), 'fit')} tested for significance out of fold failed. "
        f"{about.counted(len(void), 'fit')} had no positive slope, and so gave every stock the same score."
    )
    return Section("Calibration by window", finding, [Choice("Model", options)])


def _weights(study: Published, weights: pl.DataFrame, model: str) -> list[Block]:
    rows = weights.filter(model=model)
    if rows.is_empty():
        return []
    means = rows.group_by("factor").agg(pl.col("weight").sum() / rows["date"].n_unique())
    means = means.sort(-pl.col("weight").abs(), "factor").head(_MOST_CHARTED)
    figure = charts.factor_bars(means, "weight", Glossary.of(study), x="% a day for one unit of the feature")
    return [Chart("Mean weight over the windows", figure, "A factor that a window left out counts as 0.")]


def _family(study: Published) -> Section:
    glossary, base = Glossary.of(study), study.manifest.recipe["alpha"]["base"]
    rows = about.rows_of(study, "factor_diagnostics")
    means = rows.group_by("factor", maintain_order=True).agg(pl.col(pl.Float64).mean())
    family = means.filter(~pl.col("factor").is_in(base)).sort("coverage", "factor")
    columns: Columns = {
        "factor": "Factor",
        "coverage": ("Coverage", ".0%"),
        "stability": ("Stability", ".2f"),
        **{
            name: (heading, ".3g")
            for name, heading in (("mean", "Mean"), ("std", "Spread"), ("min", "Lowest"))
        },
        **{
            name: (heading, ".3g") for name, heading in (("q25", "25%"), ("median", "Median"), ("q75", "75%"))
        },
        "max": ("Highest", ".3g"),
    }
    caption = (
        "Means over dates, of raw values. A count of 0 is uncovered. Stability is the rank correlation "
        "with the values one label's length earlier."
    )
    blocks: list[Block] = [Table("By factor", means, columns, caption)]
    least, most = family["coverage"][0], family["coverage"][-1]
    if least != 1:
        looks = charts.factor_looks(family["factor"].head(_MOST_CHARTED).to_list(), glossary)
        figure = charts.over_time(
            rows,
            "coverage",
            "factor",
            "Share of the universe",
            looks=looks,
            ticks="%",
            most=_POINTS,
            height=420,
        )
        blocks.append(Chart("Coverage", figure))
    span = " to ".join(dict.fromkeys(shown(share, ".0%") for share in (least, most)))
    finding = f"The family has {about.counted(len(family), 'factor')}, covering {span} of the universe."
    return Section("The new factors", finding, blocks)
