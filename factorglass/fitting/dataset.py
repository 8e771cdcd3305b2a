"""A window's rows with their labels, and the targets that models learn from those."""

from dataclasses import dataclass

import numpy as np

from factorglass.arrays import Days, Floats, Ints
from factorglass.models.sample import Sample
from factorglass.models.settings import Target
from factorglass.preprocessing import steps
from factorglass.preprocessing.neutralise import residuals

CLASS_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows in order of date, then code."""

    sample: Sample
    label: Floats
    """NaN for a stock that gives none."""
    days: Days
    label_ends: Days
    log_size: Floats

    def by_date(self, rows: Ints) -> list[Ints]:
        """Ascending `rows`, cut into one array for each date."""
        days = self.days[rows]
        return np.split(rows, np.flatnonzero(days[1:] != days[:-1]) + 1)

    def target(self, kind: Target, rows: Ints) -> Floats:
        """Each labelled row's target, made within its date from those `rows` alone; NaN elsewhere."""
        target = np.full(len(self.label), np.nan)
        for same_day in self.by_date(rows):
            target[same_day] = self._target_on_date(kind, same_day)[:, 0]
        return target

    def _target_on_date(self, kind: Target, rows: Ints) -> Floats:
        label = self.label[rows, None]
        match kind:
            case "return":
                return label
            case "winsorised":
                return np.clip(label, *steps.outlier_bounds(label, "mad"))
            case "excess":
                return label - label.mean()
            case "zscore" | "normal":
                return steps.scaled(label, kind)
            case "rank":
                return steps.scaled(steps.scaled(label, "rank"), "zscore")
            case "residual":
                size = self.log_size[rows, None]
                left = residuals(label, self.sample.sectors[rows, 0], np.nan_to_num(size - steps.means(size)))
                return steps.scaled(left, "zscore")
            case "class":
                share = steps.scaled(label, "rank")
                return np.where(share > 1 - CLASS_SHARE, 1.0, np.where(share < CLASS_SHARE, 0.0, np.nan))
