from dataclasses import replace

import numpy as np
import pytest

from factorglass.alpha.icir import train_icir
from factorglass.models.examples import Examples


def examples_of(data):
    return Examples(data.sample, data.label, None, data.days, data.label_ends)


def test_weights_are_icirs_scaled_by_a_regression(make_panel):
    data = make_panel(dates=8, stocks=50)
    X = data.sample.X.astype(float)
    X = np.where(np.isnan(X), np.nanmean(X, axis=0), X).reshape(8, 50, 4)
    X, y = X - X.mean(axis=1, keepdims=True), data.label.reshape(8, 50)
    ics = np.array([np.corrcoef(own.T, label)[-1, :-1] for own, label in zip(X, y, strict=True)])
    weights = ics.mean(axis=0) / ics.std(axis=0, ddof=1) / X.std(axis=(0, 1))
    slope = np.polyfit((X @ weights).ravel(), y.ravel(), 1)[0]
    model = train_icir(examples_of(data), np.arange(4), None)
    assert model.predictor.coefficients == pytest.approx(slope * weights, rel=1e-5)


def test_stepwise_keeps_what_adds_and_drops_echoes_and_noise(make_panel):
    model = train_icir(examples_of(make_panel()), np.arange(4), 2.5)
    assert (model.predictor.coefficients > 0).tolist() == [True, True, False, False]
    assert not model.predictor.coefficients[2:].any()


@pytest.mark.parametrize("column", [lambda X: X[:, 0], lambda X: 0.1, lambda X: np.nan])
def test_a_copy_a_constant_or_an_empty_factor_is_never_added(make_panel, column):
    data = make_panel()
    data.sample.X[:, 3] = column(data.sample.X)
    weights = train_icir(examples_of(data), np.arange(4), 2.5).predictor.coefficients
    assert np.isfinite(weights).all()
    assert np.count_nonzero(weights) == 2


def test_overlapping_labels_count_as_fewer_dates(make_panel):
    data = make_panel(dates=12, stocks=5)
    assert examples_of(data).overlap() == 1
    assert examples_of(replace(data, label_ends=data.days + np.timedelta64(90, "D"))).overlap() == 3
