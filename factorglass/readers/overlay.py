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


def _ranks(values: pl.Series) -> tuple[Ints, int]:
    """Whole numbers in the order of `values`, nulls first, and a bound on them."""
    if values.dtype == pl.String:
        values = values.cast(pl.Enum(values.unique().drop_nulls().sort()))
    numbers = values.to_physical()
    if numbers.has_nulls():
        numbers = numbers.cast(pl.Int64).fill_null(cast(int, numbers.min() or 0) - 1)
    ranks = numbers.to_numpy(writable=True)
    ranks -= ranks.min() if len(ranks) else 0
    return ranks, int(ranks.max(initial=0)) + 1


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
        numbers, bound = np.zeros(keys.height, dtype=np.int64), 1
        with ThreadPoolExecutor(_COLUMNS_AT_ONCE) as pool:
            ranked = pool.map(_ranks, [keys[name] for name in key if name in keys])
        for ranks, size in ranked:
            if bound > 2**31:
                numbers, bound = _closed_up(numbers, bound)
            numbers = numbers.astype(np.int64, copy=False)
            numbers *= size
            numbers += ranks
            bound *= size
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
        pieces = {
            name: [self.parts[n].drop_in_place(name) for n in held[name]] for name in columns if held[name]
        }
        picks = {holders: self._picks(holders, slice(None)) for holders in set(held.values()) if holders}

        def gathered(name: str) -> pl.Series:
            values = pl.concat(pieces.pop(name))
            if self.overlaps and values.has_nulls():
                return values.gather(self._picks(held[name], values.is_not_null().to_numpy()))
            return values.gather(picks[held[name]])

        with ThreadPoolExecutor(_COLUMNS_AT_ONCE) as pool:
            return pl.DataFrame(list(pool.map(gathered, list(pieces))))

    def _picks(self, holders: tuple[int, ...], filled: np.ndarray | slice) -> pl.Series:
        """For each key, the last filled row among the `holders`; null where there is none."""
        slots = np.concatenate([self.slots[n] for n in holders]) if holders[1:] else self.slots[holders[0]]
        last = np.full(self.height, -1, dtype=np.int32)
        np.maximum.at(last, slots[filled], np.arange(len(slots), dtype=np.int32)[filled])
        return pl.Series(last).cast(pl.UInt32, strict=False)
