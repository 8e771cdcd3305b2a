"""What the scores earned when traded."""

from typing import Any

import polars as pl

from factorglass.evaluation.comparison import main_model
from factorglass.figures import charts, style
from factorglass.figures.glossary import FAMILY_COLOURS, Glossary
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Note, Section, Table, shown
from factorglass.report.sections.signal_detail import PERFORMANCE
from factorglass.store.reader import Published

_MOST_DETAILED = 40
_MOST_LISTED = 30
_COLUMNS = (
    {"strategy": "Portfolio"}
    | PERFORMANCE
    | {
        "annual_excess_over_replica": ("Excess over replica", "+.1%"),
        "annual_turnover": ("Turnover a year", ".0%"),
        "annual_costs": ("Costs a year", ".2%"),
        "mean_cash": ("Cash", ".1%"),
    }
)
_TABLES = ("returns", "rebalances", "active_exposures", "attribution", "summary")


def portfolio_figures(study: Published) -> pl.DataFrame:
    """strategy, its model, and a column for each figure; the main model's portfolios first."""
    summary = about.rows_of(study, "portfolio_summary")
    if summary.is_empty():
        return summary
    # A note is a sentence, and a figure one word.
    wide = summary.filter(~pl.col("figure").str.contains(" ")).pivot("figure", index="strategy")
    named = {one["name"]: one["model"] or main_model(study) for one in study.manifest.recipe["portfolios"]}
    models = pl.Series("model", [named.get(name) or name.rpartition(": ")[0] for name in wide["strategy"]])
    return wide.with_columns(models).sort(pl.col("model") != main_model(study), maintain_order=True)


def portfolio_finding(figures: dict[str, Any]) -> str:
    """`figures` is a row of `portfolio_figures`."""
    return (
        f"After costs, the portfolio “{figures['strategy']}” returned {shown(figures['annual_return'], '.1%')} a "
        f"year, {shown(figures['annual_excess'], '+.1%')} against its benchmark, with an information ratio of "
        f"{shown(figures['information_ratio'], '.2f')} and a deepest drawdown of "
        f"{shown(figures['max_drawdown'], '.1%')}."
    )


def sections(study: Published) -> list[Section]:
    figures = portfolio_figures(study)
    if figures.is_empty():
        return []
    detailed = figures.head(_MOST_DETAILED)
    points = min(charts.MOST_POINTS, 2400 // len(detailed))
    tables = {name: about.rows_of(study, f"portfolio_{name}") for name in _TABLES}
    options = {}
    for row in detailed.iter_rows(named=True):
        own = {
            name: rows.filter(strategy=row["strategy"]) if len(rows) else rows
            for name, rows in tables.items()
        }
        options[row["strategy"]] = [
            *_notes(study, row, own),
            *_through_time(own["returns"].sort("date"), points),
            *_exposures(own["active_exposures"], points),
            *_attribution(study, row["model"], own["attribution"], points),
            *_relaxed(own["rebalances"]),
        ]
    caption = (
        "A price index leaves out dividends, which the portfolio earns. The replica holds the benchmark's own "
        "weights with dividends and at no cost. Turnover is one way."
    )
    blocks: list[Block] = [Table("By portfolio", figures, _COLUMNS, caption), Choice("Portfolio", options)]
    return [Section("Portfolios", portfolio_finding(figures.row(0, named=True)), blocks)]


def _notes(study: Published, figures: dict[str, Any], tables: dict[str, pl.DataFrame]) -> list[Note]:
    days, outcomes = tables["returns"], tables["rebalances"]["outcome"].value_counts().sort("outcome")
    counts = about.listed([f"{count:,} {outcome}" for outcome, count in outcomes.iter_rows()])
    benchmarks = about.listed(days["benchmark"].drop_nulls().unique(maintain_order=True).to_list())
    notes = [f"Traded on {about.counted(len(days), 'day')}. Benchmark: {benchmarks}. Rebalances: {counts}."]
    if len(days) < 240:
        notes[0] += " Yearly figures are scaled up from less than a year, and are unreliable."
    named = [one["kind"] for one in study.manifest.recipe["portfolios"] if one["name"] == figures["strategy"]]
    if "long-short" in named or figures["strategy"].endswith("(on paper)"):
        notes.append("On paper: it can borrow any stock, free and without margin.")
    return [Note(text) for text in (*notes, *(text for text in tables["summary"]["figure"] if " " in text))]


def _through_time(days: pl.DataFrame, points: int) -> list[Chart]:
    def chart(title: str, y: str, series: dict[str, pl.Expr], **options: Any) -> Chart:
        rows = pl.concat(
            days.select("date", name=pl.lit(name), value=value) for name, value in series.items()
        )
        return Chart(
            title, charts.over_time(rows, "value", "name", y, most=points, height=300, **options), half=True
        )

    value, replica = pl.col("net_value"), (1 + pl.col("replica_return").fill_null(0)).cum_prod()
    excess = {"Over the benchmark": pl.col("excess_value") - 1, "Over the replica": value / replica - 1}
    falls = {"Portfolio": -pl.col("drawdown").abs(), "Excess": -pl.col("excess_drawdown").abs()}
    paid = {
        name: pl.col(name.lower().replace(" ", "_")).cum_sum() / 1e6 for name in ("Commission", "Stamp duty")
    }
    return [
        chart("Net value", "Value, from 1", {"Portfolio": value, "Benchmark": pl.col("benchmark_value")}),
        chart("Excess return", "Compounded", excess, ticks="%"),
        chart("Drawdown", "Fall from the peak", falls, ticks="%", how="min"),
        chart("Turnover", "One way, mean a day", {"Turnover": pl.col("turnover")}, ticks="%", how="mean"),
        chart("Costs", "Paid so far, millions", paid),
        chart(
            "Cash",
            "Share of the portfolio",
            {"Cash": pl.col("cash") / pl.col("value")},
            ticks="%",
            how="mean",
        ),
    ]


def _exposures(exposures: pl.DataFrame, points: int) -> list[Chart]:
    if exposures.is_empty():
        return []
    found = []
    means = exposures.filter(kind="sector").group_by("name").agg(pl.col("active", "held_active").abs().mean())
    if len(means):
        rows = means.sort("held_active", "name", descending=True, nulls_last=True).head(12)
        series = {"active": "Target", "held_active": "Held"}
        figure = charts.ranked_bars(rows, "name", series, x="Mean absolute active weight", ticks="%")
        caption = "Held is where the account stood before each rebalance; the first starts from cash."
        found.append(Chart("Largest sector exposures against the benchmark", figure, caption, half=True))
    if len(styles := exposures.filter(kind="style")):
        rows = pl.concat(
            styles.select("date", name=pl.col("name") + f", {name}", value=column)
            for name, column in (("target", "active"), ("held", "held_active"))
        )
        figure = charts.over_time(rows, "value", "name", "Standard deviations", most=points, how="mean")
        found.append(Chart("Style exposures against the benchmark", figure, half=True))
    return found


def _attribution(study: Published, model: str, attribution: pl.DataFrame, points: int) -> list[Chart]:
    if attribution.is_empty():
        return []
    glossary, unit = Glossary.of(study), about.shap_unit(study, model)
    rows = attribution.filter(pl.col("factor") != "base")
    means = rows.group_by("factor").agg(pl.col("active").sum() / rows["date"].n_unique())
    means = about.described(means.sort(-pl.col("active").abs(), "factor"), glossary)
    bars = charts.factor_bars(means.head(12), "active", glossary, x=f"Mean active contribution ({unit})")
    families = rows.join(means.select("factor", "family"), "factor").group_by("date", "family")
    sums = families.agg(pl.col("active").sum()).with_columns(
        pl.col("active").cum_sum().over("family", order_by="date")
    )
    looks = {
        name: (FAMILY_COLOURS.get(name, style.MUTED), "solid")
        for name in means["family"].unique(maintain_order=True)[:8]
    }
    lines = charts.over_time(
        sums,
        "active",
        "family",
        f"Summed ({unit})",
        looks=looks,
        most=points // 2,
        height=bars["layout"]["height"],
    )
    caption = "The forecast's SHAP values, weighted by target less benchmark weights: expected, not realised."
    return [
        Chart("Where the expected excess return comes from", bars, caption, half=True),
        Chart("The same by family, summed over rebalances", lines, half=True),
    ]


def _relaxed(rebalances: pl.DataFrame) -> list[Table]:
    rows = rebalances.filter(~pl.col("outcome").is_in(["optimal", "ranked"]))
    columns: dict[str, str | tuple[str, str]] = {
        "date": "Date",
        "outcome": "Outcome",
        "relaxed": "Limits relaxed",
        "max_squared_weight": ("Squared-weight cap", ".4f"),
        "max_deviation": ("Deviation cap", ".2%"),
        "max_turnover": ("Turnover cap", ".1%"),
    }
    caption = f"The caps in force. The latest {min(len(rows), _MOST_LISTED)} of {len(rows):,}; see portfolio_rebalances."
    return [
        Table("Rebalances whose limits couldn't all hold", rows.tail(_MOST_LISTED), columns, caption)
    ] * bool(len(rows))
