"""The data checks, what was left out, and how the study was set."""

from collections.abc import Iterator
from typing import Any

import orjson
import polars as pl

from factorglass.report import about
from factorglass.report.blocks import Block, Section, Table
from factorglass.store.reader import Published

_MOST_LISTED = 200
_CHECKS = {
    "pre_close": "A reference price that no corporate action explains",
    "limit": "A trade beyond the board's price limit",
    "price": "An impossible price",
    "calendar": "A missing, thin or unexpected trading day",
}


def sections(study: Published) -> list[Section]:
    return [*_checks(study), *_skipped(study), _settings(study)]


def _checks(study: Published) -> list[Section]:
    if not study.has("checks"):
        return []
    checks = about.rows_of(study, "checks")
    if checks.is_empty():
        return [Section("Data checks", "The checks of prices, limits and the calendar found nothing odd.")]
    kinds = (
        checks.group_by("check")
        .agg(count=pl.len(), stocks=pl.col("code").drop_nulls().n_unique(), dates=pl.col("date").n_unique())
        .sort(-pl.col("count").cast(pl.Int64), "check")
        .with_columns(meaning=pl.col("check").replace(_CHECKS))
    )
    finding = (
        f"The checks found {about.counted(len(checks), 'oddity', 'oddities')} in the bars, on "
        f"{about.counted(checks['date'].n_unique(), 'date')}; the commonest is {kinds['meaning'][0].lower()}."
    )
    counts = {name: (name.capitalize(), ",") for name in ("count", "stocks", "dates")}
    blocks = [
        Table("By kind", kinds, {"check": "Check", "meaning": "Meaning"} | counts, "None was repaired."),
        Table(
            "Findings",
            checks.tail(_MOST_LISTED),
            {"date": "Date", "code": "Stock", "check": "Check", "detail": "Detail"},
            f"The latest {_MOST_LISTED}. The table `checks` has them all."
            if len(checks) > _MOST_LISTED
            else "",
        ),
    ]
    return [Section("Data checks", finding, blocks)]


def _skipped(study: Published) -> list[Section]:
    skipped = study.manifest.skipped
    if not skipped:
        return []
    rows = pl.DataFrame({"name": list(skipped), "needs": list(skipped.values())})
    by_need = rows.group_by("needs", maintain_order=True).agg(pl.col("name").str.join(", "))
    count = about.counted(len(rows), "factor or step was", "factors or steps were")
    finding = f"{count} left out for want of inputs."
    return [
        Section(
            "Skipped", finding, [Table("What each needs", by_need, {"needs": "Needs", "name": "Left out"})]
        )
    ]


def _settings(study: Published) -> Section:
    manifest = study.manifest
    settings = pl.DataFrame(list(_flattened(manifest.recipe)), ["setting", "value"], orient="row")
    libraries = ", ".join(f"{name} {version}" for name, version in manifest.libraries.items())
    blocks: list[Block] = [Table("The recipe", settings, {"setting": "Setting", "value": "Value"}, libraries)]
    finding = (
        f"This is version {manifest.version} of {manifest.name}, made from version {manifest.inputs_version} "
        f"of the inputs with {about.counted(len(manifest.recipe['models']), 'model')}."
    )
    return Section("Settings", finding, blocks)


def _flattened(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each setting that has a value, as `--set` names it."""
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None and value != []:
            yield f"{prefix}{name}", value if isinstance(value, str) else orjson.dumps(value).decode()
