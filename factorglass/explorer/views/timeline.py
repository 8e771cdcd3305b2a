"""Contributions over time."""

import polars as pl

from factorglass.evaluation.headline import EXPLAINED
from factorglass.explorer.address import query
from factorglass.explorer.view import LinkedTable, Request, View
from factorglass.figures.explorer.timeline import ranked, timeline
from factorglass.figures.glossary import DESCRIBED
from factorglass.inspection.document import basis
from factorglass.report.blocks import Block, Chart, Section

_LISTED = 10


def timeline_view(request: Request) -> View:
    study, days = request.study, request.period
    rows = ranked(request.cube.slopes(days, request.model))
    known = rows["factor"].unique(maintain_order=True).to_list()
    chosen = request.factors(list(dict.fromkeys([*known, *study.manifest.factors])))
    # A click picks the dot's date, and adds its factor to the choice or takes it out.
    toggled = {
        name: [one for one in chosen if one != name] if name in chosen else [*chosen, name] for name in known
    }
    toggles = {name: query(factors=factors, codes=None) for name, factors in toggled.items()}
    on_day = pl.format("date={}&end={}", "date", pl.lit(days[-1]))
    quality, quality_title, quality_caption = _quality(request)
    unit = study.unit(request.model)
    figure = timeline(
        rows.with_columns(link=pl.format("{}&{}", on_day, pl.col("factor").replace(toggles))),
        quality.with_columns(link=on_day),
        study.glossary,
        unit=unit,
        quality_title=quality_title,
        threaded=[name for name in chosen if name in known],
        marked=request.day,
    )
    caption = (
        "A dot is a factor on a date, sized by the slope of its SHAP values on its z-score; the strongest "
        f"lie furthest from the middle, and a long period shows only those. {quality_caption} "
        "Click a dot to choose its date and to thread its factor through time."
    )
    summary = _summary(request, rows)
    columns = {
        "size": (f"Mean absolute slope, {unit}", ".3g"),
        "slope": ("Mean slope", "+.3g"),
        "rising": ("Dates rising", ".0%"),
    }
    links = [request.address.link(factors=toggled[name], codes=None) for name in summary["factor"][:_LISTED]]
    title, listed = "The strongest factors of the period", summary.head(_LISTED)
    blocks: list[Block] = [
        Chart("Each date's factors, by rank", figure, caption),
        LinkedTable(title, listed, {**DESCRIBED, **columns}, links=links, linked="Factor"),
    ]
    options = dict.fromkeys([*summary["factor"], *chosen])
    controls = [
        *request.period_controls(),
        request.date_control(study.dates),
        request.factor_control("factors", "Chosen factors", options, chosen),
    ]
    return View(
        Section("Contributions over time", _finding(request, summary, chosen), blocks, study.is_daily),
        basis(hindsight=study.is_daily),
        controls,
        lambda: rows.filter(pl.col("factor").is_in(chosen or known)),
        {"Rank stocks by these factors": request.address.link(view="picks", date=request.day)},
    )


def _quality(request: Request) -> tuple[pl.DataFrame, str, str]:
    """How well each date was fitted or forecast, with an axis title and a sentence."""
    study, days = request.study, request.period
    if study.is_daily:
        errors = study.table("errors", days).filter(model=request.model, split="test")
        rows = errors.group_by("date", maintain_order=True).agg(value=100 * EXPLAINED)
        title = "Explained, %"
        caption = "Underneath is the share of the test stocks' squared error that the day's fit removed; "
        caption += "on a red day it did worse than the mean, so don't trust it."
    else:
        scored = study.table("ic").filter(pl.col("date").is_in(days), signal=request.model)
        rows, title = scored.select("date", value="rank_ic"), "RankIC"
        caption = "Underneath is the forecast's RankIC; on a red date it ranked stocks the wrong way."
    return rows.filter(pl.col("value").is_finite()).collect(), title, caption


def _summary(request: Request, rows: pl.DataFrame) -> pl.DataFrame:
    slope = pl.col("slope")
    means = rows.group_by("factor").agg(
        slope.mean(), size=slope.abs().mean(), rising=(slope > 0).mean(), falling=(slope < 0).mean()
    )
    return request.study.glossary.described(means.sort("size", "factor", descending=[True, False]))


def _finding(request: Request, summary: pl.DataFrame, chosen: list[str]) -> str:
    days, factors = request.period, summary["factor"].to_list()
    place = factors.index(chosen[-1]) if chosen and chosen[-1] in factors else 0
    row = summary.row(place, named=True)
    standing = (
        f"number {place + 1} of {len(factors)} factors by strength" if place else "the strongest factor"
    )
    way, share = ("lower", row["falling"]) if row["falling"] > row["rising"] else ("higher", row["rising"])
    return (
        f"From {days[0]} to {days[-1]}, {row['factor']} was {standing} in the {request.cube.subject}s, and a "
        f"higher value meant a {way} {'return' if request.study.is_daily else 'forecast'} on "
        f"{share:.0%} of the {len(days)} dates."
    )
