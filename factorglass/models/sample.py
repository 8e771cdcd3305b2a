"""What a model reads: the features and sectors of some rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress, count, repeat

import numpy as np

from factorglass.arrays import Floats32, Ints


@dataclass(frozen=True, eq=False)
class Sample:
    features: tuple[str, ...]
    X: Floats32
    """(rows, features), NaN at gaps."""
    sector_names: tuple[str, ...]
    """Each named `level:path`, such as `2:44/4401`, so that a name means the same on every date. Sorted."""
    sectors: Ints
    """(rows, 3): each row's position in `sector_names` at each level, -1 for none."""

    @classmethod
    def without_sectors(cls, features: Sequence[str], X: Floats32) -> Sample:
        return cls(tuple(features), X, (), np.full((len(X), 3), -1))

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: Ints) -> Sample:
        return replace(self, X=np.take(self.X.T, rows, axis=1).T, sectors=self.sectors[rows])

    def sectors_at(self, levels: Sequence[int]) -> tuple[str, ...]:
        """The sectors of those levels that hold at least one row."""
        members = np.bincount(self.sectors[:, [level - 1 for level in levels]].ravel() + 1)[1:]
        return tuple(compress(self.sector_names, members.tolist()))

    def positions_of(self, names: Sequence[str]) -> Ints:
        """Where each sector stands in `sector_names`; one past the end for a sector that isn't here."""
        return _positions(tuple(names), self.sector_names)

    def with_dummies(self, X: Floats32, names: Sequence[str], height: float = 1.0) -> Floats32:
        """`X`, then one column for each of the named sectors: `height` for its members, else 0."""
        if not names:
            return X
        matrix = np.zeros((len(self), X.shape[1] + len(names)), np.float32, order="F")
        matrix[:, : X.shape[1]] = X
        column_of = np.full(len(self.sector_names) + 2, -1)
        column_of[self.positions_of(names)] = X.shape[1] + np.arange(len(names))
        columns = column_of[self.sectors]
        rows, levels = np.nonzero(columns >= 0)
        matrix[rows, columns[rows, levels]] = height
        return matrix


# A date's models share their sectors, and so do neighbouring dates.
@lru_cache(maxsize=128)
def _positions(names: tuple[str, ...], among: tuple[str, ...]) -> Ints:
    known = dict(zip(among, count(), strict=False))
    return np.fromiter(map(known.get, names, repeat(len(among))), np.int64, len(names))
