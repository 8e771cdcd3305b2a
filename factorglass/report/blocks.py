"""What a report is made of. All text here is plain: the page escapes it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from factorglass.figures.style import Figure

MISSING = "–"


def shown(value: object, spec: str = "") -> str:
    """`value` in a format such as `.1%`, or a dash if it is null or not finite."""
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return MISSING
    # Trailing zeros are kept, so that 0.120 doesn't look less exact than the 0.359 above it.
    return (
        format(value, spec.replace(".", "#.")).removesuffix(".")
        if spec.endswith("g")
        else format(value, spec)
    )


class Block:
    """One piece of a section."""


@dataclass(frozen=True)
class Chart(Block):
    title: str
    figure: Figure
    caption: str = ""
    half: bool = False
    """Takes half the page's width, beside another such block."""


@dataclass(frozen=True)
class Table(Block):
    title: str
    rows: pl.DataFrame
    columns: Mapping[str, Sequence[str]]
    """By column: a heading, or for numbers a heading and a format. One absent or all null is left out."""
    caption: str = ""
    half: bool = False

    def cells(self) -> tuple[list[tuple[str, bool]], list[list[str]]]:
        """Each heading with whether its column holds numbers, and the rows as text."""
        columns = {
            name: (given, "") if isinstance(given, str) else given
            for name, given in self.columns.items()
            if name in self.rows.columns and self.rows[name].null_count() < len(self.rows)
        }
        rows = [
            [shown(row[name], spec) for name, (_, spec) in columns.items()]
            for row in self.rows.iter_rows(named=True)
        ]
        return [(heading, bool(spec)) for heading, spec in columns.values()], rows


@dataclass(frozen=True)
class Note(Block):
    text: str


@dataclass(frozen=True)
class Choice(Block):
    """A drop-down list that shows one option's blocks at a time, the first to begin with."""

    label: str
    options: Mapping[str, Sequence[Block]]


@dataclass(frozen=True)
class Section:
    title: str
    finding: str
    """What was found, in a sentence computed from the data."""
    blocks: Sequence[Block] = ()
    hindsight: bool = False
    """It rests on returns that weren't known on the date, and is labelled so."""
