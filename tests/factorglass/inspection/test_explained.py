import numpy as np
import pytest

from factorglass.errors import SettingsError


@pytest.fixture(params=["daily forecast", "daily fit", "rolling classifier"])
def case(request, daily_study, panel_study):
    """An explained date, and the published numbers that it must explain."""
    study, hindsight = panel_study if "rolling" in request.param else daily_study, "fit" in request.param
    explained = study.explain(study.dates[-2], hindsight=hindsight)
    table, column = ("fitted", "value") if hindsight else ("scores", "score")
    rows = study.table(table, [explained.day]).filter(model=explained.model).collect()
    assert rows["code"].to_list() == explained.codes
    return explained, rows[column].to_numpy()


def test_contributions_sum_to_what_was_published(case):
    explained, published = case
    np.testing.assert_allclose(explained.output, published, atol=1e-5)
    total = explained.base + explained.contributions(explained.codes[7])["contribution"].sum()
    assert total == pytest.approx(explained.margin[7])


def test_lime_runs_the_model_that_was_published(case):
    explained, published = case
    fit = explained.lime(explained.codes[7])
    assert fit.prediction == pytest.approx(published[7], abs=1e-5)
    assert "sector" not in dict(fit.ranking())


def test_interactions_sum_to_the_shap_values(case):
    explained, _ = case
    values = explained.interactions(explained.codes[7])[0]
    np.testing.assert_allclose(values.sum(axis=1), explained.values[7], atol=1e-5)
    np.testing.assert_allclose(values, values.T, atol=1e-9)


def test_a_stock_has_its_own_ice_curve(case):
    explained, _ = case
    grid, curves = explained.partial_dependence(explained.numeric[0])
    assert curves.shape == (len(explained.codes), len(grid))
    np.testing.assert_allclose(
        explained.partial_dependence(explained.numeric[0], explained.codes[7])[1], curves[7:8]
    )


def test_a_linear_model_has_straight_parallel_curves_and_no_interaction(daily_study):
    explained = daily_study.explain(daily_study.dates[-1], "linear")
    factor = explained.numeric[0]
    grid, curves = explained.partial_dependence(factor)
    x, values = (table[:, explained.column(factor)] for table in (explained.features, explained.values))
    slope = np.polyfit(x[np.isfinite(x)], values[np.isfinite(x)], 1)[0]
    np.testing.assert_allclose(np.diff(curves) / np.diff(grid), slope, rtol=1e-3)
    assert explained.strongest_interaction(factor) is None
    assert explained.n_trees == 0
    assert "gain" not in explained.importances().columns


def test_planted_shapes_are_read(panel_study, odd_names):
    rows = panel_study.explain(panel_study.dates[-1]).importances()
    shapes = dict(rows.select("factor", "shape").iter_rows())
    assert [shapes[name] for name in odd_names["factors"]] == ["rising", "falling", "not monotonic"]
    assert rows["factor"][-1] == "simulated_05"


def test_importances_equal_the_published_ones(daily_study):
    day = daily_study.fit_dates[-1]
    ours = daily_study.explain(day, "xgboost", hindsight=True).importances().sort("factor")
    published = daily_study.table("importance", [day]).filter(model="xgboost").collect().sort("factor")
    for method in ("shap", "permutation", "gain", "splits"):
        np.testing.assert_allclose(ours[method], published.filter(method=method)["value"], rtol=1e-5)


def test_orders(case):
    explained, _ = case
    factor = explained.numeric[0]
    assert (np.diff(explained.margin[explained.order("prediction")]) <= 0).all()
    assert not (np.diff(explained.features[explained.order(factor, 50), explained.column(factor)]) < 0).any()
    assert sorted(explained.order("similarity")) == list(range(len(explained.codes)))


def test_unknown_factors_and_trees_are_refused(daily_study):
    explained = daily_study.explain(daily_study.dates[-1])
    with pytest.raises(SettingsError, match=r"Nearest: wp\.size"):
        explained.partial_dependence("wp.sise")
    with pytest.raises(SettingsError, match="There is no tree"):
        explained.tree(explained.n_trees)
