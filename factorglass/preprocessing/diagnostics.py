"""The factors before and after cleaning, and how they relate to each other and to the label."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from factorglass.arrays import Floats
from factorglass.evaluation.panel import date_slices

GROUPS = 10
_BINS = 30
_TAIL = 0.005


@dataclass(frozen=True)
class Histogram:
    """Shares of the known values in equal bins. The outermost 0.5% on each side count in the end bins."""

    centres: Floats
    shares: Floats


@dataclass(frozen=True)
class Diagnostics:
    """NaN marks whatever the data leave undefined."""

    factors: list[str]
    dates: list[date]
    coverage: Floats
    """(factors, dates): the share of stocks with a raw value."""
    quartiles: Floats
    """(factors, dates, 3), of the raw values."""
    before: list[Histogram]
    after: list[Histogram]
    correlation: Floats
    """(factors + 1, factors + 1), the label last: of ranks within each date, over the rows that have both."""
    label_by_group: Floats
    """(factors, GROUPS): the mean label, less its date's mean, in each tenth of the cleaned factor."""


def diagnose(
    exposures: pl.DataFrame, features: pl.DataFrame, labels: pl.DataFrame | None, factors: Sequence[str]
) -> Diagnostics:
    """From rows of those three tables on the same dates, in any order. Tied values share a tenth."""
    exposures = exposures.sort("date")
    raw, days = _matrix(exposures, factors), dict(date_slices(exposures))
    rows = features.sort("date", "code")
    label = np.full(len(rows), np.nan)
    if labels is not None:
        keys = rows.select("date", "code")
        label = keys.join(labels, ["date", "code"], "left", maintain_order="left")["label"].to_numpy()
    cleaned, spans = np.vstack([_matrix(rows, factors), label]), [span for _, span in date_slices(rows)]
    ranks = np.hstack([_centred_ranks(cleaned[:, span]) for span in spans])
    excess = np.concatenate([_less_mean(label[span]) for span in spans])
    return Diagnostics(
        list(factors),
        list(days),
        np.stack([np.isfinite(raw[:, span]).mean(axis=1) for span in days.values()], axis=1),
        np.stack([_quantiles(raw[:, span], [0.25, 0.5, 0.75]) for span in days.values()], axis=1),
        _histograms(raw),
        _histograms(cleaned[:-1]),
        _pairwise_correlation(ranks),
        np.array([_group_means(line, excess) for line in ranks[:-1]]),
    )


def _matrix(rows: pl.DataFrame, names: Sequence[str]) -> Floats:
    return np.array([rows[name].to_numpy() for name in names], dtype=np.float64)


def _quantiles(values: Floats, levels: Sequence[float]) -> Floats:
    """(lines, levels), as `np.nanquantile` gives them, from one sort of all the lines."""
    ordered = np.sort(values, axis=1)
    places = np.maximum(np.isfinite(values).sum(axis=1, keepdims=True) - 1, 0) * np.array(levels)
    low, high = (np.take_along_axis(ordered, edge(places).astype(int), 1) for edge in (np.floor, np.ceil))
    return low + (high - low) * (places % 1)


def _histograms(values: Floats) -> list[Histogram]:
    found = []
    for line, (low, high) in zip(values, _quantiles(values, [_TAIL, 1 - _TAIL]), strict=True):
        known = line[np.isfinite(line)]
        if high > low:
            bins = np.clip((known - low) * (_BINS / (high - low)), 0, _BINS - 1).astype(np.intp)
            centres = low + (np.arange(_BINS) + 0.5) * (high - low) / _BINS
            found.append(Histogram(centres, np.bincount(bins, minlength=_BINS) / len(known)))
        else:
            found.append(Histogram(known[:1] * 0 + low, np.ones(len(known[:1]))))
    return found


def _centred_ranks(values: Floats) -> Floats:
    """Each line's mean ranks, spread over (-0.5, 0.5). NaN stays."""
    # The numba kernel for ranks would take longer to load than this takes to run.
    order = np.argsort(np.nan_to_num(values, nan=np.inf), axis=1)
    ordered, places = np.take_along_axis(values, order, 1), np.arange(values.shape[1])
    starts = np.diff(ordered, axis=1, prepend=np.nan) != 0
    first = np.maximum.accumulate(np.where(starts, places, 0), axis=1)
    ends = np.where(np.roll(starts, -1, axis=1), places, len(places))
    last = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    known, ranks = np.isfinite(values), np.empty(values.shape)
    np.put_along_axis(ranks, order, (first + last + 1) / 2, 1)
    return np.where(known, ranks / np.maximum(known.sum(axis=1, keepdims=True), 1) - 0.5, np.nan)


def _less_mean(values: Floats) -> Floats:
    return values - np.nansum(values) / max(np.isfinite(values).sum(), 1)


def _pairwise_correlation(values: Floats) -> Floats:
    known, filled = np.isfinite(values).astype(np.float64), np.nan_to_num(values)
    with np.errstate(divide="ignore", invalid="ignore"):
        count = known @ known.T
        mean = filled @ known.T / count
        variance = filled**2 @ known.T / count - mean**2
        variance[variance < 1e-12] = np.nan
        return (filled @ filled.T / count - mean * mean.T) / np.sqrt(variance * variance.T)


def _group_means(ranks: Floats, excess: Floats) -> Floats:
    both = np.isfinite(ranks + excess)
    groups = ((ranks[both] + 0.5) * GROUPS).astype(np.intp)
    counts = np.bincount(groups, minlength=GROUPS)
    return np.bincount(groups, excess[both], GROUPS) / np.where(counts, counts, np.nan)
