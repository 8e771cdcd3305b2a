"""What a run prints at its end."""

from collections.abc import Mapping

from rich.table import Table

from factorglass.evaluation.headline import headline
from factorglass.report.about import counted
from factorglass.store.manifest import INPUTS
from factorglass.store.reader import Published
from factorglass_cli.options import console

_FIGURES = {
    "explained": ("Explained (test, hindsight)", "{:.1%}"),
    "rank_ic": ("Forecast RankIC", "{:.4f}"),
    "ic_ir": ("IC IR", "{:.2f}"),
    "auc": ("AUC", "{:.3f}"),
}


def _skipped_by_need(study: Published) -> dict[str, list[str]]:
    """A table that is wholly absent is named once, without its columns."""
    present = study.store.manifest(INPUTS, study.manifest.inputs_version).tables
    by_need: dict[str, list[str]] = {}
    for name, needs in study.manifest.skipped.items():
        tables = {column: column.partition(".")[0] for column in needs.split(", ")}
        wanted = dict.fromkeys(column if table in present else table for column, table in tables.items())
        by_need.setdefault(", ".join(wanted), []).append(name)
    return by_need


def print_summary(study: Published, computed: Mapping[str, int]) -> None:
    manifest, output = study.manifest, console()
    for needs, names in _skipped_by_need(study).items():
        output.print(f"Skipped, for want of {needs}: {', '.join(names)}.")
    if study.has("checks") and (oddities := sum(file.rows or 0 for file in manifest.tables["checks"])):
        found = counted(oddities, "oddity", "oddities")
        output.print(f"The data checks found {found}, listed in the table `checks`.")
    figures = headline(study)
    columns = [column for column in _FIGURES if column in figures.columns]
    table = Table("Model", box=None, pad_edge=False)
    for column in columns:
        table.add_column(_FIGURES[column][0], justify="right")
    for row in figures.iter_rows(named=True):
        table.add_row(
            row["model"], *("" if row[c] is None else _FIGURES[c][1].format(row[c]) for c in columns)
        )
    output.print(table, soft_wrap=False)
    work = (
        ", ".join(f"{count} {stage}" for stage, count in computed.items()) or "nothing; all was done already"
    )
    market = " of a simulated market" if manifest.simulated else ""
    output.print(f"Computed {work}.")
    output.print(
        f"Published {manifest.name} version {manifest.version}: {len(manifest.dates)} dates{market}, "
        f"{min(manifest.dates)} to {max(manifest.dates)}."
    )
    output.print(f"Report: {study.store.report_path(manifest.name)}")
