"""Cells as the files hold them, under our column names."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from factorglass.readers.layout import Layout
from factorglass.readers.log import FILE, LINE


@dataclass(frozen=True)
class Sheet:
    """The wanted columns of one or more files of one layout, with each row's FILE and LINE."""

    layout: Layout
    cells: pl.DataFrame


def numbered(
    cells: pl.DataFrame, files: Sequence[int], firsts: Sequence[int], sizes: Sequence[int]
) -> pl.DataFrame:
    """`cells` with FILE and LINE, given each stretch's file, first row number and size."""
    offsets = np.asarray(firsts) - (np.cumsum(sizes) - sizes)
    lines = np.repeat(offsets.astype(np.int32), sizes)
    lines += np.arange(cells.height, dtype=np.int32)
    return cells.with_columns(
        pl.Series(FILE, np.repeat(np.array(files, np.int32), sizes)), pl.Series(LINE, lines)
    )


def sheet_of(layout: Layout, columns: Sequence[pl.Series], file: int, first: int) -> Sheet:
    """The sheet of one file's `columns`, whose first row has the number `first`."""
    cells = pl.DataFrame([columns[at].alias(name) for name, at in layout.wanted.items()])
    return Sheet(layout, numbered(cells, [file], [first], [cells.height]))
