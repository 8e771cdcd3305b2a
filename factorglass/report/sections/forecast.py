"""How well the scores, and the factors that the recipe evaluates, forecast returns."""

import polars as pl

from factorglass.evaluation.recipe import main_model
from factorglass.figures import charts
from factorglass.figures.glossary import DESCRIBED, Glossary
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Note, Section, Table
from factorglass.report.sections.signal_detail import PERFORMANCE, SignalDetail
from factorglass.store.reader import Published

_MOST_LINES = 12
_MOST_DETAILED = 120
_MEASURES = {
    "rank_ic": ("RankIC", ".4f"),
    "ir": ("IR", ".2f"),
    "t_stat": ("t", ".1f"),
    "hit_rate": ("Dates positive", ".0%"),
    "ic": ("IC", ".4f"),
    "auc": ("AUC", ".3f"),
    "accuracy": ("Accuracy", ".1%"),
    "neutral_rank_ic": ("Neutralised RankIC", ".4f"),
}
_NEUTRALISED = "Neutralised: on industry, size, and 20-day return, volatility and turnover."


def signal_figures(study: Published) -> pl.DataFrame:
    """signal; the mean of each measure; and the RankIC's dates, ir, t_stat, p_value and hit_rate."""
    summary = about.rows_of(study, "ic_summary")
    if summary.is_empty():
        return pl.DataFrame(schema={"signal": pl.String})
    tests = summary.filter(measure="rank_ic").drop("measure", "mean", "std")
    return tests.join(
        summary.pivot("measure", index="signal", values="mean"), "signal", maintain_order="left"
    )


def _in_order(figures: pl.DataFrame, signals: list[str]) -> pl.DataFrame:
    return pl.DataFrame({"signal": signals}, {"signal": pl.String}).join(
        figures, "signal", maintain_order="left"
    )


def forecast_finding(study: Published) -> str:
    rows = _in_order(signal_figures(study), about.main_first(study, about.scored_models(study)))
    if rows.is_empty():
        return "The forecast can't be judged yet: no date has both a known return and scores that differ."
    main, best = rows.row(0, named=True), rows.sort("rank_ic", descending=True).row(0, named=True)
    if main["p_value"] is None:
        verdict = "too few to test"
    elif main["p_value"] >= 0.05:
        verdict = f"which could be chance (t = {main['t_stat']:.1f})"
    else:
        verdict = f"{'better' if main['rank_ic'] > 0 else 'worse'} than chance (t = {main['t_stat']:.1f})"
    others = ""
    if f"{best['rank_ic']:.3f}" != f"{main['rank_ic']:.3f}":
        others = f"; the best of {len(rows)} models, {best['signal']}, has {best['rank_ic']:z.3f}"
    return (
        f"As a forecast, {main['signal']} has a mean RankIC of {main['rank_ic']:z.3f} over "
        f"{about.counted(main['dates'], 'date')}, {verdict}{others}."
    )


def sections(study: Published) -> list[Section]:
    figures, scored = signal_figures(study), about.scored_models(study)
    models = _in_order(figures, scored)
    if models.is_empty():
        return []
    factors = figures.filter(~pl.col("signal").is_in(scored)).sort(
        pl.col("rank_ic").abs(), "signal", descending=True
    )
    detail, names = SignalDetail(study), about.main_first(study, models["signal"])[: _MOST_DETAILED // 2]
    strongest = factors["signal"].head(_MOST_DETAILED - len(names)).to_list()
    points = min(charts.MOST_POINTS, 12_000 // (len(names) + len(strongest)))
    found = [
        Section(
            "Forecast",
            forecast_finding(study),
            [*_forecast_blocks(study, models), detail.choice("Model", names, points, detail.forecast_blocks)],
        )
    ]
    if finding := layer_finding(study):
        layers = _layer_table(detail, models["signal"].to_list())
        blocks = [layers, detail.choice("Model", names, points, detail.layer_blocks)]
        found.append(Section("Layers", finding, blocks))
    if strongest:
        found.append(_factor_section(study, factors, detail, strongest, points))
    return found


def _forecast_blocks(study: Published, models: pl.DataFrame) -> list[Block]:
    best = models.sort("rank_ic", descending=True)["signal"].head(_MOST_LINES - 1).to_list()
    drawn = [name for name in models["signal"] if name in (*best, main_model(study))]
    ic = study.table("ic").filter(pl.col("signal").is_in(drawn)).drop_nulls("rank_ic").collect()
    sums = ic.with_columns(total=pl.col("rank_ic").cum_sum().over("signal", order_by="date"))
    return [
        Table(
            "By model",
            models,
            {"signal": "Model"} | _MEASURES,
            f"Each score was known at its date's close, and is set against {about.label_phrase(study)}. IR "
            "is the mean RankIC over its standard deviation; t allows for overlapping labels. "
            f"{_NEUTRALISED}",
        ),
        Chart(
            "RankIC, summed over dates",
            charts.over_time(sums, "total", "signal", "Sum of RankIC", looks=charts.model_looks(drawn)),
            "A line that climbs steadily is a forecast that keeps working."
            + (" Only the best models are drawn." if len(drawn) < len(models) else ""),
        ),
    ]


def layer_finding(study: Published) -> str:
    """Empty until some model's top layer has a return."""
    if not study.has("layer_summary"):
        return ""
    rows = _in_order(SignalDetail(study).top_layers, about.main_first(study, about.scored_models(study)))
    if rows.is_empty():
        return ""
    top, settings = rows.row(0, named=True), study.manifest.recipe["evaluation"]
    return (
        f"After costs of {settings['cost']:.2%} a side, the top of {top['signal']}'s {settings['layers']} "
        f"layers returned {about.against(study, top, 'the equal-weight universe')}."
    ) + (f" Those costs came to {top['annual_costs']:.1%} a year." if top["annual_costs"] else "")


def _layer_table(detail: SignalDetail, models: list[str]) -> Table:
    return Table(
        "Each model's top layer",
        _in_order(detail.top_layers, models),
        {"signal": "Model"} | PERFORMANCE,
        "Stocks are sorted by score into equal-weight layers on every date. With bars, they trade at the "
        "next day's VWAP, so a forecast of that day's own move is partly missed.",
    )


def _factor_section(
    study: Published, factors: pl.DataFrame, detail: SignalDetail, strongest: list[str], points: int
) -> Section:
    glossary = Glossary.of(study)
    rows = glossary.described(factors.rename({"signal": "factor"}))
    top, significant = rows.row(0, named=True), (rows["p_value"] < 0.05).sum()
    finding = (
        f"{significant} of {about.counted(len(rows), 'factor')} forecast returns alone at the 5% level; the "
        f"strongest is {about.named(top['factor'], glossary)}, with a mean RankIC of {top['rank_ic']:+.3f}."
    )
    blocks: list[Block] = [
        Chart(
            "The strongest factors", charts.factor_bars(rows.head(20), "rank_ic", glossary, x="Mean RankIC")
        ),
        Table(
            "Every factor",
            rows,
            DESCRIBED | _MEASURES,
            f"As in `exposures`, before any cleaning or signing. {_NEUTRALISED}",
        ),
        detail.choice("Factor", strongest, points, detail.forecast_blocks, detail.layer_blocks),
    ]
    if len(strongest) < len(rows):
        blocks.append(
            Note(f"The list has the {len(strongest)} strongest. The published tables have them all.")
        )
    return Section("Single factors", finding, blocks)
