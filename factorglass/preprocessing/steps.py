"""Outlier bounds, gap fills and scales for one date's factors: arrays of (stocks, factors) with NaN gaps."""

import numpy as np
from scipy.special import ndtri

from factorglass.arrays import Floats, Ints
from factorglass.kernels.cross_section import average_ranks
from factorglass.preprocessing.settings import Gaps, Outliers, Scale


def _counts(values: Floats) -> Ints:
    return np.count_nonzero(~np.isnan(values), axis=0)


def means(values: Floats) -> Floats:
    """Each column's mean; NaN, without a warning, for an empty one."""
    counts = _counts(values)
    return np.nansum(values, axis=0) / np.where(counts, counts, np.nan)


def deviations(values: Floats) -> Floats:
    """Each column's sample standard deviation; 0 for fewer than two values."""
    return np.sqrt(np.nansum((values - means(values)) ** 2, axis=0) / np.maximum(_counts(values) - 1, 1))


def quantiles(values: Floats, *levels: float) -> Floats:
    """`np.nanquantile` by column, as (levels, factors), from one sort instead of a Python loop."""
    ordered = np.sort(values, axis=0)
    position = np.outer(levels, np.maximum(_counts(values) - 1, 0))
    below = np.take_along_axis(ordered, np.floor(position).astype(int), axis=0)
    above = np.take_along_axis(ordered, np.ceil(position).astype(int), axis=0)
    return below + (above - below) * (position % 1)


def group_means(values: Floats, groups: Ints) -> Floats:
    """For every cell, the mean of its column within its row's group (numbered from 0)."""
    result = np.empty(values.shape, order="F")
    for column, series in enumerate(values.T):
        present = ~np.isnan(series)
        counts = np.bincount(groups, present)
        sums = np.bincount(groups, np.where(present, series, 0))
        result[:, column] = (sums / np.where(counts, counts, np.nan))[groups]
    return result


def outlier_bounds(values: Floats, rule: Outliers) -> tuple[Floats, Floats]:
    """Each factor's lowest and highest ordinary value. Bounds that would flatten a factor are left open."""
    if rule == "quantile":
        low, high = quantiles(values, 0.025, 0.975)
    elif rule == "mad":
        median = quantiles(values, 0.5)[0]
        reach = 5 * quantiles(np.abs(values - median), 0.5)[0]
        low, high = median - reach, median + reach
    elif rule == "sigma":
        centre, reach = means(values), 3 * deviations(values)
        low, high = centre - reach, centre + reach
    else:
        low = high = np.zeros(values.shape[1])
    return np.where(low < high, low, -np.inf), np.where(low < high, high, np.inf)


def filled(values: Floats, rule: Gaps, sectors: Ints) -> Floats:
    """Gaps filled from the same date. A stock without sector peers gets the date's mean."""
    if rule == "industry":
        peers = np.where(sectors[:, None] >= 0, group_means(values, sectors + 1), np.nan)
        fill = np.where(np.isnan(peers), means(values), peers)
    elif rule == "mean":
        fill = means(values)
    elif rule == "median":
        fill = quantiles(values, 0.5)[0]
    else:
        return values
    return np.where(np.isnan(values), fill, values)


def scaled(values: Floats, rule: Scale) -> Floats:
    """Each factor on a common scale, gaps kept. A constant becomes 0, or 0.5 where the scale is 0 to 1."""
    if rule in ("rank", "normal"):
        shares = (average_ranks(np.ascontiguousarray(values.T)).T - 0.5) / np.maximum(_counts(values), 1)
        return shares if rule == "rank" else ndtri(shares)
    if rule == "keep":
        return values
    low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
    varies = high > low
    if rule == "minmax":
        return (values - low) / np.where(varies, high - low, np.inf) + np.where(varies, 0, 0.5)
    return (values - means(values)) / np.where(varies, deviations(values), np.inf)
