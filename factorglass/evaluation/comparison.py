"""Published studies side by side, on the dates and the stocks that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import reduce

import numpy as np
import polars as pl
from scipy.special import stdtrit

from factorglass.errors import SettingsError, StoreError
from factorglass.evaluation.recipe import label_overlap, learns_return, main_model
from factorglass.evaluation.significance import mean_interval, mean_test
from factorglass.store.reader import Published

_KEY = ["date", "code"]
_DATES_AT_ONCE = 32
_ENTRY = {"study": pl.String, "model": pl.String}
_IC = {"date": pl.Date, **_ENTRY, "stocks": pl.Int64, "rank_ic": pl.Float64}
_ERRORS = {"date": pl.Date, **_ENTRY, "against": pl.String, "stocks": pl.Int64} | dict.fromkeys(
    ("squared_error", "baseline_error", "difference", "spread"), pl.Float64
)
_SUMMARY = (
    _ENTRY
    | {"against": pl.String}
    | dict.fromkeys(
        ("explained", "difference", "low", "high", "rank_ic", "ic_ir", "ic_gain", "ic_low", "ic_high"),
        pl.Float64,
    )
)


@dataclass(frozen=True)
class Comparison:
    """A later study's model is set `against` its namesake in the first study, or else its main model."""

    studies: list[str]
    dates: list[date]
    same_labels: bool
    """If not, each study is judged on its own label, and no difference is given."""
    summary: pl.DataFrame
    """study, model, against; explained, and the `difference` in test MSE from `low` to `high`; rank_ic,
    ic_ir, and the `ic_gain` in RankIC from `ic_low` to `ic_high`. Intervals are 95%, over dates."""
    errors: pl.DataFrame
    """By date: the shared test stocks' errors, and `difference` from `low` to `high` over those stocks."""
    ic: pl.DataFrame
    """By date: the forecast's RankIC over the shared stocks."""


def compare(studies: Sequence[Published]) -> Comparison:
    """The first study is the reference. Test errors need daily studies, and models that learn the return."""
    names = [study.manifest.name for study in studies]
    if len(set(names)) < max(len(names), 2):
        raise SettingsError("Name at least two studies, each once.")
    dates = _shared_dates(studies)
    daily = all(study.has("fitted") for study in studies)
    ic, errors, same_labels = [pl.DataFrame(schema=_IC)], [pl.DataFrame(schema=_ERRORS)], True
    for start in range(0, len(dates), _DATES_AT_ONCE):
        days = dates[start : start + _DATES_AT_ONCE]
        labels = [study.table("labels", days).collect() for study in studies]
        same_labels &= all(_agree(labels[0], other) for other in labels[1:])
        if all(study.has("scores") for study in studies):
            ic += _rank_ic(studies, labels, days)
        if daily:
            errors += _test_errors(studies, labels, days)
    dated_ic, dated_errors = pl.concat(ic), _with_intervals(pl.concat(errors), same_labels)
    if dated_ic.is_empty() and dated_errors.is_empty():
        raise StoreError(f"{' and '.join(names)} share no stock with both a label and a score.")
    summary = _summary(studies, dated_errors, dated_ic, same_labels)
    return Comparison(names, dates, same_labels, summary, dated_errors, dated_ic)


def _shared_dates(studies: Sequence[Published]) -> list[date]:
    labelled = [{day for day, record in one.manifest.dates.items() if record.label_end} for one in studies]
    if shared := set.intersection(*labelled):
        return sorted(shared)
    spans = "; ".join(
        f"{study.manifest.name} has " + (f"{min(days)} to {max(days)}" if days else "none")
        for study, days in zip(studies, labelled, strict=True)
    )
    raise StoreError(f"The studies share no date with a known label: {spans}.")


def _agree(labels: pl.DataFrame, others: pl.DataFrame) -> bool:
    both = labels.join(others, _KEY)
    return both["label_end"].equals(both["label_end_right"]) and np.allclose(
        both["label"], both["label_right"]
    )


def _on_shared_stocks(tables: Sequence[pl.DataFrame]) -> list[pl.DataFrame]:
    shared = reduce(lambda a, b: a.join(b, _KEY, "semi"), (rows.select(_KEY).unique() for rows in tables))
    return [rows.join(shared, _KEY, "semi").sort("date", "code", maintain_order=True) for rows in tables]


def _rank_ic(
    studies: Sequence[Published], labels: Sequence[pl.DataFrame], days: list[date]
) -> list[pl.DataFrame]:
    scored = [
        study.table("scores", days).collect().join(label, _KEY, maintain_order="left")
        for study, label in zip(studies, labels, strict=True)
    ]
    return [
        rows.group_by("date", "model", maintain_order=True)
        .agg(stocks=pl.len(), rank_ic=pl.corr("score", "label", method="spearman").fill_nan(None))
        .with_columns(study=pl.lit(study.manifest.name))
        .select(pl.col(name).cast(dtype) for name, dtype in _IC.items())
        for study, rows in zip(studies, _on_shared_stocks(scored), strict=True)
    ]


def _tested(study: Published, labels: pl.DataFrame, days: list[date]) -> pl.DataFrame:
    """Each test stock's squared error under each model, and under the mean of the study's training stocks."""
    rows = study.table("fitted", days).collect().join(labels, _KEY, maintain_order="left")
    models = [model for model in rows["model"].unique() if learns_return(study, model)]
    means = rows.filter(split="train").group_by("date").agg(mean=pl.col("label").mean())
    return (
        rows.filter(pl.col("model").is_in(models), split="test")
        .join(means, "date", maintain_order="left")
        .select(
            *_KEY,
            "model",
            squared_error=(pl.col("value") - pl.col("label")) ** 2,
            baseline_error=(pl.col("mean") - pl.col("label")) ** 2,
        )
    )


def _test_errors(
    studies: Sequence[Published], labels: Sequence[pl.DataFrame], days: list[date]
) -> list[pl.DataFrame]:
    tested = _on_shared_stocks(
        [_tested(one, label, days) for one, label in zip(studies, labels, strict=True)]
    )
    reference = tested[0].select(*_KEY, against="model", theirs="squared_error")
    known = pl.col("model").is_in(reference["against"].unique().to_list())
    against = pl.when(known).then("model").otherwise(pl.lit(main_model(studies[0])))
    gap = pl.col("squared_error") - pl.col("theirs")
    return [
        rows.with_columns(against=pl.lit(None, pl.String) if study is studies[0] else against)
        .join(reference, [*_KEY, "against"], "left", maintain_order="left")
        .group_by("date", "model", "against", maintain_order=True)
        .agg(
            pl.col("squared_error", "baseline_error").sum(),
            stocks=pl.len(),
            difference=gap.mean(),
            spread=gap.std(),
        )
        .with_columns(study=pl.lit(study.manifest.name))
        .select(pl.col(name).cast(dtype) for name, dtype in _ERRORS.items())
        for study, rows in zip(studies, tested, strict=True)
    ]


def _with_intervals(errors: pl.DataFrame, same_labels: bool) -> pl.DataFrame:
    stocks, difference = errors["stocks"].to_numpy(), pl.when(same_labels).then("difference")
    reach = pl.col("spread") * pl.Series(stdtrit(stocks - 1, 0.975) / np.sqrt(stocks))
    return errors.with_columns(difference, low=difference - reach, high=difference + reach).drop("spread")


def _summary(
    studies: Sequence[Published], errors: pl.DataFrame, ic: pl.DataFrame, same_labels: bool
) -> pl.DataFrame:
    first, overlap = studies[0].manifest.name, max(map(label_overlap, studies))
    fits, forecasts = (rows.partition_by("study", "model", as_dict=True) for rows in (errors, ic))
    entries, order = dict.fromkeys([*fits, *forecasts]), [study.manifest.name for study in studies]
    found = []
    for study, model in sorted(entries, key=lambda entry: order.index(entry[0])):
        fit, forecast = fits.get((study, model), errors.clear()), forecasts.get((study, model), ic.clear())
        against = model if (first, model) in entries else main_model(studies[0])
        paired = study != first and same_labels
        theirs = forecasts.get((first, against), ic.clear()) if paired else ic.clear()
        both, test = (
            forecast.join(theirs, "date", maintain_order="left"),
            mean_test(forecast["rank_ic"].to_numpy()),
        )
        baseline = fit["baseline_error"].sum()
        found.append(
            (
                *(study, model, against if paired else None),
                1 - float(fit["squared_error"].sum()) / float(baseline) if baseline else None,
                *mean_interval(fit["difference"].to_numpy(), overlap),
                *(test["mean"], test["ir"]),
                *mean_interval((both["rank_ic"] - both["rank_ic_right"]).to_numpy(), overlap),
            )
        )
    return pl.DataFrame(found, _SUMMARY, orient="row").fill_nan(None)
