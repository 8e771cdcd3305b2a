"""The rows that a model learns from, and what training hands back."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from factorglass.arrays import Days, Floats
from factorglass.models.model import Model
from factorglass.models.sample import Sample


@dataclass(frozen=True)
class Examples:
    sample: Sample
    y: Floats
    weights: Floats | None = None
    days: Days | None = None
    """Each row's date, ascending. Without them the rows count as one date."""
    label_ends: Days | None = None

    def date_spans(self) -> list[slice]:
        if self.days is None:
            return [slice(0, len(self.y))]
        changes = np.flatnonzero(self.days[1:] != self.days[:-1]) + 1
        return [slice(*bounds) for bounds in pairwise([0, *changes, len(self.y)])]

    def overlap(self) -> int:
        """How many dates a label usually spans."""
        if self.days is None or self.label_ends is None:
            return 1
        firsts = [span.start for span in self.date_spans()]
        spanned = np.searchsorted(self.days[firsts], self.label_ends[firsts]) - np.arange(len(firsts))
        return max(int(np.median(spanned)), 1)


@dataclass(frozen=True)
class Trained:
    model: Model
    rounds: int = 0
    booster: bytes | None = None
