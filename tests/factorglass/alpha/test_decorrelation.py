from dataclasses import replace

import numpy as np
import pytest

from factorglass.alpha.base_fit import BaseFit
from factorglass.errors import SettingsError
from factorglass.fitting.settings import Fitting
from factorglass.models.saving import ModelSet
from factorglass.models.settings import ModelSpec

FAMILY = ("*", "!base")
WAYS = [(way, within) for way in ("inputs", "label", "prediction") for within in ("window", "date")]


def correlation(a, b):
    return np.corrcoef(a, np.nan_to_num(b))[0, 1]


def test_a_fit_is_least_squares_on_the_rows_with_a_value(make_panel):
    X = make_panel(dates=1).sample.X
    fit, present = BaseFit.of_inputs(X, np.array([0])), ~np.isnan(X[:, 1])
    expected = [
        0,
        *(np.polyfit(X[rows, 0], X[rows, at], 1)[0] for at, rows in ((1, present), (2, slice(None)))),
    ]
    assert fit.slopes[0, :3] == pytest.approx(expected, abs=1e-5)
    assert np.array_equal(np.isnan(fit.residual_inputs(X)), np.isnan(X))


@pytest.mark.parametrize("kind", ["icir", "lightgbm"])
@pytest.mark.parametrize(("way", "within"), WAYS)
def test_each_way_keeps_the_planted_alpha_and_loses_the_base(make_panel, fit_models, kind, way, within):
    trees = {"n_estimators": 30, "max_depth": 2, "learning_rate": 0.15} if kind == "lightgbm" else {}
    spec = ModelSpec(
        kind, factors=FAMILY, decorrelate=way, decorrelate_within=within, expected_return=True, **trees
    )
    saved = fit_models(make_panel(), alpha=True, model=spec)
    later = make_panel(dates=1, stocks=4000, seed=1).sample
    models = ModelSet.from_bytes(saved.to_bytes()).on_date(later).models
    score, raw = models["model"].margin(later), models["model-raw"].margin(later)
    assert np.array_equal(score, saved.on_date(later).models["model"].margin(later))
    assert correlation(raw, later.X[:, 0]) > 0.4
    assert abs(correlation(score, later.X[:, 0])) < 0.15
    assert correlation(score, later.X[:, 1]) > 0.8
    values, base = models["model"].contributions(later)
    assert values.sum(axis=1) + base == pytest.approx(score, abs=1e-6)


@pytest.mark.parametrize("way", ["inputs", "prediction"])
def test_within_a_date_it_is_exact_even_if_the_relation_has_changed(make_panel, fit_models, way):
    spec = ModelSpec(
        "linear", factors=("echo",), decorrelate=way, against=("old",), decorrelate_within="date"
    )
    saved = fit_models(make_panel(), dated=spec, pooled=replace(spec, decorrelate_within="window"))
    later = make_panel(dates=1, seed=1).sample
    later.X[:, 2] *= -1
    scores = {name: model.margin(later) for name, model in saved.on_date(later).models.items()}
    assert correlation(scores["dated"], later.X[:, 0]) == pytest.approx(0, abs=1e-6)
    assert abs(correlation(scores["pooled"], later.X[:, 0])) > 0.8


def test_trees_take_out_a_curved_base_that_a_line_leaves_in(make_panel, fit_models):
    data = make_panel()
    data = replace(data, label=data.label + 0.5 * np.abs(data.sample.X[:, 0]))
    spec = ModelSpec(
        "lightgbm", n_estimators=40, max_depth=2, learning_rate=0.2, decorrelate="label", against=("old",)
    )
    models = fit_models(data, line=spec, curve=replace(spec, decorrelate_with="trees")).models
    later = make_panel(dates=1, stocks=4000, seed=1).sample
    found = {name: correlation(model.margin(later), np.abs(later.X[:, 0])) for name, model in models.items()}
    assert found["line"] > 0.6
    assert abs(found["curve"]) < 0.1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ModelSpec("lightgbm", target="class", shrink=True), "classifier"),
        (lambda: ModelSpec("lightgbm", decorrelate="inputs", decorrelate_with="trees"), "for the label"),
        (lambda: ModelSpec("icir", sectors=(1,)), "takes no"),
        (lambda: Fitting({"model": ModelSpec("icir")}), "rolling windows"),
    ],
)
def test_settings_that_cannot_work_are_refused(make, message):
    with pytest.raises(SettingsError, match=message):
        make()
