import numpy as np

from factorglass.figures.glossary import Glossary
from factorglass.figures.shap_plots import beeswarm, dependence

X = np.random.default_rng(0).normal(size=(300, 3))


def test_the_beeswarm_leads_with_the_largest_factor_and_colours_by_its_value():
    figure = beeswarm(X * [0.1, -2, 1], X, ["small", "large", "middle"], Glossary(), most_factors=2)
    assert figure["layout"]["yaxis"]["ticktext"] == ["large", "middle"]
    top = figure["data"][0]
    assert np.corrcoef(top["x"], top["marker"]["color"])[0, 1] < -0.9
    assert np.abs(top["y"]).max() <= 0.4


def test_a_gap_is_a_grey_dot_that_keeps_its_label():
    features = np.array([[1.0], [np.nan], [2.0]])
    grey, coloured = beeswarm(X[:3, :1], features, ["a"], Glossary(), labels=["A", "B", "C"])["data"]
    assert (grey["text"], coloured["text"]) == (["B"], ["A", "C"])
    assert isinstance(grey["marker"]["color"], str)


def test_dependence_leaves_out_gaps_and_caps_its_dots():
    x = np.where(np.arange(300) < 100, np.nan, X[:, 0])
    (dots,) = dependence(x, 2 * X[:, 0], "a", Glossary(), other=("b", X[:, 1]), most_rows=50)["data"]
    assert len(dots["x"]) == 50
    np.testing.assert_allclose(dots["y"], 2 * np.array(dots["x"]), rtol=1e-3)
