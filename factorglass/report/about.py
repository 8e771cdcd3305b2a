"""What several sections need to know of a study, and the phrases that they share."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

import polars as pl

from factorglass.evaluation.recipe import main_model
from factorglass.figures.glossary import BY_NAME, Glossary
from factorglass.figures.shap_plots import spaced
from factorglass.figures.units import label_is_supplied, label_unit
from factorglass.report.blocks import shown
from factorglass.store.reader import Published

SAMPLED_DATES = 12

_NEARLY_A_YEAR = 330
_PRICES = {"open_to_close": "the next open", "close": "the close", "vwap": "the next day's VWAP"}


def rows_of(study: Published, table: str) -> pl.DataFrame:
    """The whole table; an empty frame if the study lacks it."""
    return study.table(table).collect() if study.has(table) else pl.DataFrame()


def scored_models(study: Published) -> list[str]:
    if not study.has("scores"):
        return []
    latest = study.table("scores", dates_of(study, "scores")[-1:])
    return latest.select("model").collect()["model"].unique(maintain_order=True).to_list()


def main_first(study: Published, models: Iterable[str]) -> list[str]:
    return sorted(dict.fromkeys(models), key=lambda model: model != main_model(study))


def learners(study: Published) -> list[str]:
    return main_first(study, study.manifest.recipe["models"])


def dates_of(study: Published, table: str) -> list[date]:
    return sorted(file.date for file in study.manifest.tables.get(table, []) if file.date and file.rows)


def sampled(dates: Sequence[date]) -> list[date]:
    return [dates[at] for at in spaced(len(dates), SAMPLED_DATES)]


def sample_phrase(sample: Sequence[date], total: int) -> str:
    if len(sample) == 1:
        return str(sample[0])
    which = (
        f"all {total} dates" if len(sample) == total else f"{len(sample)} evenly spaced dates of {total:,}"
    )
    return f"{which}, {sample[0]} to {sample[-1]}"


def label_phrase(study: Published) -> str:
    label = study.manifest.recipe["label"]
    horizon = "the next date" if label["horizon"] == "next" else counted(label["horizon"], "trading day")
    span = f"to {horizon}" if label["horizon"] == "next" else f"over {horizon}"
    if label_is_supplied(study):
        return f"the return {span}"
    return f"the return from {_PRICES[label['prices']]} {span} ({label_unit(study)})"


def named(factor: str, glossary: Glossary) -> str:
    """A factor in a sentence: with its description, if it is a built-in one."""
    family, description = glossary.entry(factor)
    if family in ("own", "mined", "formula") or BY_NAME in description:
        return factor
    is_acronym = description[1].isupper()
    return f"{factor} ({description if is_acronym else description[0].lower() + description[1:]})"


def is_short(study: Published) -> bool:
    """Whether yearly figures are scaled up from clearly less than a year."""
    return (max(study.manifest.dates) - min(study.manifest.dates)).days < _NEARLY_A_YEAR


def against(study: Published, figures: Mapping[str, Any], benchmark: str) -> str:
    """A yearly return beside its benchmark's, from the figures of `performance`."""
    found, excess = f"{shown(figures['annual_return'], '.1%')} a year", figures["annual_excess"]
    if is_short(study):
        found += " (scaled up from a short run)"
    if excess is None:
        return found
    return (
        f"{found}, {abs(excess) * 100:.1f} points {'behind' if excess < 0 else 'ahead of'} {benchmark} "
        f"(information ratio {shown(figures['information_ratio'], '.2f')})"
    )


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int | None = None) -> str:
    """`a, b and c`, or with a `most` of 3, `a, b and 2 more`."""
    parts = [*names[: most - 1], f"{len(names) - most + 1} more"] if most and len(names) > most else names
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
