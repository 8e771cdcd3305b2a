"""From long tables to `Section`s of a few dates."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from factorglass.arrays import Flags, Floats, Ints
from factorglass.errors import InputError
from factorglass.evaluation.panel import Frame, as_lazy, blocks
from factorglass.evaluation.section import Section

_OPTIONAL_NUMBERS = ("holding_return", "tradable", "log_size")
# A section's signals should stay in the processor's cache from one measure to the next.
_SECTION_CELLS = 200_000


def read_sections(
    frames: Frame | Iterable[Frame], signals: Sequence[str], label: str, styles: Sequence[str]
) -> Iterator[list[Callable[[], Section]]]:
    """The dates in order, a block at a time, from one table or from several that follow each other.

    A section is built when it is called for, on the thread that will measure it.
    """
    numbering: dict[object, int] = {}
    newest = None
    for frame in [frames] if hasattr(frames, "filter") else frames:
        rows = as_lazy(frame, [*signals, label, *styles], others=["code"], optional=_OPTIONAL_NUMBERS)
        wanted = {"date", "code", "level1", label, *signals, *styles, *_OPTIONAL_NUMBERS}
        for block in blocks(rows.select(name for name in rows.collect_schema() if name in wanted)):
            block, stocks = _in_order(block, numbering)
            if newest is not None and block["date"][0] <= newest:
                raise InputError(
                    f"Tables must follow each other in time: {block['date'][0]} came after {newest}."
                )
            newest = block["date"][-1]
            yield _sections(block, stocks, len(numbering), signals, label, styles)


def _numbered(column: pl.Series) -> tuple[pl.Series, Ints]:
    """A column's sorted distinct values as text, and each row's place among them; -1 for null."""
    text = column.cast(pl.String)
    names = text.unique().drop_nulls().sort()
    return names, text.cast(pl.Enum(names)).to_physical().cast(pl.Int64).fill_null(-1).to_numpy()


def _in_order(block: pl.DataFrame, numbering: dict[object, int]) -> tuple[pl.DataFrame, Ints]:
    """The block sorted by date and code, and each row's stock number. New codes are added to `numbering`."""
    if block["code"].null_count():
        raise InputError("Some rows have no code.")
    codes, places = _numbered(block["code"])
    cells = block["date"].to_physical().to_numpy().astype(np.int64) * len(codes) + places
    if not (np.diff(cells) > 0).all():
        order = np.argsort(cells)
        block, places = block[order], places[order]
        repeated = np.flatnonzero(np.diff(cells[order]) == 0)
        if len(repeated):
            day, code = block.select("date", "code").row(int(repeated[0]))
            raise InputError(f"{code} has more than one row on {day}. Give each signal a column of its own.")
    return block, np.array([numbering.setdefault(code, len(numbering)) for code in codes.to_list()])[places]


def _sections(
    block: pl.DataFrame,
    stocks: Ints,
    numbered: int,
    signals: Sequence[str],
    label: str,
    styles: Sequence[str],
) -> list[Callable[[], Section]]:
    runs = block["date"].rle().struct.unnest()
    days, sizes = runs["value"].to_numpy(), runs["len"].to_numpy().astype(np.int64)
    controls = list(dict.fromkeys(["log_size", *styles] if "log_size" in block.columns else styles))
    names, sectors = _numbered(block["level1"]) if "level1" in block.columns else (pl.Series(), None)
    sector_names = np.array(names.to_list(), dtype=object)

    def section(dates: slice) -> Section:
        first = int(sizes[: dates.start].sum())
        span = slice(first, first + int(sizes[dates].sum()))
        rows, filled = block[span], np.arange(sizes[dates].max()) < sizes[dates, None]

        def column(name: str) -> Floats | None:
            return _numbers(rows, [name], filled)[0] if name in rows.columns else None

        flags = column("tradable")
        return Section(
            days[dates],
            sizes[dates],
            _laid_out(stocks[span], filled),
            numbered,
            _numbers(rows, signals, filled),
            _numbers(rows, [label], filled),
            column("holding_return"),
            filled if flags is None else flags != 0,
            None if sectors is None else _laid_out(sectors[span] + 1, filled),
            sector_names,
            column("log_size"),
            _numbers(rows, controls, filled) if controls else None,
        )

    step = max(_SECTION_CELLS // (len(signals) * int(sizes.max())), 1)
    return [partial(section, slice(start, start + step)) for start in range(0, len(days), step)]


def _laid_out(numbers: NDArray, filled: Flags) -> Ints:
    grid = np.zeros(filled.shape, np.int64)
    grid[filled] = numbers
    return grid


def _numbers(rows: pl.DataFrame, columns: Sequence[str], filled: Flags) -> Floats:
    """Shape (columns, dates, stocks): the rows in the `filled` cells, with NaN for nulls and infinities."""
    grids = np.full((len(columns), *filled.shape), np.nan)
    for grid, name in zip(grids, columns, strict=True):
        grid[filled] = rows.get_column(name).cast(pl.Float64).to_numpy()
    grids[np.isinf(grids)] = np.nan
    return grids
