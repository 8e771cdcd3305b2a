"""Targets, weights, tuning and selection within one window."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from factorglass.fitting.dataset import Dataset
from factorglass.fitting.trials import Candidate, Hardware, Trials
from factorglass.fitting.tuning import tuned_settings
from factorglass.models.model import predict
from factorglass.models.sample import Sample
from factorglass.models.settings import ModelSpec
from factorglass.selection import selectors
from factorglass.selection.settings import Selector
from factorglass.windows.settings import Windows
from factorglass.windows.splits import split_dates

STOCKS, MONTHS, COLUMNS = 100, 18, (0, 1, 2, 3)
ROWS = np.arange(STOCKS * MONTHS)
LOGISTIC = Candidate(ModelSpec("linear", "class", alpha=1), COLUMNS)


@pytest.fixture(scope="module")
def data():
    """The third factor, the sector, size and the month's market all move the label."""
    rng = np.random.default_rng(0)
    X, size, sector = rng.normal(size=(len(ROWS), 4)), rng.normal(size=len(ROWS)), ROWS % 2
    label = 2 * X[:, 2] + sector + size + rng.normal(size=len(ROWS)) + 5 * (ROWS // STOCKS)
    sectors = np.column_stack([sector, np.full((len(ROWS), 2), -1)])
    sample = Sample(tuple("abcd"), X.astype(np.float32, order="F"), ("1:x", "1:y"), sectors)
    days, ends = (
        (ROWS // STOCKS + ahead).astype("datetime64[M]").astype("datetime64[D]") for ahead in (0, 1)
    )
    return Dataset(sample, label, days, ends, size)


def trials_of(data, **windows):
    return Trials(data, split_dates(data.days, data.label_ends, Windows("rolling", **windows)), 0, Hardware())


def by_month(values):
    return values.reshape(MONTHS, STOCKS)


def test_classes_are_each_dates_best_and_worst_30_percent(data):
    order = by_month(data.label).argsort(axis=1)
    classes = np.take_along_axis(by_month(data.target("class", ROWS)), order, axis=1)
    np.testing.assert_array_equal(classes, np.tile(np.repeat([0, np.nan, 1], [30, 40, 30]), (MONTHS, 1)))


@pytest.mark.parametrize("kind", ["excess", "zscore", "rank", "normal"])
def test_a_relative_target_keeps_the_order_and_loses_the_market(data, kind):
    target = by_month(data.target(kind, ROWS))
    np.testing.assert_array_equal(target.argsort(axis=1), by_month(data.label).argsort(axis=1))
    np.testing.assert_allclose(target.mean(axis=1), 0, atol=1e-9)


def test_a_residual_target_is_free_of_sector_and_size(data):
    target = by_month(data.target("residual", ROWS))
    for control in (data.log_size, data.sample.sectors[:, 0]):
        np.testing.assert_allclose((target * by_month(control)).sum(axis=1), 0, atol=1e-6)
    without_size = replace(data, log_size=np.full(len(ROWS), np.nan))
    assert np.isfinite(without_size.target("residual", ROWS)).all()


def test_a_short_memory_and_a_half_life(data):
    examples = trials_of(data).training_examples(
        ModelSpec("linear", train_months=7, half_life_months=6), ROWS
    )
    np.testing.assert_array_equal(examples.days, data.days[-7 * STOCKS :])
    assert examples.weights[-1] / examples.weights[0] == pytest.approx(2, rel=0.01)


def test_a_sample_of_rows_spans_the_window_and_yields_to_a_folds_smaller_one(data):
    trials, spec = trials_of(data), ModelSpec("linear", max_rows=500)
    days = trials.training_examples(spec, ROWS).days
    assert (len(days), len(np.unique(days))) == (500, MONTHS)
    assert [len(trials.training_examples(spec, ROWS, most).y) for most in (200, 900)] == [200, 500]


@pytest.mark.parametrize("metric", ["auc", "rank_ic"])
def test_merit_is_the_mean_over_validation_dates(data, metric):
    trials, candidate = trials_of(data), Candidate(replace(LOGISTIC.spec, metric=metric), COLUMNS)
    scores = by_month(predict(trials.on_fold(candidate, trials.splits.folds[0]).model, data.sample))[-6:]
    if metric == "auc":
        classes = by_month(trials.target("class"))[-6:]
        expected = [roc_auc_score(c[c >= 0], s[c >= 0]) for c, s in zip(classes, scores, strict=True)]
    else:
        expected = [spearmanr(*pair)[0] for pair in zip(by_month(data.label)[-6:], scores, strict=True)]
    assert trials.merit(candidate) == pytest.approx(np.mean(expected))


def test_the_grid_picks_the_setting_that_validates_best(data):
    ridge = Candidate(ModelSpec("linear", "rank", grid={"alpha": (1e6, 1, 1e5)}), COLUMNS)
    assert tuned_settings(trials_of(data, folds=2), ridge, {}) == {"alpha": 1}


def test_sharing_bins_between_a_grids_points_changes_no_result(data):
    grid = {"max_depth": (2, 3), "max_bin": (4, 64)}
    spec, shared = ModelSpec("xgboost", "class", n_estimators=5, subsample=0.8), trials_of(data, folds=2)
    for columns in (COLUMNS, (1, 2)):
        tuned = Candidate(replace(spec, grid=grid), columns)
        for point in tuned.spec.grid_points:
            alone = trials_of(data, folds=2).merit(Candidate(spec, columns).with_settings(**point))
            assert shared.merit(tuned.with_settings(**point)) == alone


def test_learners_share_a_selector_which_sees_no_validation_row(data, monkeypatch):
    seen, real = [], selectors.candidates

    def counted(selector, X, y, **options):
        seen.append(len(y))
        return real(selector, X, y, **options)

    monkeypatch.setattr(selectors, "candidates", counted)
    trials, selector = trials_of(data), Selector("f_test", grid=(1,))
    for candidate in (LOGISTIC, Candidate(ModelSpec("xgboost", "class"), COLUMNS)):
        assert trials.selections(selector, candidate, trials.splits.folds[0])[1].columns == (2,)
    capped = trials_of(data, fold_rows=200)
    capped.selections(selector, LOGISTIC, capped.splits.folds[0])
    capped.selections(selector, LOGISTIC, None)
    assert seen == [12 * 60, 200, 18 * 60]
