"""A study's SHAP values by date, stock and factor. Dates are read only when they are asked for."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from datetime import date
from threading import Lock
from typing import NamedTuple

import numpy as np
import polars as pl

from factorglass.evaluation.panel import date_slices
from factorglass.explain.readings import slopes_on_z
from factorglass.figures.frames import factor_columns, factor_matrix
from factorglass.fitting.forecasts import published_shap
from factorglass.fitting.settings import SECTOR
from factorglass.inspection.study import Study

LONGEST_SPAN = 250
# One scan of many files costs far less than a scan of each, and this many bound its memory.
DATES_AT_ONCE = 20
# 320 MB of SHAP values: the longest span of most studies, and 80 dates of 5,000 stocks and 200 factors.
_VALUES_KEPT = 80_000_000


class Layer(NamedTuple):
    stocks: pl.DataFrame
    """`Study.outcomes`, with the `output` that each row of values sums to."""
    values: pl.DataFrame
    """A column for each factor, null on the dates that lack it."""


class _ByDate:
    """Frames by date and model. Keeps the `most` that were used last, and reads the others together."""

    def __init__(self, read: Callable[[list[date], str], list[pl.DataFrame]], most: int) -> None:
        self._read, self._most, self._lock = read, most, Lock()
        self._kept: OrderedDict[tuple[date, str], pl.DataFrame] = OrderedDict()

    def __call__(self, days: Sequence[date], model: str) -> list[pl.DataFrame]:
        with self._lock:
            missing = [day for day in days if (day, model) not in self._kept]
            for start in range(0, len(missing), DATES_AT_ONCE):
                some = missing[start : start + DATES_AT_ONCE]
                self._kept.update(zip([(day, model) for day in some], self._read(some, model), strict=True))
            for day in days:
                self._kept.move_to_end((day, model))
            frames = [self._kept[day, model] for day in days]
            while len(self._kept) > self._most:
                self._kept.popitem(last=False)
            return frames


class Cube:
    """What the `shap` table explains: in a daily study the hindsight fits, otherwise the forecasts."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.dates = study.fit_dates if study.is_daily else study.forecast_dates
        self.subject = "hindsight fit" if study.is_daily else "forecast"
        stocks = max(file.rows or 1 for file in study.manifest.tables["exposures"])
        affordable = _VALUES_KEPT // (stocks * max(len(study.manifest.factors), 1))
        self.dates_kept = min(max(affordable, DATES_AT_ONCE), LONGEST_SPAN)
        self._shap = _ByDate(self._read_shap, self.dates_kept)
        self._stocks = _ByDate(self._read_stocks, LONGEST_SPAN)
        self._slopes = _ByDate(self._read_slopes, 40 * LONGEST_SPAN)

    def layers(self, days: Sequence[date], model: str) -> Layer:
        """Ascending dates, one below the other."""
        values = pl.concat(self._shap(days, model), how="diagonal").drop("base")
        return Layer(pl.concat(self._stocks(days, model)), values)

    def slopes(self, days: Sequence[date], model: str) -> pl.DataFrame:
        """date, factor, slope: the slope of each factor's SHAP values on its z-score."""
        return pl.concat(self._slopes(days, model), rechunk=True)

    def _read_shap(self, days: list[date], model: str) -> list[pl.DataFrame]:
        study = self.study
        stored = _split(study.table("shap", days).filter(model=model).drop("code", "model").collect())
        frames = [
            stored[day] if day in stored else published_shap(study, day, model, hindsight=study.is_daily)
            for day in days
        ]
        return [rows[["base", *factor_columns(rows)]] for rows in frames]

    def _read_stocks(self, days: list[date], model: str) -> list[pl.DataFrame]:
        margins = [rows.to_numpy().sum(axis=1, dtype=np.float64) for rows in self._shap(days, model)]
        output = pl.Series("output", self.study.output(model, np.concatenate(margins)))
        return list(_split(self.study.outcomes(days, model).drop("level2").hstack([output])).values())

    def _read_slopes(self, days: list[date], model: str) -> list[pl.DataFrame]:
        features, frames = _split(self.study.table("features", days).drop("code").collect()), []
        for day, rows in zip(days, self._shap(days, model), strict=True):
            factors = [name for name in rows.columns if name not in ("base", SECTOR)]
            slopes = slopes_on_z(factor_matrix(rows, factors), factor_matrix(features[day], factors))
            frames.append(pl.DataFrame({"date": [day] * len(factors), "factor": factors, "slope": slopes}))
        return frames


def _split(rows: pl.DataFrame) -> dict[date, pl.DataFrame]:
    """Rows in order of date, as a slice for each date."""
    return {day: rows[span] for day, span in date_slices(rows)}
