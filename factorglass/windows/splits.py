"""Which rows of a window train, validate and test."""

from dataclasses import dataclass

import numpy as np

from factorglass.arrays import Days, Ints
from factorglass.errors import InputError
from factorglass.windows.settings import Windows

MIN_LABELLED_STOCKS = 5


@dataclass(frozen=True, eq=False)
class Fold:
    train: Ints
    valid: Ints
    max_rows: int | None = None
    """The most training rows that one model gets."""


@dataclass(frozen=True)
class Splits:
    folds: list[Fold]
    """Oldest first."""
    refit: bool
    """Whether the published model learns from every row, or is the one fold's model."""
    test: Ints


def split_stocks(labelled: Ints, seed: int) -> Splits:
    """One date's labelled rows, drawn 64/16/20 into train, valid and test."""
    if len(labelled) < MIN_LABELLED_STOCKS:
        raise InputError(f"{len(labelled)} stocks have a label, and a fit needs {MIN_LABELLED_STOCKS}.")
    drawn = np.random.default_rng(seed).permutation(labelled)
    bounds = [round(0.64 * len(drawn)), round(0.8 * len(drawn))]
    train, valid, test = (np.sort(part) for part in np.split(drawn, bounds))
    return Splits([Fold(train, valid)], False, test)


def split_dates(days: Days, label_ends: Days, settings: Windows) -> Splits:
    """Folds of contiguous time over rows in date order.

    A training row is purged if its label's period overlaps that of any validation row.
    """
    if settings.fold_style == "blocks":
        blocks = [np.isin(days, part) for part in np.array_split(np.unique(days), settings.folds or 1)]
    else:
        months = days.astype("datetime64[M]").astype(int)
        age = (months[-1] - months) // settings.fold_months
        blocks = [age == number for number in reversed(range(settings.folds))]
    folds = []
    for block in blocks[: settings.folds]:
        if not block.any():
            raise InputError("A validation block has no labelled rows. Lower `windows.folds`.")
        usable = label_ends <= days[block][0]
        if settings.fold_style == "blocks":
            usable |= days >= label_ends[block].max()
        if not usable.any():
            raise InputError("A fold has no training rows left after purging. Lower `windows.folds`.")
        folds.append(Fold(np.flatnonzero(usable), np.flatnonzero(block), settings.fold_rows))
    return Splits(folds, True, np.zeros(0, np.int64))
