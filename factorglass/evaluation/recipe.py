"""What a study's recipe and manifest say of its models and its label. No table is read."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection
from statistics import median_high
from typing import TYPE_CHECKING, Any

from factorglass.fitting.settings import BLEND

if TYPE_CHECKING:
    from factorglass.store.reader import Published


def main_among(models: Collection[str], blend: Collection[str]) -> str:
    """The blend, if it has members, or else the last model listed."""
    return BLEND if blend else list(models)[-1]


def main_model(study: Published) -> str:
    return main_among(study.manifest.recipe["models"], study.manifest.recipe["blend"])


def is_daily(study: Published) -> bool:
    return study.manifest.recipe["windows"]["kind"] == "daily"


def _specs(study: Published, model: str) -> list[dict[str, Any]]:
    """The settings of each learner behind a model: its own, a refit's learner's, or a blend's members'."""
    recipe = study.manifest.recipe
    if model == BLEND:
        return [spec for member in recipe["blend"] for spec in _specs(study, member)]
    learners = [learner for learner in recipe["models"] if f"{model}-".startswith(f"{learner}-")]
    return [recipe["models"][max(learners, key=len)]] if learners else [{}]


def spec_of(study: Published, model: str) -> dict[str, Any]:
    """The settings that give a model's output its scale. A blend classifies only if all its members do."""
    return min(_specs(study, model), key=lambda spec: spec.get("target") == "class")


def learns_return(study: Published, model: str) -> bool:
    return all(spec.get("target") in ("return", "winsorised") for spec in _specs(study, model))


def label_overlap(study: Published) -> int:
    """How many of the study's dates one label spans."""
    days = sorted(study.manifest.dates)
    ends = [study.manifest.dates[day].label_end for day in days]
    spans = [bisect_right(days, end) - at - 1 for at, end in enumerate(ends) if end and end <= days[-1]]
    return max(median_high(spans), 1) if spans else max(len(days), 1)
