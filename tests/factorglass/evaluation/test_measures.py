import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from factorglass import evaluation

signals = pytest.mark.parametrize("signal", ["full", "gappy"])


def first_date(panel):
    return panel.filter(date=panel["date"][0]).to_pandas()


@signals
def test_neutral_ic_is_that_of_least_squares_residuals(panel, signal):
    day = first_date(panel).dropna(subset=signal)
    design = pd.get_dummies(day[["level1", "log_size", "style"]], dummy_na=True).astype(float)
    left = day[signal] - design @ np.linalg.lstsq(design, day[signal])[0]
    found = evaluation.neutralised_ic(panel, [signal], styles=["style"]).row(0, named=True)
    assert found["stocks"] == day["label"].count()
    assert found["rank_ic"] == pytest.approx(day[signal].corr(day["label"], "spearman"))
    assert found["neutral_ic"] == pytest.approx(left.corr(day["label"]))
    assert found["neutral_rank_ic"] == pytest.approx(left.corr(day["label"], "spearman"))
    replaced = evaluation.neutralised_ic(panel, [signal], styles=["style"], neutralise=True)
    assert replaced["rank_ic"][0] == found["neutral_rank_ic"]


def test_nothing_is_left_of_a_control(panel):
    found = evaluation.neutralised_ic(panel, ["log_size"])
    assert found["rank_ic"].mean() > 0.3
    assert found["neutral_rank_ic"].is_null().all()


@signals
def test_auc_equals_scikit_learn(panel, signal):
    day = first_date(panel)
    share = (day["label"].rank() - 0.5) / day["label"].count()
    tails = day[(share < 0.3) | (share > 0.7)].dropna(subset=signal)
    found = evaluation.auc_and_accuracy(panel, [signal]).row(0, named=True)
    assert found["stocks"] == len(tails)
    assert found["auc"] == pytest.approx(roc_auc_score(share[tails.index] > 0.5, tails[signal]))


def test_accuracy_of_a_perfect_a_flawed_and_a_constant_signal(grid):
    frame = grid(x=[[1, 2, 3, 4], [1, 3, 2, 4], [7, 7, 7, 7]], label=[[1, 2, 3, 4]] * 3)
    found = evaluation.auc_and_accuracy(frame, ["x"], tail=0.5)
    assert found.select("auc", "accuracy").rows() == [(1, 1), (0.75, 0.5), (0.5, 0.5)]


@signals
def test_groups_equal_pandas(panel, signal):
    day = first_date(panel)
    found = evaluation.ic_by_group(panel, [signal]).filter(date=panel["date"][0])
    for grouping, groups in (("industry", day["level1"]), ("size", pd.qcut(day["log_size"], 3))):
        expected = [
            (
                len(rows),
                rows[signal].corr(rows["label"], "spearman"),
                rows[signal].mean(),
                rows["label"].mean(),
            )
            for _, rows in day.dropna(subset=[signal, "label"]).groupby(groups)
        ]
        columns = found.filter(grouping=grouping).select("stocks", "rank_ic", "predicted", "realised")
        np.testing.assert_allclose(columns, expected, atol=1e-12)


@signals
def test_calibration_equals_pandas(panel, signal):
    day = first_date(panel)
    expected = day.dropna(subset="label").groupby(pd.qcut(day[signal], 5))[[signal, "label"]].mean()
    found = evaluation.predicted_against_realised(panel, [signal]).head(5)
    np.testing.assert_allclose(found.select("predicted", "realised"), expected, atol=1e-12)


@signals
def test_decay_equals_shifted_ranks(panel, signal):
    ranks = panel.to_pandas().pivot(index="date", columns="code", values=[signal, "label"])
    own, label = ranks[signal].rank(axis=1), ranks["label"].rank(axis=1)
    found = evaluation.signal_decay(panel, [signal], lags=[3, 1])
    for lag in (1, 3):
        rows, earlier = found.filter(lag=lag), own.shift(lag)
        np.testing.assert_allclose(rows["autocorrelation"], earlier.corrwith(own, axis=1)[lag:])
        np.testing.assert_allclose(rows["rank_ic"], earlier.corrwith(label, axis=1)[lag:])
