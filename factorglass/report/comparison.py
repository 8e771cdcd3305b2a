"""The page that sets studies side by side."""

from collections.abc import Sequence

import polars as pl

from factorglass.evaluation.comparison import Comparison
from factorglass.evaluation.recipe import main_model
from factorglass.figures import charts, style
from factorglass.report import about
from factorglass.report.blocks import Block, Chart, Choice, Note, Section, Table, shown
from factorglass.report.page import page
from factorglass.store.reader import Published

_ENTRY = pl.format("{}: {}", "study", "model").alias("entry")
_MOST_DRAWN = 24
_NAMES = {"study": "Study", "model": "Model"}


def summary_tables(found: Comparison) -> list[Table]:
    """The forecasts, and for daily studies the test errors."""

    def rows(*columns: str, spec: str) -> pl.DataFrame:
        ends = found.summary.select(columns).iter_rows()
        ranges = [None if low is None else f"{shown(low, spec)} to {shown(high, spec)}" for low, high in ends]
        return found.summary.with_columns(interval=pl.Series(ranges, dtype=pl.String))

    interval = {"interval": ("95% interval", "s")}
    forecast = Table(
        "Forecast RankIC",
        rows("ic_low", "ic_high", spec="+.4f").drop_nulls("rank_ic"),
        _NAMES
        | {"rank_ic": ("RankIC", ".4f"), "ic_ir": ("IR", ".2f")}
        | {"ic_gain": ("Difference", "+.4f")}
        | interval,
    )
    fit = Table(
        "Test error (hindsight)",
        rows("low", "high", spec="+.3g").drop_nulls("explained"),
        _NAMES | {"explained": ("Explained", ".1%")} | {"difference": ("MSE change", "+.3g")} | interval,
        "A negative change is better. Intervals take dates as the observations.",
    )
    return [table for table in (forecast, fit) if len(table.rows)]


def scope(studies: Sequence[Published], found: Comparison) -> list[str]:
    """What was compared, and what couldn't be."""
    notes = [
        f"Compared on {about.counted(len(found.dates), 'shared date')}, {found.dates[0]} to {found.dates[-1]}"
    ]
    for rows, what in ((found.ic, "scored stocks"), (found.errors, "test stocks")):
        if len(rows):
            notes[0] += f", {shown(rows['stocks'].mean(), ',.0f')} shared {what} a date"
    notes[0] += "."
    if found.same_labels:
        notes.append(_references(found))
    else:
        labels = "; ".join(f"{one.manifest.name} predicts {about.label_phrase(one)}" for one in studies)
        notes.append(
            f"The labels differ: {labels}. Each study is judged on its own label, so the figures aren't "
            "comparable and no difference is given."
        )
    if found.errors.is_empty():
        notes.append(
            "There are no test errors to compare: that takes daily models of the return, and shared test "
            "stocks."
        )
    elif len(left_out := found.summary.filter(pl.col("explained").is_null()).select(_ENTRY)):
        notes.append(
            f"No test error for models that learn another scale: {about.listed(left_out['entry'].to_list())}."
        )
    return notes


def _references(found: Comparison) -> str:
    note = f"Differences are from {found.studies[0]}'s model of the same name"
    renamed = found.summary.filter(pl.col("against") != pl.col("model"))
    if renamed.is_empty():
        return f"{note}."
    others = about.listed(renamed["model"].unique(maintain_order=True).to_list(), 6)
    return f"{note}, or for {others} from its {renamed['against'][0]}."


def _verdict(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "not measurably different from"
    return "lower than" if high < 0 else "higher than" if low > 0 else "not clearly different from"


def findings(studies: Sequence[Published], found: Comparison) -> tuple[str, str]:
    """Of each later study's main model: its forecast, and its test error. Either may be empty."""
    forecasts, fits = [], []
    for study in studies if not found.same_labels else studies[1:]:
        for row in found.summary.filter(study=study.manifest.name, model=main_model(study)).iter_rows(
            named=True
        ):
            who, other = f"{row['study']}'s {row['model']}", f"{found.studies[0]}'s {row['against']}"
            if row["ic_gain"] is not None:
                verdict = _verdict(row["ic_low"], row["ic_high"])
                gap = f"difference: {row['ic_gain']:+.4f}"
                forecasts.append(f"The forecast RankIC of {who} is {verdict} that of {other} ({gap}).")
            elif row["rank_ic"] is not None:
                forecasts.append(f"On its own label, {who} has a forecast RankIC of {row['rank_ic']:.4f}.")
            if row["difference"] is not None:
                verdict = _verdict(row["low"], row["high"])
                gap = f"difference: {shown(row['difference'], '+.3g')}"
                fits.append(f"The test MSE of {who} is {verdict} that of {other} ({gap}).")
            elif row["explained"] is not None:
                fits.append(f"In hindsight, {who} explains {row['explained']:.1%} of its own label.")
    return " ".join(forecasts), " ".join(fits)


def render_comparison(studies: Sequence[Published], found: Comparison) -> str:
    (forecast, fit), notes = findings(studies, found), scope(studies, found)
    tables = summary_tables(found)
    sections = [Section("What is compared", notes[0], [Note(note) for note in notes[1:]])]
    if len(found.ic):
        sections.append(Section("Forecast", forecast, [tables[0], _rank_ic(studies, found)]))
    if len(found.errors):
        sections.append(Section("Test error", fit, [tables[-1], *_errors(found)], hindsight=True))
    lead = "\n".join(filter(None, ["" if found.same_labels else "The labels differ.", forecast, fit]))
    facts = [f"{one.manifest.name} version {one.manifest.version}" for one in studies]
    simulated = any(one.manifest.simulated for one in studies)
    return page(about.listed(found.studies) + " compared", facts, lead, sections, simulated=simulated)


def _rank_ic(studies: Sequence[Published], found: Comparison) -> Chart:
    rows = pl.concat(found.ic.filter(study=one.manifest.name, model=main_model(one)) for one in studies)
    sums = rows.with_columns(
        _ENTRY, total=pl.col("rank_ic").fill_null(0).cum_sum().over("study", order_by="date")
    )
    return Chart("Each study's main model", charts.over_time(sums, "total", "entry", "Sum of RankIC"))


def _errors(found: Comparison) -> list[Block]:
    shares = found.summary.drop_nulls("explained").with_columns(_ENTRY)
    blocks: list[Block] = [
        Chart(
            "Share explained",
            charts.ranked_bars(shares, "entry", {"explained": ""}, x="Explained", ticks="%"),
        )
    ]
    parts = found.errors.drop_nulls("difference").with_columns(_ENTRY).partition_by("entry")
    options = {rows["entry"][0]: [_by_date(rows, found.studies[0])] for rows in parts[:_MOST_DRAWN]}
    return [*blocks, Choice("Model", options)] if options else blocks


def _by_date(rows: pl.DataFrame, reference: str) -> Chart:
    dates, running = rows["date"], rows["difference"].cum_sum() / pl.int_range(1, len(rows) + 1, eager=True)
    traces = [
        *style.band(dates, rows["low"], rows["high"], "95% interval over the date's stocks"),
        style.line(dates, rows["difference"], "Difference", style.NEGATIVE),
        style.line(dates, running, "Mean so far", style.INK),
    ]
    figure = style.figure(traces, x=charts.date_axis(), y="Difference in test MSE", hovermode="x unified")
    return Chart(
        f"{rows['entry'][0]} less {reference}: {rows['against'][0]}, by date", figure, "Below zero is better."
    )
