import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from factorglass import explain
from factorglass.explain.readings import order_by_similarity, shape_of
from factorglass.trees.predictor import Predictor


def test_planted_shapes(day, booster):
    shapes = explain.factor_shapes(booster, day[0])
    assert [shapes[name].kind for name in ("x0", "x3", "x4")] == ["rising", "not monotonic", "flat"]


def test_the_shape_of_a_factor_that_is_nearly_constant_or_absent():
    rare = np.arange(1000) >= 970
    for x in (rare * 1.0, rare * np.arange(1000.0), rare * -np.arange(1000.0)):
        assert shape_of(-x, x).kind == "falling"
    assert shape_of(np.ones(3), np.full(3, np.nan)).kind == "flat"


def test_a_linear_models_signed_contribution_is_its_standardised_coefficient(day):
    slopes = np.array([1.0, -2, 0, 0.5, 3])
    found = explain.signed_contributions(Predictor(0.0, slopes, np.ones(5)), day[0])
    assert_allclose(found, slopes * np.nanstd(day[0], axis=0), atol=1e-12)


@pytest.mark.parametrize("rows", [200, 3200])
def test_similar_rows_end_up_together_whatever_their_order(rows):
    rng, group = np.random.default_rng(0), np.arange(rows) % 4
    values = rng.normal(group[:, None] * 10, size=(rows, 3))
    order = order_by_similarity(values)
    assert sorted(order) == list(range(rows))
    assert np.count_nonzero(np.diff(group[order])) == 3
    shuffled = rng.permutation(values)
    assert_array_equal(shuffled[order_by_similarity(shuffled)], values[order])


def test_a_models_similarity_order(day, booster):
    values = explain.shap_values(booster, day[0]).values
    ordered = values[explain.similarity_order(booster, day[0])]
    assert np.abs(np.diff(ordered, axis=0)).mean() < 0.5 * np.abs(np.diff(values, axis=0)).mean()
