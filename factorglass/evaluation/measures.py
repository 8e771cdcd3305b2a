"""What one date says about each signal. Results have one row per signal."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from factorglass.arrays import Floats, Ints
from factorglass.evaluation.layers import assign_layers
from factorglass.evaluation.ranks import ranks_beside
from factorglass.evaluation.section import Measured, Section, positions_in
from factorglass.kernels.cross_section import average_ranks, row_correlation


def raw_and_neutral(section: Section, measure: Callable[[Section], Measured]) -> Measured:
    """A measure's columns, and as `neutral_*` those of the neutralised signals."""
    neutral = {} if section.neutral is None else measure(section.neutral)
    return measure(section) | {
        f"neutral_{name}": values for name, values in neutral.items() if name != "stocks"
    }


def correlations(section: Section) -> Measured:
    """Pearson's and Spearman's correlation with the label, over the stocks that have both."""
    ranks, label_ranks = section.paired_ranks
    return {
        "stocks": _count(ranks),
        "ic": row_correlation(section.signals, section.label)[:, None],
        "rank_ic": row_correlation(ranks, label_ranks)[:, None],
    }


def classification(section: Section, tail: float) -> Measured:
    """AUC and accuracy in telling the highest `tail` share of labels from the lowest.

    For accuracy, a stock is called high if its signal is in the upper half of these stocks' signals.
    A tie, or a signal exactly in the middle, counts as half right.
    """
    share = (section.label_ranks - 0.5) / _count(section.label_ranks)
    side = np.where(share > 1 - tail, 1.0, np.where(share < tail, -1.0, np.nan))
    ranks = ranks_beside(section.ranks, side)
    high, low = ranks.compress(side[0] > 0, axis=1), ranks.compress(side[0] < 0, axis=1)
    highs, lows = _count(high), _count(low)
    middle = (highs + lows + 1) / 2
    auc = (_sum(np.fmax(high, 0)) - highs * (highs + 1) / 2) / (highs * lows)
    right = _sum(high > middle) + _sum(low < middle) + 0.5 * _sum(ranks == middle)
    accuracy = right / (highs + lows)
    return {"stocks": highs + lows, "auc": auc, "accuracy": np.where(np.isnan(auc), np.nan, accuracy)}


def by_industry(section: Section) -> Measured | None:
    if section.sectors is None:
        return None
    return _within_groups(section, "industry", section.sectors, section.sector_names)


def by_size(section: Section, count: int) -> Measured | None:
    """Groups cut as layers are; "1" holds the smallest stocks."""
    if section.log_size is None:
        return None
    groups = assign_layers(average_ranks(section.log_size[None]), count)[0] - 1
    return _within_groups(section, "size", groups, np.array([str(k + 1) for k in range(count)], dtype=object))


def _within_groups(section: Section, grouping: str, groups: Ints, names: NDArray) -> Measured | None:
    members = np.flatnonzero((groups >= 0) & ~np.isnan(section.label[0]))
    # NumPy sorts narrow integers by counting.
    order = members[np.argsort(groups[members].astype(np.min_scalar_type(len(names))), kind="stable")]
    if not len(order):
        return None
    groups = groups[order]
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    # Lifting each group clear of the one before lets one sort rank them all.
    lift = groups * float(len(section.stocks))
    x, y = (average_ranks(ranks.take(order, axis=1) + lift) for ranks in section.paired_ranks)
    gaps = np.isnan(x)
    complete = not gaps.any()

    def total(values: Floats) -> Floats:
        return np.add.reduceat(values if complete else np.where(gaps, 0.0, values), starts, axis=1)

    # Sums of ranks are exact, so the textbook one-pass formula loses nothing.
    n, sum_x, sum_y = total(np.ones((1, len(order)))), total(x), total(y)
    spread = np.sqrt((n * total(x * x) - sum_x**2) * (n * total(y * y) - sum_y**2))
    return {
        "grouping": np.array(grouping, dtype=object),
        "group": names[groups[starts]],
        "stocks": n,
        # Two stocks always give 1 or -1.
        "rank_ic": np.where(n > 2, np.clip((n * total(x * y) - sum_x * sum_y) / spread, -1, 1), np.nan),
        "predicted": total(section.signals.take(order, axis=1)) / n,
        "realised": total(section.label.take(order, axis=1)) / n,
    }


def calibration(section: Section, layers: int) -> Measured:
    """Mean signal and mean label of each layer's labelled stocks."""
    signals = len(section.signals)
    layer = assign_layers(section.ranks, layers) * ~np.isnan(section.label)
    bins = (layer + (layers + 1) * np.arange(signals)[:, None]).ravel()

    def total(values: Floats | None) -> NDArray:
        weights = None if values is None else np.broadcast_to(values, layer.shape).ravel()
        return np.bincount(bins, weights, signals * (layers + 1)).reshape(signals, -1)[:, 1:]

    n = total(None)
    means = {"predicted": total(section.signals) / n, "realised": total(section.label) / n}
    return {"layer": np.arange(1, layers + 1), "stocks": n, **means}


class Decay:
    """Called on each date in turn: earlier dates' ranks against this date's label ranks and signal ranks.

    Each date is ranked once, among all of its stocks, and correlated over the stocks common to both dates.
    """

    def __init__(self, lags: Sequence[int]) -> None:
        self._lags = sorted(set(lags))
        self._history: deque[tuple[Ints, Floats]] = deque(maxlen=max(lags, default=0))

    def __call__(self, section: Section) -> Measured | None:
        lags = [lag for lag in self._lags if lag <= len(self._history)]
        rank_ic, autocorrelation = np.empty((2, len(section.signals), len(lags)))
        for column, lag in enumerate(lags):
            stocks, ranks = self._history[-lag]
            positions = positions_in(stocks, section.stocks)
            earlier = ranks.take(positions, axis=1, mode="clip")
            earlier[:, positions == len(stocks)] = np.nan
            rank_ic[:, column] = row_correlation(earlier, section.label_ranks)
            autocorrelation[:, column] = row_correlation(earlier, section.ranks)
        self._history.append((section.stocks, section.ranks))
        return (
            {"lag": np.array(lags), "rank_ic": rank_ic, "autocorrelation": autocorrelation} if lags else None
        )


def _count(values: Floats) -> Ints:
    return values.shape[1] - _sum(np.isnan(values))


def _sum(values: NDArray) -> NDArray:
    return values.sum(axis=1, keepdims=True)
