import numpy as np

from factorglass.selection.pruning import PeriodRecord, harmful


def test_a_factor_is_harmful_only_if_every_counted_shuffle_helped():
    rises = np.array([[-1, -1, -1], [-1, -1, 2], [0, 0, 0], [1, -1, -1]])
    assert harmful(rises, 3).tolist() == [True, False, False, False]
    assert harmful(rises, 2).tolist() == [True, True, False, False]
    assert not harmful(rises, 0).any()


# Often slightly harmful; once very harmful; both; never.
PERMUTATION = np.array([[-0.1, -9, -2, 1], [-0.1, 1, -2, 1], [-0.1, 1, -2, 1]])


def test_a_useless_factor_is_on_both_lists():
    record = PeriodRecord(PERMUTATION, np.ones((3, 4)), np.ones((3, 4)))
    assert record.useless(2).tolist() == [False, False, True, False]


def test_the_worst_have_the_lowest_mean_rank():
    used = np.array([[1, 4, 2, 3]])
    # Mean ranks: 1.625, 3, 1.875, 3.5.
    assert PeriodRecord(PERMUTATION, used, used).worst(2).tolist() == [True, False, True, False]
