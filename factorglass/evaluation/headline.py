"""A published study's key figures, one row for each model."""

import polars as pl

from factorglass.store.reader import Published

EXPLAINED = 1 - pl.col("squared_error").sum() / pl.col("baseline_error").sum()
"""Over rows of `errors`: the share of the training mean's squared error that a model removes."""


def headline(study: Published) -> pl.DataFrame:
    """model; `explained` on the test stocks, for a daily study; the forecast's rank_ic, ic_ir and auc."""
    parts = []
    if study.has("errors"):
        tested = study.table("errors").filter(split="test")
        parts.append(tested.group_by("model", maintain_order=True).agg(explained=EXPLAINED.fill_nan(None)))
    if study.has("ic_summary"):
        scored = (
            study.table("scores", [max(study.manifest.dates)]).select("model").unique(maintain_order=True)
        )
        summary = study.table("ic_summary").rename({"signal": "model"})
        rank_ic = summary.filter(measure="rank_ic").select("model", rank_ic="mean", ic_ir="ir")
        auc = summary.filter(measure="auc").select("model", auc="mean")
        parts.append(
            scored.join(rank_ic, "model", "left", maintain_order="left").join(
                auc, "model", "left", maintain_order="left"
            )
        )
    figures = parts[0] if parts else pl.LazyFrame(schema={"model": pl.String})
    for part in parts[1:]:
        figures = figures.join(part, "model", "full", coalesce=True, maintain_order="left_right")
    return figures.collect()
