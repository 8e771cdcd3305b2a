"""What the scores earned when traded."""

from typing import Any

import polars as pl

from factorglass.evaluation.recipe import main_model
from factorglass.figures import charts, style
from factorglass.figures.glossary import FAMILY_COLOURS, Glossary
from factorglass.figures.units import shap_unit
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Note, Section, Table, shown
from factorglass.report.sections.signal_detail import PERFORMANCE
from factorglass.store.reader import Published

_MOST_DETAILED = 40
_MOST_LISTED = 30
_COLUMNS = (
    {"strategy": "Portfolio"}
    | {name: column for name, column in PERFORMANCE.items() if name != "annual_costs"}
    | {
        "annual_excess_over_replica": ("Excess over replica", "+.1%"),
        "annual_turnover": ("Turnover, times a year", ".1f"),
        "annual_costs": ("Costs a year", ".2%"),
        "mean_cash": ("Cash", ".1%"),
    }
)
_OVERLAID = ((style.PALETTE[0], "solid"), (style.PALETTE[1], "dash"))
_TABLES = ("returns", "rebalances", "active_exposures", "attribution", "summary")


def portfolio_figures(study: Published) -> pl.DataFrame:
    """strategy, its model, and a column for each figure; the main model's portfolios first."""
    summary = about.rows_of(study, "portfolio_summary")
    if summary.is_empty():
        return summary
    # A note is a sentence, and a figure one word.
    wide = summary.filter(~pl.col("figure").str.contains(" ")).pivot("figure", index="strategy")
    models = pl.Series("model", [_model_of(study, name) for name in wide["strategy"]])
    return wide.with_columns(models).sort(pl.col("model") != main_model(study), maintain_order=True)


def _model_of(study: Published, strategy: str) -> str:
    """A portfolio has the recipe's name for it, or else one that starts with its model's."""
    for portfolio in study.manifest.recipe["portfolios"]:
        if portfolio["name"] == strategy:
            return portfolio["model"] or main_model(study)
    return strategy.partition(": ")[0].removesuffix(" + base")


def portfolio_finding(study: Published, figures: pl.DataFrame) -> str:
    """Of the first row of `portfolio_figures`."""
    first = figures.row(0, named=True)
    return (
        f"After costs, the portfolio “{first['strategy']}” returned "
        f"{about.against(study, first, 'its benchmark')}, and its deepest drawdown was "
        f"{shown(first['max_drawdown'], '.1%')}."
    )


def sections(study: Published) -> list[Section]:
    figures = portfolio_figures(study)
    if figures.is_empty():
        return []
    detailed = figures.head(_MOST_DETAILED)
    points = min(charts.MOST_POINTS, 6000 // len(detailed))
    tables = {name: about.rows_of(study, f"portfolio_{name}") for name in _TABLES}
    options = {}
    for row in detailed.iter_rows(named=True):
        own = {
            name: rows.filter(strategy=row["strategy"]) if len(rows) else rows
            for name, rows in tables.items()
        }
        options[row["strategy"]] = [
            *_notes(own),
            *_through_time(own["returns"].sort("date"), points),
            *_exposures(own["active_exposures"], points),
            *_attribution(study, row["model"], own["attribution"], points),
            *_relaxed(own["rebalances"]),
        ]
    caption = (
        "A price index leaves out dividends, which the portfolio earns. The replica holds the benchmark's "
        "own weights with dividends and at no cost. Turnover is one way."
    )
    blocks: list[Block] = [Table("By portfolio", figures, _COLUMNS, caption), Choice("Portfolio", options)]
    return [Section("Portfolios", portfolio_finding(study, figures), blocks)]


def _notes(tables: dict[str, pl.DataFrame]) -> list[Note]:
    days, outcomes = tables["returns"], tables["rebalances"]["outcome"].value_counts().sort("outcome")
    counts = about.listed([f"{count:,} {outcome}" for outcome, count in outcomes.iter_rows()])
    benchmarks = about.listed(days["benchmark"].drop_nulls().unique(maintain_order=True).to_list())
    notes = [f"Traded on {about.counted(len(days), 'day')}. Benchmark: {benchmarks}. Rebalances: {counts}."]
    if benchmarks == "cash":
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
        chart(
            "Excess return", "Compounded", excess, ticks="%", looks=dict(zip(excess, _OVERLAID, strict=True))
        ),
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
        caption = "Held is where the account stood before each rebalance."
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
    glossary, unit = Glossary.of(study), shap_unit(study, model)
    rows = attribution.filter(pl.col("factor") != "base")
    means = rows.group_by("factor").agg(pl.col("active").sum() / rows["date"].n_unique())
    means = glossary.described(means.sort(-pl.col("active").abs(), "factor"))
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
    columns = {
        "date": "Date",
        "outcome": "Outcome",
        "relaxed": "Limits relaxed",
        "max_squared_weight": ("Squared-weight cap", ".4f"),
        "max_deviation": ("Deviation cap", ".2%"),
        "max_turnover": ("Turnover cap", ".1%"),
    }
    listed = min(len(rows), _MOST_LISTED)
    caption = f"The latest {listed} of {len(rows):,}, with the caps in force. See portfolio_rebalances."
    return [
        Table("Rebalances whose limits couldn't all hold", rows.tail(_MOST_LISTED), columns, caption)
    ] * bool(len(rows))
