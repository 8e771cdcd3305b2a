"""Write the contracts into the page for downstream teams: `python -m schemas.store_page docs/store.md`."""

import sys
from pathlib import Path

from schemas.artifact_contract import Contract, DataType
from schemas.artifacts import CONTRACTS

MARK = "<!-- The rest is written by `python -m schemas.store_page docs/store.md`. -->"


def _column(contract: Contract, name: str, kind: DataType) -> str:
    notes = ["key"] * (name in contract.key) + ["may be null"] * (name in contract.nullable)
    return f"| `{name}` | {kind} | {', '.join(notes)} |"


def _section(contract: Contract) -> str:
    rows = [_column(contract, name, kind) for name, kind in contract.columns.items()]
    if contract.factors:
        rows.append(f"| one for each factor | {contract.factors} | {'may be null' * contract.factor_gaps} |")
    table = "\n".join(["| Column | Type | Notes |", "|---|---|---|", *rows])
    rules = [f"On every row, {rule}." for rule in contract.rules]
    return "\n\n".join([f"### `{contract.name}`", contract.description, table, *rules])


def with_contracts(page: str) -> str:
    """The page, with all that follows its mark made afresh."""
    contents = ", ".join(f"[`{name}`](#{name})" for name in CONTRACTS)
    return "\n\n".join([page[: page.index(MARK)] + MARK, contents, *map(_section, CONTRACTS.values())]) + "\n"


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_contracts(path.read_text("utf-8")), "utf-8")
