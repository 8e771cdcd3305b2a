"""Lay tables over each other by key, column by column, so that no second copy of a table is ever held."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import cast

import numpy as np
import polars as pl

from factorglass.arrays import Flags, Ints

# Up to this many possible keys per row, marking each in a bitmap beats sorting.
_DENSE = 16
_COLUMNS_AT_ONCE = 2
# Fewer texts than this are ranked by sorting them all; more are codes, of which few are distinct.
_SORTED = 2**18
# Results come in pieces this long, which fit into the memory that the columns before them gave up.
_PIECE = 2**16


def _ranks(values: pl.Series) -> tuple[Ints, int]:
    """Whole numbers in the order of `values`, nulls first, and a bound on them."""
    if values.dtype == pl.String:
        values = (
            values.rank("dense")
            if len(values) < _SORTED
            else values.cast(pl.Enum(values.unique().drop_nulls().sort()))
        )
    numbers = values.to_physical()
    if isinstance(values.dtype, pl.Categorical):
        numbers = values.dtype.categories.to_series().rank().cast(pl.Int32).gather(numbers)
    if numbers.has_nulls():
        numbers = numbers.cast(pl.Int64).fill_null(cast(int, numbers.min() or 0) - 1)
    ranks = numbers.to_numpy(writable=True)
    ranks -= ranks.min() if len(ranks) else 0
    return ranks, int(ranks.max(initial=0)) + 1


def _gathered(columns: pl.DataFrame, picks: pl.Series) -> pl.DataFrame:
    """The rows of `columns` at `picks`, with categories as text."""
    texts = [
        pl.lit(dtype.categories.to_series()).gather(pl.col(name).to_physical()).alias(name)
        for name, dtype in columns.schema.items()
        if isinstance(dtype, pl.Categorical)
    ]
    pieces = (columns[picks.slice(start, _PIECE)] for start in range(0, len(picks) or 1, _PIECE))
    return pl.concat([piece.with_columns(texts) if texts else piece for piece in pieces])


def _closed_up(numbers: Ints, bound: int) -> tuple[np.ndarray, int]:
    """Each number's rank among the distinct ones, and how many those are."""
    if bound > _DENSE * len(numbers):
        distinct, ranks = np.unique(numbers, return_inverse=True)
        return ranks, len(distinct)
    taken = np.zeros(bound, dtype=bool)
    taken[numbers] = True
    before = np.cumsum(taken, dtype=np.int32)
    before -= 1
    return before[numbers], int(before[-1]) + 1


class Overlay:
    """The sorted distinct keys of several tables, and where each table's rows fall among them."""

    def __init__(self, parts: Sequence[pl.DataFrame], key: Sequence[str]) -> None:
        self.parts = [part.clone() for part in parts]
        keys = pl.concat(
            [part.select(name for name in key if name in part) for part in parts], how="diagonal"
        )
        with ThreadPoolExecutor(_COLUMNS_AT_ONCE) as pool:
            (numbers, bound), *others = pool.map(_ranks, [keys[name] for name in key if name in keys])
        for ranks, size in others:
            if bound > 2**31:
                numbers, bound = _closed_up(numbers, bound)
            bound *= size
            numbers = numbers.astype(np.int32 if bound < 2**31 else np.int64, copy=False)
            numbers *= size
            np.add(numbers, ranks, out=numbers, casting="unsafe")
        numbers, self.height = _closed_up(numbers, bound)
        self.slots: list[Ints] = np.split(numbers, np.cumsum([part.height for part in parts])[:-1])
        """For each part, the row of the result that each of its rows goes to."""
        self.overlaps = self.height < keys.height

    def repeated(self, part: int) -> pl.DataFrame:
        """The rows of one part whose key another of its rows has too."""
        slots = self.slots[part]
        return self.parts[part].filter(pl.Series(np.bincount(slots)[slots] > 1))

    def shared(self) -> list[Flags]:
        """For each part, which of its rows have a key that some other row has too."""
        times = np.bincount(np.concatenate(self.slots))
        return [times[slots] > 1 for slots in self.slots]

    def combine(self, columns: Sequence[str]) -> pl.DataFrame:
        """One row per key, each cell from the last row that has a value. The parts are used up."""
        held = {name: tuple(n for n, part in enumerate(self.parts) if name in part) for name in columns}
        done = {}
        for holders in dict.fromkeys(filter(None, held.values())):
            names = [name for name in columns if held[name] == holders]
            picks = self._picks(holders, slice(None))
            for start in range(0, len(names), _COLUMNS_AT_ONCE):
                some = self._taken(names[start : start + _COLUMNS_AT_ONCE], holders)
                for values in some.get_columns() if self.overlaps else ():
                    if values.has_nulls():
                        filled = self._picks(holders, values.is_not_null().to_numpy())
                        done |= _gathered(some.drop_in_place(values.name).to_frame(), filled).to_dict()
                done |= _gathered(some, picks).to_dict() if some.width else {}
                del some
        return pl.DataFrame([done[name] for name in columns if name in done])

    def _taken(self, names: Sequence[str], holders: tuple[int, ...]) -> pl.DataFrame:
        """Those columns out of the parts, end to end and each in one block."""
        joined = [pl.concat([self.parts[n].drop_in_place(name) for n in holders]) for name in names]
        return pl.DataFrame(joined).rechunk()

    def _picks(self, holders: tuple[int, ...], filled: np.ndarray | slice) -> pl.Series:
        """For each key, the last filled row among the `holders`; null where there is none."""
        slots = np.concatenate([self.slots[n] for n in holders]) if holders[1:] else self.slots[holders[0]]
        last = np.full(self.height, -1, dtype=np.int32)
        np.maximum.at(last, slots[filled], np.arange(len(slots), dtype=np.int32)[filled])
        return pl.Series(last).cast(pl.UInt32, strict=False)
