"""From long tables to one `Section` per date."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from factorglass.arrays import Floats, Ints
from factorglass.errors import InputError
from factorglass.evaluation.panel import Frame, as_lazy, as_matrix, blocks, date_slices
from factorglass.evaluation.section import Section

_OPTIONAL_NUMBERS = ("holding_return", "tradable", "log_size")


def read_sections(
    frames: Frame | Iterable[Frame], signals: Sequence[str], label: str, styles: Sequence[str]
) -> Iterator[list[Section]]:
    """The dates in order, a block at a time, from one table or from several that follow each other."""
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
            yield _sections(block, stocks, signals, label, styles)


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
    block: pl.DataFrame, stocks: Ints, signals: Sequence[str], label: str, styles: Sequence[str]
) -> list[Section]:
    def column(name: str) -> Floats | None:
        return as_matrix(block, [name])[0] if name in block.columns else None

    values, labels = as_matrix(block, signals), as_matrix(block, [label])
    holding_return, log_size, flags = column("holding_return"), column("log_size"), column("tradable")
    tradable = np.ones(block.height, dtype=bool) if flags is None else flags != 0
    control_names = list(dict.fromkeys(styles if log_size is None else ["log_size", *styles]))
    controls = as_matrix(block, control_names).T if control_names else None
    names, sectors = _numbered(block["level1"]) if "level1" in block.columns else (pl.Series(), None)
    sector_names = np.array(names.to_list(), dtype=object)
    return [
        Section(
            day,
            stocks[span],
            values[:, span],
            labels[:, span],
            None if holding_return is None else holding_return[span],
            tradable[span],
            None if sectors is None else sectors[span],
            sector_names,
            None if log_size is None else log_size[span],
            None if controls is None else controls[span],
        )
        for day, span in date_slices(block)
    ]
