"""Writes the manual's factor tables from the definitions: `python -m factorglass.factors.manual PAGE`."""

import sys
from pathlib import Path

from factorglass.factors.catalogue import FACTORS
from factorglass.factors.definition import Factor

_HEADING = "## Catalogue\n"
_SETS = {
    "wp": "White paper",
    "ht": "Huatai",
    "recent": "Recent trading",
    "an": "Analyst expectations",
    "base": "Base model",
}


def _table_row(factor: Factor) -> str:
    twins = [other.name for other in FACTORS.values() if other.compute is factor.compute]
    meaning = factor.description + "".join(f". Same as `{name}`" for name in twins if name != factor.name)
    tables: dict[str, list[str]] = {}
    for table, column in (name.split(".") for name in factor.inputs):
        tables.setdefault(table, []).append(column)
    needs = "; ".join(f"{table}: {', '.join(columns)}" for table, columns in tables.items())
    direction = f"{factor.direction:+}" if factor.direction else ""
    return f"| `{factor.name}` | {factor.family} | {direction} | {meaning} | {needs} |"


def factor_tables() -> str:
    """The page's last section, in Markdown: one table for each set."""
    lines = [_HEADING]
    for prefix, title in _SETS.items():
        rows = [_table_row(factor) for name, factor in FACTORS.items() if name.startswith(f"{prefix}.")]
        header = ["| Name | Family | Direction | Meaning | Needs |", "|---|---|---|---|---|"]
        lines += [f"### {title} ({len(rows)})", "", *header, *rows, ""]
    return "\n".join(lines)


if __name__ == "__main__":
    page = Path(sys.argv[1])
    page.write_text(page.read_text("utf-8").partition(_HEADING)[0] + factor_tables(), "utf-8")
