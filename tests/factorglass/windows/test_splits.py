import numpy as np
import pytest

from factorglass.errors import InputError
from factorglass.windows.settings import Windows
from factorglass.windows.splits import split_dates

MONTHS = np.arange(24)


def folds(label_months, **settings):
    """For one row a month: each fold's training and validation rows."""
    days, ends = (
        months.astype("datetime64[M]").astype("datetime64[D]") for months in (MONTHS, MONTHS + label_months)
    )
    splits = split_dates(days, ends, Windows("rolling", **settings))
    return [(fold.train.tolist(), fold.valid.tolist()) for fold in splits.folds]


def test_expanding_folds_purge_labels_that_reach_into_validation():
    assert folds(1, folds=2) == [([*range(12)], [*range(12, 18)]), ([*range(18)], [*range(18, 24)])]
    assert folds(3, folds=1) == [([*range(16)], [*range(18, 24)])]


def test_blocks_purge_on_both_sides():
    assert folds(3, folds=3, fold_style="blocks")[1] == ([*range(6), *range(18, 24)], [*range(8, 16)])


def test_a_fold_with_nothing_left_to_train_on():
    with pytest.raises(InputError, match="after purging"):
        folds(20, folds=1)
