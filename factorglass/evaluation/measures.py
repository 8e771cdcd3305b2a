"""What each date alone says about each signal. A date that waits for its label has no rows yet."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from factorglass.arrays import Ints
from factorglass.evaluation.layers import assign_layers
from factorglass.evaluation.ranks import by_group, correlate_ranks, separation
from factorglass.evaluation.section import Measured, Section
from factorglass.kernels.cross_section import average_ranks, row_correlation


def raw_and_neutral(section: Section, measure: Callable[[Section], Measured]) -> Measured:
    """A measure's columns, and as `neutral_*` those of the neutralised signals."""
    neutral = {} if section.neutral is None else measure(section.neutral)
    raw = measure(section)
    figures = {f"neutral_{name}": values for name, values in neutral.items() if name != "stocks"}
    return raw | figures | {"kept": raw["stocks"] > 0}


def correlations(section: Section) -> Measured:
    """Pearson's and Spearman's correlation with the label, over the stocks that have both."""
    stocks, rank_ic = correlate_ranks(*section.paired_ranks)[..., None]
    return {
        "stocks": stocks,
        "ic": row_correlation(section.signals, section.label)[..., None],
        "rank_ic": rank_ic,
    }


def classification(section: Section, tail: float) -> Measured:
    """AUC and accuracy in telling the highest `tail` share of labels from the lowest."""
    label_ranks = section.label_ranks[0]
    share = (label_ranks - 0.5) / np.count_nonzero(~np.isnan(label_ranks), axis=1, keepdims=True)
    stocks, auc, accuracy = separation(section.ranks, share > 1 - tail, share < tail)[..., None]
    return {"stocks": stocks, "auc": auc, "accuracy": accuracy}


def by_industry(section: Section) -> Measured | None:
    if section.sectors is None or not len(section.sector_names):
        return None
    return _within_groups(section, "industry", section.sectors, section.sector_names)


def by_size(section: Section, count: int) -> Measured | None:
    """Groups cut as layers are; "1" holds the smallest stocks."""
    if section.log_size is None:
        return None
    groups = assign_layers(average_ranks(section.log_size), count)
    return _within_groups(section, "size", groups, np.array([str(k + 1) for k in range(count)], dtype=object))


def _within_groups(section: Section, grouping: str, groups: Ints, names: NDArray) -> Measured:
    """`groups` has shape (dates, stocks), and counts `names` from 1."""
    # Lifting each group clear of the one before lets one sort rank them all.
    lift = groups * float(groups.shape[1])
    x, y = (average_ranks(ranks + lift) for ranks in section.paired_ranks)
    stocks, predicted, realised, rank_ic = by_group(x, y, section.signals, section.label, groups, len(names))
    return {
        "grouping": np.array(grouping, dtype=object),
        "group": names,
        "stocks": stocks,
        # Two stocks always give 1 or -1.
        "rank_ic": np.where(stocks > 2, rank_ic, np.nan),
        "predicted": predicted,
        "realised": realised,
        "kept": stocks > 0,
    }


def calibration(section: Section, layers: int) -> Measured:
    """Mean signal and mean label of each layer's labelled stocks."""
    ranks, values = (section.ranks, section.label_ranks), (section.signals, section.label)
    stocks, predicted, realised, _ = by_group(*ranks, *values, assign_layers(section.ranks, layers), layers)
    return {
        "layer": np.arange(1, layers + 1),
        "stocks": stocks,
        "predicted": predicted,
        "realised": realised,
        "kept": stocks.any(axis=-1, keepdims=True),
    }
