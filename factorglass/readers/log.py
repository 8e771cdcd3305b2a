"""Where each row came from, and what has been assumed about it."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from factorglass.errors import InputError
from factorglass.readers.messages import count, some

# Every row carries its origin until its table is put together.
FILE, LINE = "__file__", "__line__"


@dataclass(frozen=True)
class Source:
    """A file, or one sheet of a workbook."""

    path: Path
    argument: int
    """Which of the paths given by the user led here."""
    sheet: str = ""
    title: str = ""
    """The text above the header."""

    def __str__(self) -> str:
        return f"{self.path} [{self.sheet}]" if self.sheet else str(self.path)


@dataclass
class Log:
    """The sources read so far, and notes that stay a few lines long however many files there are."""

    sources: list[Source] = field(default_factory=list)
    _lists: dict[str, dict[str, None]] = field(default_factory=dict)
    _tallies: dict[str, tuple[int, str]] = field(default_factory=dict)

    def register(self, source: Source) -> int:
        self.sources.append(source)
        return len(self.sources) - 1

    def place(self, rows: pl.DataFrame) -> str:
        """The file and row number of the first of `rows`."""
        return f"{self.sources[rows[FILE][0]]}, row {rows[LINE][0]}"

    def error(self, rows: pl.DataFrame, cause: str) -> InputError:
        return InputError(f"{self.place(rows)}: {cause}")

    def note(self, text: str, *subjects: object) -> None:
        """Say `text` once, followed by a few of all the subjects that it was said of."""
        self._lists.setdefault(text, {}).update(dict.fromkeys(map(str, subjects)))

    def tally(self, text: str, rows: pl.DataFrame) -> None:
        """Say `text` once, with the number of rows that it was said of and the place of the first."""
        if rows.height:
            total, first = self._tallies.get(text, (0, self.place(rows)))
            self._tallies[text] = total + rows.height, first

    def keep(self, rows: pl.DataFrame, wanted: pl.Expr, others: str) -> pl.DataFrame:
        """The rows that are `wanted`, with a note that calls the rest `others`."""
        mask = rows.select(wanted.fill_null(True)).to_series()
        if mask.all():
            return rows
        self.tally(f"Left out {others}", rows.select(FILE, LINE).filter(~mask))
        return rows.filter(mask)

    def notes(self) -> list[str]:
        listed = [f"{text}: {some(items, 6)}." if items else text for text, items in self._lists.items()]
        tallied = [f"{text}: {count(n, 'row')}, from {first}." for text, (n, first) in self._tallies.items()]
        return listed + tallied
