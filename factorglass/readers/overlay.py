"""Lay tables over each other by key, column by column, so that no second copy of a table is ever held."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import cast

import numpy as np
import polars as pl

from factorglass.arrays import Flags, Ints

# Up to this many possible keys per row, a table with a place for each beats sorting.
_DENSE = 8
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


def _gathered(columns: pl.DataFrame, picks: pl.Series) -> dict[str, pl.Series]:
    """The rows of `columns` at `picks`, with categories as text. `columns` is used up."""
    # Looking categories up is several times quicker than casting them.
    texts = [
        pl.lit(dtype.categories.to_series()).gather(pl.col(name).to_physical()).alias(name)
        for name, dtype in columns.schema.items()
        if isinstance(dtype, pl.Categorical)
    ]
    if len(picks) == columns.height and not picks.has_nulls() and picks.is_sorted():
        return columns.with_columns(texts).to_dict()
    block = pl.DataFrame([columns.drop_in_place(name) for name in columns.columns]).rechunk()

    def piece(start: int) -> pl.DataFrame:
        rows = block[picks.slice(start, _PIECE)]
        return rows.with_columns(texts) if texts else rows

    with ThreadPoolExecutor(_COLUMNS_AT_ONCE) as pool:
        return pl.concat(list(pool.map(piece, range(0, len(picks), _PIECE)))).to_dict()


def _thinned(numbers: Ints, bound: int) -> tuple[np.ndarray, int]:
    """Numbers in the same order, and a bound on them that isn't far above their count."""
    if bound <= _DENSE * len(numbers):
        return numbers, bound
    distinct, ranks = np.unique(numbers, return_inverse=True)
    return ranks, len(distinct)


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
                numbers, bound = _thinned(numbers, bound)
            bound *= size
            numbers = numbers.astype(np.int32 if bound < 2**31 else np.int64, copy=False)
            numbers *= size
            np.add(numbers, ranks, out=numbers, casting="unsafe")
        numbers, self._bound = _thinned(numbers, bound)
        self.slots: list[Ints] = np.split(numbers, np.cumsum([part.height for part in parts])[:-1])
        """For each part, a number for each row that is in the order of the keys."""
        last = self._last_rows(numbers, slice(None))
        self._used = last >= 0
        self._all_picks = pl.Series(last[self._used].view(np.uint32))
        self.overlaps = len(self._all_picks) < keys.height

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
        done: dict[str, pl.Series] = {}
        for holders in dict.fromkeys(filter(None, held.values())):
            names = [name for name in columns if held[name] == holders]
            picks = self._picks(holders)
            for start in range(0, len(names), _COLUMNS_AT_ONCE):
                some = pl.DataFrame([self._taken(name, holders) for name in names[start:][:_COLUMNS_AT_ONCE]])
                for name in [values.name for values in some if self.overlaps and values.has_nulls()]:
                    filled = self._picks(holders, some[name].is_not_null().to_numpy())
                    done |= _gathered(some.drop_in_place(name).to_frame(), filled)
                done |= _gathered(some, picks) if some.width else {}
        return pl.DataFrame([done[name] for name in columns if name in done])

    def _taken(self, name: str, holders: tuple[int, ...]) -> pl.Series:
        """A column out of the parts, end to end."""
        return pl.concat([self.parts[n].drop_in_place(name) for n in holders])

    def _picks(self, holders: tuple[int, ...], filled: Flags | None = None) -> pl.Series:
        """For each key, the last filled row among the `holders`; null where there is none."""
        if filled is None and len(holders) == len(self.parts):
            return self._all_picks
        slots = np.concatenate([self.slots[n] for n in holders])
        last = self._last_rows(slots, slice(None) if filled is None else filled)
        return pl.Series(last[self._used]).cast(pl.UInt32, strict=False)

    def _last_rows(self, slots: Ints, filled: Flags | slice) -> np.ndarray:
        last = np.full(self._bound, -1, dtype=np.int32)
        np.maximum.at(last, slots[filled], np.arange(len(slots), dtype=np.int32)[filled])
        return last
