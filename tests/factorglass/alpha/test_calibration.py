from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from factorglass.alpha.calibration import out_of_fold, significant_settings
from factorglass.fitting.trials import Candidate
from factorglass.models.settings import ModelSpec

ALL = (0, 1, 2, 3)
OVERFIT = ModelSpec("lightgbm", n_estimators=20, learning_rate=0.6, max_depth=4)


def by_date(values):
    dated = values.reshape(-1, 200)
    return dated - dated.mean(axis=1, keepdims=True)


def test_shrinkage_is_the_slope_on_out_of_fold_predictions_and_scales_shap(make_panel, trials_of, fit_models):
    data = make_panel()
    output = out_of_fold(trials_of(data), Candidate(OVERFIT, ALL)).output
    slope = np.polyfit(by_date(output).ravel(), data.label, 1)[0]
    saved = fit_models(data, plain=OVERFIT, shrunk=replace(OVERFIT, shrink=True))
    assert 0.3 < saved.findings["shrunk"]["shrinkage"] == pytest.approx(slope) and slope < 0.9
    plain, shrunk = (model.contributions(data.sample)[0] for model in saved.models.values())
    assert shrunk == pytest.approx(slope * plain, abs=1e-6)


def test_shrinkage_never_enlarges_even_through_the_expected_return(make_panel, fit_models):
    data, timid = make_panel(), ModelSpec("lightgbm", n_estimators=3, max_depth=2)
    saved = fit_models(data, plain=timid, shrunk=replace(timid, shrink=True, expected_return=True))
    assert saved.findings["shrunk"]["shrinkage"] == 1
    plain, shrunk = (model.margin(data.sample) for model in saved.models.values())
    assert shrunk == pytest.approx(plain - plain.mean(), abs=1e-6)


def test_a_model_that_fails_out_of_fold_is_flagged_and_shrunk_to_nothing(make_panel, fit_models):
    data = make_panel(signal=0)
    # What any two folds teach about `old` is wrong, on balance, in the third.
    data = replace(data, label=data.label + np.repeat([0.5, 0, -0.5], 2400) * data.sample.X[:, 0])
    spec = ModelSpec("linear", shrink=True, expected_return=True, max_p_value=0.025, match="spread")
    saved = fit_models(data, model=spec)
    assert saved.findings["model"]["shrinkage"] == saved.findings["model"]["significant"] == 0
    assert not saved.on_date(data.sample).models["model"].margin(data.sample).any()


def test_the_p_value_is_a_one_sided_test_of_the_long_short_return(make_panel, trials_of):
    data = make_panel(signal=0.02)
    forecasts = out_of_fold(trials_of(data), Candidate(ModelSpec("linear"), ALL))
    weights = by_date(forecasts.output)
    returns = (weights * by_date(data.label)).sum(axis=1) / np.abs(weights).sum(axis=1)
    assert forecasts.p_value() == pytest.approx(stats.ttest_1samp(returns, 0, alternative="greater").pvalue)


def test_significance_comes_before_error_unless_no_setting_has_it(make_panel, trials_of):
    trials = trials_of(make_panel(signal=0.18))
    # The first point is too wild to have a low error; the second makes no split, and so trades nothing.
    spec = replace(OVERFIT, learning_rate=1.0, grid={"gamma": (0, 1e9)})
    assert significant_settings(trials, Candidate(spec, ALL), 0.025) == {"gamma": 0}
    assert significant_settings(trials, Candidate(spec, ALL), 1e-30) == {"gamma": 1e9}


@pytest.mark.parametrize(("daily_percent", "unit"), [(True, 1), (False, 100 / (30 * 243 / 365.25))])
def test_daily_returns_regress_on_the_expected_return_with_slope_one(
    make_panel, fit_models, daily_percent, unit
):
    data = make_panel()
    data = replace(data, label=0.07 * data.label)
    spec = ModelSpec("icir", target="zscore", expected_return=True)
    score = fit_models(data, daily_percent=daily_percent, model=spec).models["model"].margin(data.sample)
    assert np.polyfit(by_date(score).ravel(), unit * data.label, 1)[0] == pytest.approx(1)
    assert score.mean() == pytest.approx(0, abs=1e-9)


def test_each_date_is_matched_to_the_training_rows_and_the_shift_goes_into_base(make_panel, fit_models):
    data, spec = make_panel(), ModelSpec("linear")
    saved = fit_models(
        data, plain=spec, mean=replace(spec, match="mean"), spread=replace(spec, match="spread")
    )
    later = make_panel(dates=1, seed=1).sample
    later = replace(later, X=2 * later.X + 1)
    (plain, mean, spread), trained = (
        saved.on_date(later).models.values(),
        saved.models["plain"].margin(data.sample),
    )
    assert [one.margin(later).mean() for one in (mean, spread)] == pytest.approx([trained.mean()] * 2)
    assert spread.margin(later).std() == pytest.approx(by_date(trained).std(axis=1).mean())
    assert np.array_equal(mean.contributions(later)[0], plain.contributions(later)[0])
    values, base = spread.contributions(later)
    assert values.sum(axis=1) + base == pytest.approx(spread.margin(later))
