"""What several sections need to know of a study, and the phrases that they share."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Any

import polars as pl

from factorglass.evaluation.comparison import learns_return, main_model, spec_of
from factorglass.figures.glossary import BY_NAME, Glossary
from factorglass.figures.shap_plots import spaced
from factorglass.report.blocks import shown
from factorglass.store.reader import Published

SAMPLED_DATES = 12
DESCRIBED = {"factor": "Factor", "family": "Family", "description": "Description"}
"""The headings of the columns that `described` gives."""

_NEARLY_A_YEAR = 330
_PRICES = {"open_to_close": "the next open", "close": "the close", "vwap": "the next day's VWAP"}


def rows_of(study: Published, table: str) -> pl.DataFrame:
    """The whole table; an empty frame if the study lacks it."""
    return study.table(table).collect() if study.has(table) else pl.DataFrame()


def is_daily(study: Published) -> bool:
    return study.manifest.recipe["windows"]["kind"] == "daily"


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


def label_unit(study: Published) -> str:
    """A supplied `forward_return` is a fraction whatever the recipe says, so its unit goes unnamed."""
    if not study.manifest.recipe["label"]["daily_percent"]:
        return "fraction"
    return "label's units" if "exposures" in study.manifest.input_digests else "% a day"


def label_phrase(study: Published) -> str:
    label = study.manifest.recipe["label"]
    horizon = "the next date" if label["horizon"] == "next" else counted(label["horizon"], "trading day")
    span = f"to {horizon}" if label["horizon"] == "next" else f"over {horizon}"
    if "exposures" in study.manifest.input_digests:
        return f"the return {span}"
    return f"the return from {_PRICES[label['prices']]} {span} ({label_unit(study)})"


def shap_unit(study: Published, model: str) -> str:
    spec = spec_of(study, model)
    if spec.get("expected_return"):
        return "% a day"
    if learns_return(study, model):
        return label_unit(study)
    return "log-odds" if spec.get("target") == "class" else "score units"


def described(rows: pl.DataFrame, glossary: Glossary) -> pl.DataFrame:
    """`rows` with the family and the description of its `factor`."""
    entries = [glossary.entry(factor) for factor in rows["factor"]]
    return rows.with_columns(
        family=pl.Series([entry.family for entry in entries], dtype=pl.String),
        description=pl.Series([entry.description for entry in entries], dtype=pl.String),
    )


def named(factor: str, glossary: Glossary) -> str:
    """A factor in a sentence: with its description, if it is a built-in one."""
    family, description = glossary.entry(factor)
    if family in ("own", "mined", "formula") or BY_NAME in description:
        return factor
    is_acronym = description[1].isupper()
    return f"{factor} ({description if is_acronym else description[0].lower() + description[1:]})"


def against(study: Published, figures: Mapping[str, Any], benchmark: str) -> str:
    """A yearly return beside its benchmark's, from the figures of `performance`."""
    found, excess = f"{shown(figures['annual_return'], '.1%')} a year", figures["annual_excess"]
    if (max(study.manifest.dates) - min(study.manifest.dates)).days < _NEARLY_A_YEAR:
        found += " (scaled up from a short run)"
    if excess is None:
        return found
    return (
        f"{found}, {abs(excess) * 100:.1f} points {'behind' if excess < 0 else 'ahead of'} {benchmark} "
        f"(information ratio {shown(figures['information_ratio'], '.2f')})"
    )


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
